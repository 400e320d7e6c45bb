// `min`, which propagates NaN and keeps the earlier of two equal values.
#ifndef DS_KERNELS_OPERATORS_MIN_H
#define DS_KERNELS_OPERATORS_MIN_H

#include "kernels/operators/define.h"

#define DS_OP_MIN DISTSCAN_MIN, 0, DS_SCHEDULES
#define DS_MIN(left, right) ((left) <= (right) ? (left) : (right))
#define DS_FMIN(left, right) ((left) <= (right) || isnan(left) ? (left) : (right))

// clang-format off
#define DS_MIN_OPERATORS(X)                                                                    \
  X(min_i8,  MIN, INT8,   INT32,  INT8,   DS_MIN, INT8_MAX,   INT8_MAX)                        \
  X(min_i16, MIN, INT16,  INT32,  INT16,  DS_MIN, INT16_MAX,  INT16_MAX)                       \
  X(min_i32, MIN, INT32,  INT32,  INT32,  DS_MIN, INT32_MAX,  INT32_MAX)                       \
  X(min_i64, MIN, INT64,  INT64,  INT64,  DS_MIN, INT64_MAX,  INT64_MAX)                       \
  DS_BIT_ROWS(X, min, MIN, DS_MIN, -1)                                                         \
  DS_FLOAT_ROWS(X, min, MIN, FLOAT, DS_FMIN, DS_FMIN, INFINITY, INFINITY)
// clang-format on

DS_MIN_OPERATORS(DS_DEFINE_PLAIN_OPERATOR)

#endif
