// The operators that pass over NaN: `fill`, and `min` and `max` with skip_nan.
#ifndef DS_KERNELS_OPERATORS_SKIP_NAN_H
#define DS_KERNELS_OPERATORS_SKIP_NAN_H

#include "kernels/operators/define.h"

#define DS_OP_FILL DISTSCAN_FILL, 0, 0
#define DS_OP_NANMIN DISTSCAN_MIN, DS_SKIPS_NAN, 0
#define DS_OP_NANMAX DISTSCAN_MAX, DS_SKIPS_NAN, 0
#define DS_FILL(left, right) (isnan(right) ? (left) : (right))
#define DS_NANMIN(left, right) ((left) <= (right) || isnan(right) ? (left) : (right))
#define DS_NANMAX(left, right) ((left) >= (right) || isnan(right) ? (left) : (right))

// clang-format off
// Where NaN is passed over it is the identity, so an output is NaN until the first number.
#define DS_SKIPPING_OPERATORS(X)                                                               \
  DS_FLOAT_ROWS(X, fill,   FILL,   FLOAT, DS_FILL,   DS_FILL,   NAN, NAN)                      \
  DS_FLOAT_ROWS(X, nanmin, NANMIN, FLOAT, DS_NANMIN, DS_NANMIN, NAN, INFINITY)                 \
  DS_FLOAT_ROWS(X, nanmax, NANMAX, FLOAT, DS_NANMAX, DS_NANMAX, NAN, -INFINITY)
// clang-format on

DS_SKIPPING_OPERATORS(DS_DEFINE_PLAIN_OPERATOR)

#endif
