// `max`, which propagates NaN and keeps the earlier of two equal values.
#ifndef DS_KERNELS_OPERATORS_MAX_H
#define DS_KERNELS_OPERATORS_MAX_H

#include "kernels/operators/define.h"

#define DS_OP_MAX DISTSCAN_MAX, 0, DS_SCHEDULES
#define DS_MAX(left, right) ((left) >= (right) ? (left) : (right))
#define DS_FMAX(left, right) ((left) >= (right) || isnan(left) ? (left) : (right))

// clang-format off
#define DS_MAX_OPERATORS(X)                                                                    \
  X(max_i8,  MAX, INT8,   INT32,  INT8,   DS_MAX, INT8_MIN,   INT8_MIN)                        \
  X(max_i16, MAX, INT16,  INT32,  INT16,  DS_MAX, INT16_MIN,  INT16_MIN)                       \
  X(max_i32, MAX, INT32,  INT32,  INT32,  DS_MAX, INT32_MIN,  INT32_MIN)                       \
  X(max_i64, MAX, INT64,  INT64,  INT64,  DS_MAX, INT64_MIN,  INT64_MIN)                       \
  DS_BIT_ROWS(X, max, MAX, DS_MAX, 0)                                                          \
  DS_FLOAT_ROWS(X, max, MAX, FLOAT, DS_FMAX, DS_FMAX, -INFINITY, -INFINITY)
// clang-format on

DS_MAX_OPERATORS(DS_DEFINE_PLAIN_OPERATOR)

#endif
