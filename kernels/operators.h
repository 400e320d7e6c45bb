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
//   NAME_padding()                an input that changes nothing after a real one
//   NAME_start()                  the output that stands for an empty prefix
#ifndef DS_KERNELS_OPERATORS_H
#define DS_KERNELS_OPERATORS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "kernels/inline.h"

#define DS_ADD(left, right) ((left) + (right))
#define DS_MIN(left, right) ((left) <= (right) ? (left) : (right))
#define DS_MAX(left, right) ((left) >= (right) ? (left) : (right))
#define DS_FMIN(left, right) ((left) <= (right) || isnan(left) ? (left) : (right))
#define DS_FMAX(left, right) ((left) >= (right) || isnan(left) ? (left) : (right))

#define DS_TYPE_INT32 int32_t
#define DS_TYPE_INT64 int64_t
#define DS_TYPE_UINT32 uint32_t
#define DS_TYPE_UINT64 uint64_t
#define DS_TYPE_FLOAT32 float
#define DS_TYPE_FLOAT64 double

// Signed sums run on the unsigned rows: the bits are the same, and wrapping is defined.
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
// clang-format on

#define DS_OPERATORS(X) DS_SUM_OPERATORS(X) DS_MIN_OPERATORS(X) DS_MAX_OPERATORS(X)

#define DS_DEFINE_OPERATOR(name, op, in, acc, out, combine, identity, padding, start)              \
  typedef DS_TYPE_##in name##_in;                                                                  \
  typedef DS_TYPE_##acc name##_acc;                                                                \
  typedef DS_TYPE_##out name##_out;                                                                \
  DS_INLINE name##_acc name##_identity(void) { return identity; }                                  \
  DS_INLINE name##_acc name##_combine(name##_acc left, name##_acc right) {                         \
    return combine(left, right);                                                                   \
  }                                                                                                \
  DS_INLINE name##_acc name##_lift(name##_in value) { return (name##_acc)value; }                  \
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
