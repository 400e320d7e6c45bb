// Every operator. define.h and generic.h say what one is made of.
#ifndef DS_KERNELS_OPERATORS_OPERATORS_H
#define DS_KERNELS_OPERATORS_OPERATORS_H

#include "kernels/operators/arg.h"
#include "kernels/operators/bitwise.h"
#include "kernels/operators/complex.h"
#include "kernels/operators/linear.h"
#include "kernels/operators/logsumexp.h"
#include "kernels/operators/max.h"
#include "kernels/operators/min.h"
#include "kernels/operators/prod.h"
#include "kernels/operators/skip_nan.h"
#include "kernels/operators/sum.h"

// clang-format off
#define DS_OPERATOR_NAMES                                                                      \
  [DISTSCAN_SUM] = "sum",   [DISTSCAN_MIN] = "min",   [DISTSCAN_MAX] = "max",                  \
  [DISTSCAN_AND] = "and",   [DISTSCAN_OR] = "or",     [DISTSCAN_XOR] = "xor",                  \
  [DISTSCAN_FILL] = "fill", [DISTSCAN_PROD] = "prod", [DISTSCAN_LOGSUMEXP] = "logsumexp",      \
  [DISTSCAN_LINEAR] = "linear", [DISTSCAN_ARGMIN] = "argmin", [DISTSCAN_ARGMAX] = "argmax"

// The CPU's vector loops apply these in every lane, as they are defined. A new operator goes here.
#define DS_LANEWISE_OPERATORS(X)                                                               \
  DS_WIDE_SUM_OPERATORS(X) DS_PROD_OPERATORS(X) DS_MIN_OPERATORS(X) DS_MAX_OPERATORS(X)        \
  DS_BITWISE_OPERATORS(X) DS_SKIPPING_OPERATORS(X) DS_LINEAR_OPERATORS(X)
#define DS_OPERATORS(X) DS_LANEWISE_OPERATORS(X) DS_NARROW_SUM_OPERATORS(X) DS_LOGSUMEXP_OPERATORS(X)
#define DS_GENERIC_OPERATORS(X) DS_COMPLEX_OPERATORS(X) DS_ARG_OPERATORS(X)
// clang-format on

#endif
