// `prod`.
#ifndef DS_KERNELS_OPERATORS_PROD_H
#define DS_KERNELS_OPERATORS_PROD_H

#include "kernels/operators/define.h"
#include "kernels/operators/scaled.h"

#define DS_OP_PROD DISTSCAN_PROD, 0, DS_MULTIPLIES | DS_ROUNDS | DS_NEEDS_SEED | DS_HEAVY
#define DS_TYPE_SCALED32 ds_scaled, ds_to_scaled32, ds_from_scaled32
#define DS_TYPE_SCALED64 ds_scaled, ds_to_scaled64, ds_from_scaled64
#define DS_MULTIPLY(left, right) ((left) * (right))

// clang-format off
#define DS_PROD_OPERATORS(X)                                                                   \
  DS_BIT_ROWS(X, prod, PROD, DS_MULTIPLY, 1)                                                   \
  DS_FLOAT_ROWS(X, prod, PROD, SCALED, ds_multiply_scaled, ds_multiply_scaled, 1.F, 1.F)
// clang-format on

DS_PROD_OPERATORS(DS_DEFINE_PLAIN_OPERATOR)

#endif
