#include "base/names.h"

static const struct {
  const char *name;
  size_t size;
} dtypes[] = {
    [DISTSCAN_INT32] = {"int32", 4},     [DISTSCAN_INT64] = {"int64", 8},
    [DISTSCAN_UINT32] = {"uint32", 4},   [DISTSCAN_UINT64] = {"uint64", 8},
    [DISTSCAN_FLOAT32] = {"float32", 4}, [DISTSCAN_FLOAT64] = {"float64", 8},
};

size_t distscan_dtype_size(distscan_dtype dtype) {
  return (size_t)dtype < DS_LENGTH(dtypes) ? dtypes[dtype].size : 0;
}

const char *distscan_dtype_name(distscan_dtype dtype) {
  return (size_t)dtype < DS_LENGTH(dtypes) ? dtypes[dtype].name : NULL;
}

const char *distscan_op_name(distscan_op op) {
  static const char *const names[] = {
      [DISTSCAN_SUM] = "sum",  [DISTSCAN_MIN] = "min", [DISTSCAN_MAX] = "max",
      [DISTSCAN_AND] = "and",  [DISTSCAN_OR] = "or",   [DISTSCAN_XOR] = "xor",
      [DISTSCAN_FILL] = "fill"};
  return (size_t)op < DS_LENGTH(names) ? names[op] : NULL;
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
