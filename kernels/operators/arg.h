// `argmin` and `argmax`. Elements of every type are compared by a rank of 64 bits.
#ifndef DS_KERNELS_OPERATORS_ARG_H
#define DS_KERNELS_OPERATORS_ARG_H

#include "kernels/operators/generic.h"

typedef struct ds_ranked {
  uint64_t rank;
  int64_t index;
} ds_ranked;

// The bits of a float type's infinity, at the top of 64; 0 for any other type.
DS_INLINE uint64_t ds_infinity_at_top(distscan_dtype dtype) {
  return dtype == DISTSCAN_FLOAT16   ? UINT64_C(0x7C00) << 48
         : dtype == DISTSCAN_FLOAT64 ? UINT64_C(0x7FF0) << 48
         : DS_IS_FLOAT(dtype)        ? UINT64_C(0x7F80) << 48
                                     : 0;
}

// `bits` are at the top of 64. NaN outranks every number; or, if it is skipped, no number.
DS_INLINE ds_ranked ds_rank(ds_conversion how, uint64_t bits, uint64_t row, bool is_min) {
  const uint64_t sign = UINT64_C(1) << 63, infinity = ds_infinity_at_top(how.from);
  const uint64_t size = bits & ~sign;
  const uint64_t of_float = bits & sign ? sign - size : sign + size;
  const uint64_t of_integer =
      how.from == DISTSCAN_BOOL ? bits != 0 : bits ^ (how.sign_bit ? sign : 0);
  const uint64_t ascending = infinity ? of_float : of_integer;
  ds_ranked ranked = {is_min ? ~ascending : ascending, (int64_t)row};
  if (infinity && size > infinity) {
    ranked.rank = how.skips_nan ? 0 : UINT64_MAX;
    if (how.skips_nan) ranked.index = -1;
  }
  return ranked;
}

#define DS_DEFINE_ARG(name, op, in, ...)                                                           \
  typedef DS_C_TYPE(in) name##_in;                                                                 \
  typedef ds_ranked name##_acc;                                                                    \
  typedef int64_t name##_out;                                                                      \
  enum { name##_traits = DS_GENERIC_TRAITS | DS_LOCATES };                                         \
  DS_DEFINE_PLAIN_LOAD(name)                                                                       \
  DS_INLINE ds_ranked name##_from_term(ds_conversion how, name##_term term, uint64_t row) {        \
    return ds_rank(how, (uint64_t)term << (64 - 8 * sizeof term), row,                             \
                   DISTSCAN_##op == DISTSCAN_ARGMIN);                                              \
  }                                                                                                \
  DS_INLINE ds_ranked name##_combine(ds_ranked left, ds_ranked right) {                            \
    const bool is_beaten = right.rank > left.rank;                                                 \
    const ds_ranked best = {is_beaten ? right.rank : left.rank,                                    \
                            is_beaten ? right.index : left.index};                                 \
    return best;                                                                                   \
  }                                                                                                \
  DS_INLINE int64_t name##_to_output(ds_ranked best) { return best.index; }                        \
  DS_INLINE ds_ranked name##_from_output(int64_t index) {                                          \
    const ds_ranked lowest = {0, index};                                                           \
    return lowest;                                                                                 \
  }                                                                                                \
  DS_INLINE int64_t name##_start(void) { return -1; }

// clang-format off
#define DS_ARG_ROWS(X, name, op)                                                               \
  X(name##8,  op, UINT8,  INT64, NONE) X(name##16, op, UINT16, INT64, NONE)                          \
  X(name##32, op, UINT32, INT64, NONE) X(name##64, op, UINT64, INT64, NONE)
#define DS_ARG_OPERATORS(X) DS_ARG_ROWS(X, argmin, ARGMIN) DS_ARG_ROWS(X, argmax, ARGMAX)
// clang-format on

DS_ARG_OPERATORS(DS_DEFINE_ARG)

#endif
