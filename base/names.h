// Facts about types and operators, beyond the names and sizes that the public header gives.
#ifndef DS_BASE_NAMES_H
#define DS_BASE_NAMES_H

#include <stdbool.h>

#include "distscan_types.h"

#define DS_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

// Expands CASE(dtype) for every real type.
// clang-format off
#define DS_DTYPES(CASE)                                                                            \
  CASE(DISTSCAN_BOOL)                                                                              \
  CASE(DISTSCAN_INT8)    CASE(DISTSCAN_INT16)    CASE(DISTSCAN_INT32)   CASE(DISTSCAN_INT64)       \
  CASE(DISTSCAN_UINT8)   CASE(DISTSCAN_UINT16)   CASE(DISTSCAN_UINT32)  CASE(DISTSCAN_UINT64)      \
  CASE(DISTSCAN_FLOAT16) CASE(DISTSCAN_BFLOAT16) CASE(DISTSCAN_FLOAT32) CASE(DISTSCAN_FLOAT64)
// clang-format on

// A macro, for the tables that need a constant.
#define DS_IS_FLOAT(dtype)                                                                         \
  ((dtype) == DISTSCAN_FLOAT16 || (dtype) == DISTSCAN_BFLOAT16 || (dtype) == DISTSCAN_FLOAT32 ||   \
   (dtype) == DISTSCAN_FLOAT64)

static inline bool ds_is_float(distscan_dtype dtype) { return DS_IS_FLOAT(dtype); }

static inline bool ds_is_complex(distscan_dtype dtype) {
  return dtype == DISTSCAN_COMPLEX64 || dtype == DISTSCAN_COMPLEX128;
}

static inline bool ds_is_signed_integer(distscan_dtype dtype) {
  return dtype == DISTSCAN_INT8 || dtype == DISTSCAN_INT16 || dtype == DISTSCAN_INT32 ||
         dtype == DISTSCAN_INT64;
}

// distscan_dtype_size, where the compiler can see it.
static inline size_t ds_size_of(distscan_dtype dtype) {
  switch (dtype) {
  case DISTSCAN_BOOL:
  case DISTSCAN_INT8:
  case DISTSCAN_UINT8: return 1;
  case DISTSCAN_INT16:
  case DISTSCAN_UINT16:
  case DISTSCAN_FLOAT16:
  case DISTSCAN_BFLOAT16: return 2;
  case DISTSCAN_INT32:
  case DISTSCAN_UINT32:
  case DISTSCAN_FLOAT32: return 4;
  case DISTSCAN_INT64:
  case DISTSCAN_UINT64:
  case DISTSCAN_FLOAT64:
  case DISTSCAN_COMPLEX64: return 8;
  case DISTSCAN_COMPLEX128: return 16;
  default: return 0;
  }
}

// The type of each of a complex type's two parts; any other is its own.
static inline distscan_dtype ds_part_of(distscan_dtype dtype) {
  if (!ds_is_complex(dtype)) return dtype;
  return dtype == DISTSCAN_COMPLEX64 ? DISTSCAN_FLOAT32 : DISTSCAN_FLOAT64;
}

// Or bool.
static inline bool ds_is_integer(distscan_dtype dtype) {
  return ds_size_of(dtype) && !ds_is_float(dtype) && !ds_is_complex(dtype);
}

// Of an integer type, or bool.
static inline uint64_t ds_highest_of(distscan_dtype dtype) {
  if (dtype == DISTSCAN_BOOL) return 1;
  const size_t unused_bits = 64 - 8 * ds_size_of(dtype) + ds_is_signed_integer(dtype);
  return unused_bits < 64 ? UINT64_MAX >> unused_bits : 0;
}

// Of a float type, with the leading one.
static inline int ds_significand_bits(distscan_dtype dtype) {
  switch (dtype) {
  case DISTSCAN_FLOAT16: return 11;
  case DISTSCAN_BFLOAT16: return 8;
  case DISTSCAN_FLOAT32: return 24;
  default: return 53;
  }
}

static inline bool ds_is_bitwise(distscan_op op) {
  return op == DISTSCAN_AND || op == DISTSCAN_OR || op == DISTSCAN_XOR;
}

// Whether it gives indexes, and not values.
static inline bool ds_locates(distscan_op op) {
  return op == DISTSCAN_ARGMIN || op == DISTSCAN_ARGMAX;
}

static inline distscan_dtype ds_default_out_dtype(distscan_op op, distscan_dtype dtype) {
  return ds_locates(op) ? DISTSCAN_INT64 : dtype;
}

// As opposed to choosing among its inputs, or their bits.
static inline bool ds_accumulates(distscan_op op) {
  return op == DISTSCAN_SUM || op == DISTSCAN_PROD || op == DISTSCAN_LOGSUMEXP ||
         op == DISTSCAN_LINEAR;
}

#endif
