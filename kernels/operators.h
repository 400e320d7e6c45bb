// Every operator, defined once in the subset common to C and CUDA.
//
// An operator NAME is three types and seven functions. The kernels of both back ends are
// generated from these alone, and assume only that combine is associative:
//
//   NAME_in, NAME_acc, NAME_out   what is read, carried and written
//   NAME_identity()               the acc that changes nothing
//   NAME_combine(left, right)     left comes earlier in the array
//   NAME_lift(in)                 an input as an acc
//   NAME_lower(acc)               an acc as an output
//   NAME_raise(out)               an output as an acc, for init and for fixup
//   NAME_padding()                an input that changes nothing beside a real one
//   NAME_start()                  the output that stands for an empty prefix
#ifndef DS_KERNELS_OPERATORS_H
#define DS_KERNELS_OPERATORS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "distscan_types.h"
#include "kernels/inline.h"

#define DS_ADD(left, right) ((left) + (right))
#define DS_MIN(left, right) ((left) <= (right) ? (left) : (right))
#define DS_MAX(left, right) ((left) >= (right) ? (left) : (right))
#define DS_FMIN(left, right) ((left) <= (right) || isnan(left) ? (left) : (right))
#define DS_FMAX(left, right) ((left) >= (right) || isnan(left) ? (left) : (right))

#define DS_AND(left, right) ((left) & (right))
#define DS_OR(left, right) ((left) | (right))
#define DS_XOR(left, right) ((left) ^ (right))
#define DS_NANMIN(left, right) ((left) <= (right) || isnan(right) ? (left) : (right))
#define DS_NANMAX(left, right) ((left) >= (right) || isnan(right) ? (left) : (right))
#define DS_FILL(left, right) (isnan(right) ? (left) : (right))

// What a row's op means to the tables: the public operator, whether it is that operator's form for
// skip_nan, and whether the tile schedules serve it.
// clang-format off
#define DS_ABOUT_SUM    DISTSCAN_SUM,  false, true
#define DS_ABOUT_MIN    DISTSCAN_MIN,  false, true
#define DS_ABOUT_MAX    DISTSCAN_MAX,  false, true
#define DS_ABOUT_AND    DISTSCAN_AND,  false, false
#define DS_ABOUT_OR     DISTSCAN_OR,   false, false
#define DS_ABOUT_XOR    DISTSCAN_XOR,  false, false
#define DS_ABOUT_FILL   DISTSCAN_FILL, false, false
#define DS_ABOUT_NANSUM DISTSCAN_SUM,  true,  false
#define DS_ABOUT_NANMIN DISTSCAN_MIN,  true,  false
#define DS_ABOUT_NANMAX DISTSCAN_MAX,  true,  false
// clang-format on
#define DS_PUBLIC_OP(op) DS_APPLY(DS_FIRST, DS_ABOUT_##op)
#define DS_SKIPS_NAN(op) DS_APPLY(DS_SECOND, DS_ABOUT_##op)
#define DS_HAS_SCHEDULES(op) DS_APPLY(DS_THIRD, DS_ABOUT_##op)
#define DS_APPLY(pick, ...) pick(__VA_ARGS__)
#define DS_FIRST(first, second, third) first
#define DS_SECOND(first, second, third) second
#define DS_THIRD(first, second, third) third

#define DS_TYPE_INT32 int32_t
#define DS_TYPE_INT64 int64_t
#define DS_TYPE_UINT32 uint32_t
#define DS_TYPE_UINT64 uint64_t
#define DS_TYPE_FLOAT32 float
#define DS_TYPE_FLOAT64 double

// Signed sums and bitwise scans run on the unsigned rows:
// the bits are the same, and wrapping is defined.
// A float sum's identity is -0.0, since +0.0 + -0.0 would lose the sign; its start is +0.0.
// clang-format off
//  name         op   in       acc      out      combine  identity    padding     start
#define DS_SUM_OPERATORS(X)                                                                   \
  X(sum_u32,     SUM, UINT32,  UINT32,  UINT32,  DS_ADD,  0,          0,          0)          \
  X(sum_u64,     SUM, UINT64,  UINT64,  UINT64,  DS_ADD,  0,          0,          0)          \
  X(sum_i32_u64, SUM, INT32,   UINT64,  UINT64,  DS_ADD,  0,          0,          0)          \
  X(sum_u32_u64, SUM, UINT32,  UINT64,  UINT64,  DS_ADD,  0,          0,          0)          \
  X(sum_f32,     SUM, FLOAT32, FLOAT64, FLOAT32, DS_ADD,  -0.0,       -0.0F,      0)          \
  X(sum_f64,     SUM, FLOAT64, FLOAT64, FLOAT64, DS_ADD,  -0.0,       -0.0,       0)          \
  X(sum_f32_f64, SUM, FLOAT32, FLOAT64, FLOAT64, DS_ADD,  -0.0,       -0.0F,      0)

#define DS_MIN_OPERATORS(X)                                                                   \
  X(min_i32,     MIN, INT32,   INT32,   INT32,   DS_MIN,  INT32_MAX,  INT32_MAX,  INT32_MAX)  \
  X(min_i64,     MIN, INT64,   INT64,   INT64,   DS_MIN,  INT64_MAX,  INT64_MAX,  INT64_MAX)  \
  X(min_u32,     MIN, UINT32,  UINT32,  UINT32,  DS_MIN,  UINT32_MAX, UINT32_MAX, UINT32_MAX) \
  X(min_u64,     MIN, UINT64,  UINT64,  UINT64,  DS_MIN,  UINT64_MAX, UINT64_MAX, UINT64_MAX) \
  X(min_i32_i64, MIN, INT32,   INT64,   INT64,   DS_MIN,  INT64_MAX,  INT32_MAX,  INT64_MAX)  \
  X(min_u32_i64, MIN, UINT32,  INT64,   INT64,   DS_MIN,  INT64_MAX,  UINT32_MAX, INT64_MAX)  \
  X(min_u32_u64, MIN, UINT32,  UINT64,  UINT64,  DS_MIN,  UINT64_MAX, UINT32_MAX, UINT64_MAX) \
  X(min_f32,     MIN, FLOAT32, FLOAT32, FLOAT32, DS_FMIN, INFINITY,   INFINITY,   INFINITY)   \
  X(min_f64,     MIN, FLOAT64, FLOAT64, FLOAT64, DS_FMIN, INFINITY,   INFINITY,   INFINITY)   \
  X(min_f32_f64, MIN, FLOAT32, FLOAT64, FLOAT64, DS_FMIN, INFINITY,   INFINITY,   INFINITY)

#define DS_MAX_OPERATORS(X)                                                                   \
  X(max_i32,     MAX, INT32,   INT32,   INT32,   DS_MAX,  INT32_MIN,  INT32_MIN,  INT32_MIN)  \
  X(max_i64,     MAX, INT64,   INT64,   INT64,   DS_MAX,  INT64_MIN,  INT64_MIN,  INT64_MIN)  \
  X(max_u32,     MAX, UINT32,  UINT32,  UINT32,  DS_MAX,  0,          0,          0)          \
  X(max_u64,     MAX, UINT64,  UINT64,  UINT64,  DS_MAX,  0,          0,          0)          \
  X(max_i32_i64, MAX, INT32,   INT64,   INT64,   DS_MAX,  INT64_MIN,  INT32_MIN,  INT64_MIN)  \
  X(max_u32_i64, MAX, UINT32,  INT64,   INT64,   DS_MAX,  INT64_MIN,  0,          INT64_MIN)  \
  X(max_u32_u64, MAX, UINT32,  UINT64,  UINT64,  DS_MAX,  0,          0,          0)          \
  X(max_f32,     MAX, FLOAT32, FLOAT32, FLOAT32, DS_FMAX, -INFINITY,  -INFINITY,  -INFINITY)  \
  X(max_f64,     MAX, FLOAT64, FLOAT64, FLOAT64, DS_FMAX, -INFINITY,  -INFINITY,  -INFINITY)  \
  X(max_f32_f64, MAX, FLOAT32, FLOAT64, FLOAT64, DS_FMAX, -INFINITY,  -INFINITY,  -INFINITY)

#define DS_BITWISE_OPERATORS(X)                                                               \
  X(and_u32,     AND, UINT32,  UINT32,  UINT32,  DS_AND,  UINT32_MAX, UINT32_MAX, UINT32_MAX) \
  X(and_u64,     AND, UINT64,  UINT64,  UINT64,  DS_AND,  UINT64_MAX, UINT64_MAX, UINT64_MAX) \
  X(or_u32,      OR,  UINT32,  UINT32,  UINT32,  DS_OR,   0,          0,          0)          \
  X(or_u64,      OR,  UINT64,  UINT64,  UINT64,  DS_OR,   0,          0,          0)          \
  X(xor_u32,     XOR, UINT32,  UINT32,  UINT32,  DS_XOR,  0,          0,          0)          \
  X(xor_u64,     XOR, UINT64,  UINT64,  UINT64,  DS_XOR,  0,          0,          0)

// Where NaN is passed over it is the identity, so an output is NaN until the first number.
#define DS_SKIPPING_OPERATORS(X)                                                              \
  X(fill_f32,       FILL,   FLOAT32, FLOAT32, FLOAT32, DS_FILL,   NAN,  NAN,   NAN)           \
  X(fill_f64,       FILL,   FLOAT64, FLOAT64, FLOAT64, DS_FILL,   NAN,  NAN,   NAN)           \
  X(nansum_f32,     NANSUM, FLOAT32, FLOAT64, FLOAT32, DS_ADD,    -0.0, -0.0F, 0)             \
  X(nansum_f64,     NANSUM, FLOAT64, FLOAT64, FLOAT64, DS_ADD,    -0.0, -0.0,  0)             \
  X(nansum_f32_f64, NANSUM, FLOAT32, FLOAT64, FLOAT64, DS_ADD,    -0.0, -0.0F, 0)             \
  X(nanmin_f32,     NANMIN, FLOAT32, FLOAT32, FLOAT32, DS_NANMIN, NAN,  NAN,   INFINITY)      \
  X(nanmin_f64,     NANMIN, FLOAT64, FLOAT64, FLOAT64, DS_NANMIN, NAN,  NAN,   INFINITY)      \
  X(nanmax_f32,     NANMAX, FLOAT32, FLOAT32, FLOAT32, DS_NANMAX, NAN,  NAN,   -INFINITY)     \
  X(nanmax_f64,     NANMAX, FLOAT64, FLOAT64, FLOAT64, DS_NANMAX, NAN,  NAN,   -INFINITY)
// clang-format on

#define DS_OPERATORS(X)                                                                            \
  DS_SUM_OPERATORS(X)                                                                              \
  DS_MIN_OPERATORS(X) DS_MAX_OPERATORS(X) DS_BITWISE_OPERATORS(X) DS_SKIPPING_OPERATORS(X)

#define DS_DEFINE_OPERATOR(name, op, in, acc, out, combine, identity, padding, start)              \
  typedef DS_TYPE_##in name##_in;                                                                  \
  typedef DS_TYPE_##acc name##_acc;                                                                \
  typedef DS_TYPE_##out name##_out;                                                                \
  DS_INLINE name##_acc name##_identity(void) { return identity; }                                  \
  DS_INLINE name##_acc name##_combine(name##_acc left, name##_acc right) {                         \
    return combine(left, right);                                                                   \
  }                                                                                                \
  DS_INLINE name##_acc name##_lift(name##_in value) {                                              \
    const bool skipped =                                                                           \
        DS_SKIPS_NAN(op) && DS_PUBLIC_OP(op) == DISTSCAN_SUM && isnan((double)value);              \
    return (name##_acc)(skipped ? 0 : value);                                                      \
  }                                                                                                \
  DS_INLINE name##_out name##_lower(name##_acc value) { return (name##_out)value; }                \
  DS_INLINE name##_acc name##_raise(name##_out value) { return (name##_acc)value; }                \
  DS_INLINE name##_in name##_padding(void) { return padding; }                                     \
  DS_INLINE name##_out name##_start(void) { return start; }

DS_OPERATORS(DS_DEFINE_OPERATOR)

// The top bit says whether `before + term` overflowed into `after`. Up to its first overflow a
// wrapping scan is exact, so the first step that sets it is the first true overflow, and the
// check needs no wider carry. Works on unsigned scalars and on vectors of them.
#define DS_SIGNED_OVERFLOW_BITS(before, term, after) (((before) ^ (after)) & ((term) ^ (after)))
#define DS_UNSIGNED_OVERFLOW_BITS(before, term, after)                                             \
  (((before) & (term)) | (((before) | (term)) & ~(after)))

#endif
