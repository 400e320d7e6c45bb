// `sum`. Every float is summed in float64.
#ifndef DS_KERNELS_OPERATORS_SUM_H
#define DS_KERNELS_OPERATORS_SUM_H

#include "kernels/operators/define.h"

#define DS_OP_SUM DISTSCAN_SUM, 0, DS_ADDS | DS_ROUNDS | DS_SCHEDULES
#define DS_ADD(left, right) ((left) + (right))

// clang-format off
// The commonest widening sums have rows of their own, which need no conversion and so can tag.
// A float sum's identity is -0.0, since +0.0 + -0.0 would lose the sign; its start is +0.0.
#define DS_WIDE_SUM_OPERATORS(X)                                                               \
  DS_WIDE_BIT_ROWS(X, sum, SUM, DS_ADD, 0)                                                     \
  X(sum_i32_u64, SUM, INT32,   UINT64,  UINT64,  DS_ADD, 0,     0)                             \
  X(sum_u32_u64, SUM, UINT32,  UINT64,  UINT64,  DS_ADD, 0,     0)                             \
  X(sum_f32,     SUM, FLOAT32, FLOAT64, FLOAT32, DS_ADD, -0.0F, 0)                             \
  X(sum_f64,     SUM, FLOAT64, FLOAT64, FLOAT64, DS_ADD, -0.0F, 0)                             \
  X(sum_f32_f64, SUM, FLOAT32, FLOAT64, FLOAT64, DS_ADD, -0.0F, 0)
#define DS_NARROW_SUM_OPERATORS(X)                                                             \
  DS_NARROW_BIT_ROWS(X, sum, SUM, DS_ADD, 0)                                                   \
  DS_HALF_ROWS(X, sum, SUM, FLOAT64, DS_ADD, -0.0F, 0.F)
// clang-format on

DS_WIDE_SUM_OPERATORS(DS_DEFINE_PLAIN_OPERATOR)
DS_NARROW_SUM_OPERATORS(DS_DEFINE_PLAIN_OPERATOR)

#endif
