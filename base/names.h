// Facts about types and operators, beyond the names and sizes that the public header gives.
#ifndef DS_BASE_NAMES_H
#define DS_BASE_NAMES_H

#include <stdbool.h>

#include "distscan_types.h"

#define DS_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static inline bool ds_is_float(distscan_dtype dtype) {
  return dtype == DISTSCAN_FLOAT32 || dtype == DISTSCAN_FLOAT64;
}

static inline bool ds_is_signed_integer(distscan_dtype dtype) {
  return dtype == DISTSCAN_INT32 || dtype == DISTSCAN_INT64;
}

static inline bool ds_is_bitwise(distscan_op op) {
  return op == DISTSCAN_AND || op == DISTSCAN_OR || op == DISTSCAN_XOR;
}

#endif
