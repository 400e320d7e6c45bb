#include "base/names.h"

size_t distscan_dtype_size(distscan_dtype dtype) { return ds_size_of(dtype); }

const char *distscan_dtype_name(distscan_dtype dtype) {
  static const char *const names[] = {[DISTSCAN_BOOL] = "bool",
                                      [DISTSCAN_INT8] = "int8",
                                      [DISTSCAN_INT16] = "int16",
                                      [DISTSCAN_INT32] = "int32",
                                      [DISTSCAN_INT64] = "int64",
                                      [DISTSCAN_UINT8] = "uint8",
                                      [DISTSCAN_UINT16] = "uint16",
                                      [DISTSCAN_UINT32] = "uint32",
                                      [DISTSCAN_UINT64] = "uint64",
                                      [DISTSCAN_FLOAT16] = "float16",
                                      [DISTSCAN_BFLOAT16] = "bfloat16",
                                      [DISTSCAN_FLOAT32] = "float32",
                                      [DISTSCAN_FLOAT64] = "float64",
                                      [DISTSCAN_COMPLEX64] = "complex64",
                                      [DISTSCAN_COMPLEX128] = "complex128"};
  return (size_t)dtype < DS_LENGTH(names) ? names[dtype] : NULL;
}

const char *distscan_tile_name(distscan_tile tile) {
  static const char *const names[] = {"shuffle", "hillis-steele", "hillis-steele-inplace",
                                      "blelloch"};
  return (size_t)tile < DS_LENGTH(names) ? names[tile] : NULL;
}

const char *distscan_chain_name(distscan_chain chain) {
  static const char *const names[] = {"lookback", "three-phase"};
  return (size_t)chain < DS_LENGTH(names) ? names[chain] : NULL;
}

#define SPELL(major, minor, patch) #major "." #minor "." #patch
#define SPELL_VALUES(major, minor, patch) SPELL(major, minor, patch)

const char *distscan_version(void) {
  return SPELL_VALUES(DISTSCAN_VERSION_MAJOR, DISTSCAN_VERSION_MINOR, DISTSCAN_VERSION_PATCH);
}
