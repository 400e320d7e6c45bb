// `and`, `or` and `xor`.
#ifndef DS_KERNELS_OPERATORS_BITWISE_H
#define DS_KERNELS_OPERATORS_BITWISE_H

#include "kernels/operators/define.h"

#define DS_OP_AND DISTSCAN_AND, 0, 0
#define DS_OP_OR DISTSCAN_OR, 0, 0
#define DS_OP_XOR DISTSCAN_XOR, 0, 0
#define DS_AND(left, right) ((left) & (right))
#define DS_OR(left, right) ((left) | (right))
#define DS_XOR(left, right) ((left) ^ (right))

// clang-format off
#define DS_BITWISE_OPERATORS(X)                                                                \
  X(and_bool, AND, BOOL, UINT32, BOOL, DS_AND, 1, 1)                                           \
  DS_BIT_ROWS(X, and, AND, DS_AND, -1)                                                         \
  DS_BIT_ROWS(X, or,  OR,  DS_OR,  0)                                                          \
  DS_BIT_ROWS(X, xor, XOR, DS_XOR, 0)
// clang-format on

DS_BITWISE_OPERATORS(DS_DEFINE_PLAIN_OPERATOR)

#endif
