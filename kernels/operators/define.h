// How an operator is defined, once, in the subset common to C and CUDA.
//
// An operator NAME is four types, its traits and nine functions. The kernels of both back ends
// are generated from these alone. Beyond the traits, they assume only that combine is associative:
//
//   NAME_in, NAME_acc, NAME_out   what is read, carried and written
//   NAME_coeff                    the a of `linear`, in a step: for floats always a double
//   NAME_traits                   a set of ds_trait
//   NAME_identity()               the acc that changes nothing
//   NAME_combine(left, right)     left comes earlier in the array
//   NAME_from_input(in)           an input as an acc
//   NAME_to_output(acc)           an acc as an output
//   NAME_from_output(out)         an output as an acc, for init and for fixup
//   NAME_padding()                an input that changes nothing
//   NAME_start()                  the output that stands for an empty prefix
//   NAME_to_coeff(out)            a coefficient that is stored in the output's type
//   NAME_step(acc, a, in, whole)  combine(acc, from_input(in)), except in linear.h
//
// There is one for each type of output. The kernels convert any narrower input on the way.
#ifndef DS_KERNELS_OPERATORS_DEFINE_H
#define DS_KERNELS_OPERATORS_DEFINE_H

#include <math.h>
#include <stdbool.h>

#include "base/half.h"
#include "base/names.h"

typedef enum ds_trait {
  DS_INTEGERS = 1 << 0,
  DS_COMMUTES = 1 << 1,
  DS_CONVERTS = 1 << 2,   // takes input of other types than its own
  DS_TAGS = 1 << 3,       // see affine.h
  DS_SCHEDULES = 1 << 4,  // the tiles and chains other than the default serve it
  DS_ADDS = 1 << 5,       // a sum
  DS_MULTIPLIES = 1 << 6, // a product
  DS_ROUNDS = 1 << 7,     // the grouping shows in the result; to skip NaN, it reads it as its start
  DS_NEEDS_SEED = 1 << 8, // an offset cannot finish its output
  DS_HEAVY = 1 << 9,    // much work for its bytes: its GPU loops stay rolled, in a shape of its own
  DS_RECURS = 1 << 10,  // its step takes a coefficient, so only the kernels for segments serve it
  DS_GENERIC = 1 << 11, // of the shape that generic.h describes, not this one
  DS_LOCATES = 1 << 12, // its terms need their places along the axis
  DS_FUSED = 1 << 13,   // with a user's load or store, which the generic kernels call
  DS_SELECTS = 1 << 14, // the count of marks in a compaction, which also moves the elements
  DS_OPERANDS = 1 << 15 // fused, and the user has listed the arrays
} ds_trait;

// The other forms that a scan may ask of its operator.
typedef enum ds_variant {
  DS_SKIPS_NAN = 1 << 0,
  DS_FLOAT32_CARRY = 1 << 1,
  DS_WIDER_COEFFS = 1 << 2, // complex128, for complex64
  DS_ALL_VARIANTS = (1 << 3) - 1
} ds_variant;

#define DS_HAS(traits, wanted) (((traits) & (wanted)) == (wanted))
#define DS_CAN_OVERFLOW(traits)                                                                    \
  (((traits)&DS_INTEGERS) && ((traits) & (DS_ADDS | DS_MULTIPLIES | DS_RECURS)))

#define DS_APPLY(pick, ...) pick(__VA_ARGS__)
#define DS_FIRST(first, second, third) first
#define DS_SECOND(first, second, third) second
#define DS_THIRD(first, second, third) third

// A row is X(name, op, in, acc, out, combine, identity, start). No acc is under 4 bytes, the least
// that lanes can exchange.
//
// DS_OP_<op> is the public operator, the ds_variant that this is or 0, and its traits at most.
// DS_TYPE_<type> is the type in C, then the ways from a number and to one.
// clang-format off
#define DS_TYPE_BOOL     uint8_t,     (uint8_t),      DS_AS_IS
#define DS_TYPE_INT8     int8_t,      (int8_t),       DS_AS_IS
#define DS_TYPE_INT16    int16_t,     (int16_t),      DS_AS_IS
#define DS_TYPE_INT32    int32_t,     (int32_t),      DS_AS_IS
#define DS_TYPE_INT64    int64_t,     (int64_t),      DS_AS_IS
#define DS_TYPE_UINT8    uint8_t,     (uint8_t),      DS_AS_IS
#define DS_TYPE_UINT16   uint16_t,    (uint16_t),     DS_AS_IS
#define DS_TYPE_UINT32   uint32_t,    (uint32_t),     DS_AS_IS
#define DS_TYPE_UINT64   uint64_t,    (uint64_t),     DS_AS_IS
#define DS_TYPE_FLOAT16  uint16_t,    ds_to_float16,  ds_float16_number
#define DS_TYPE_BFLOAT16 uint16_t,    ds_to_bfloat16, ds_bfloat16_number
#define DS_TYPE_FLOAT32  float,       (float),        DS_AS_IS
#define DS_TYPE_FLOAT64  double,      (double),       DS_AS_IS
#define DS_AS_IS(value) (value)

// Signed types run on these too: the bits are the same, and wrapping is defined.
#define DS_NARROW_BIT_ROWS(X, name, op, combine, identity)                                     \
  X(name##_u8,  op, UINT8,  UINT32, UINT8,  combine, identity, identity)                       \
  X(name##_u16, op, UINT16, UINT32, UINT16, combine, identity, identity)
#define DS_WIDE_BIT_ROWS(X, name, op, combine, identity)                                       \
  X(name##_u32, op, UINT32, UINT32, UINT32, combine, identity, identity)                       \
  X(name##_u64, op, UINT64, UINT64, UINT64, combine, identity, identity)
#define DS_BIT_ROWS(...) DS_NARROW_BIT_ROWS(__VA_ARGS__) DS_WIDE_BIT_ROWS(__VA_ARGS__)

#define DS_HALF_ROWS(X, name, op, acc, ...)                                                    \
  X(name##_f16,  op, FLOAT16,  acc, FLOAT16,  __VA_ARGS__)                                     \
  X(name##_bf16, op, BFLOAT16, acc, BFLOAT16, __VA_ARGS__)
#define DS_FLOAT_ROWS(X, name, op, acc, combine32, combine64, ...)                             \
  DS_HALF_ROWS(X, name, op, acc##32, combine32, __VA_ARGS__)                                   \
  X(name##_f32, op, FLOAT32, acc##32, FLOAT32, combine32, __VA_ARGS__)                         \
  X(name##_f64, op, FLOAT64, acc##64, FLOAT64, combine64, __VA_ARGS__)
// clang-format on

#define DS_PUBLIC_OP(op) DS_APPLY(DS_FIRST, DS_OP_##op)
#define DS_VARIANT(op) DS_APPLY(DS_SECOND, DS_OP_##op)
#define DS_C_TYPE(type) DS_APPLY(DS_FIRST, DS_TYPE_##type)
#define DS_MAKE(type, number) DS_APPLY(DS_SECOND, DS_TYPE_##type)(number)
#define DS_NUMBER(type, value) DS_APPLY(DS_THIRD, DS_TYPE_##type)(value)

// What the type leaves of the op's traits, and adds to them.
#define DS_TRAITS_BY_KIND(of_op, dtype)                                                            \
  (DS_IS_FLOAT(dtype)                                                                              \
       ? (of_op) | DS_HAS(of_op, DS_ROUNDS) * DS_COMMUTES                                          \
       : ((of_op) & ~(DS_ROUNDS | DS_NEEDS_SEED)) | DS_INTEGERS | DS_COMMUTES | DS_TAGS)
#define DS_TRAITS_BY_OP(traits)                                                                    \
  ((traits)&DS_RECURS ? ((traits) & ~(DS_COMMUTES | DS_TAGS)) | DS_NEEDS_SEED : (traits))
#define DS_TRAITS_BY_SIZE(traits, size)                                                            \
  ((size) < 4 ? ((traits) & ~(DS_TAGS | DS_SCHEDULES)) | DS_HEAVY : (traits))
#define DS_TRAITS(op, in, out)                                                                     \
  (DS_TRAITS_BY_SIZE(                                                                              \
       DS_TRAITS_BY_OP(DS_TRAITS_BY_KIND(DS_APPLY(DS_THIRD, DS_OP_##op), DISTSCAN_##in)),          \
       sizeof(DS_C_TYPE(in))) |                                                                    \
   (DISTSCAN_##in == DISTSCAN_##out) * DS_CONVERTS)

#define DS_DEFINE_OPERATOR(name, op, in, acc, out, combine, identity, start)                       \
  typedef DS_C_TYPE(in) name##_in;                                                                 \
  typedef DS_C_TYPE(acc) name##_acc;                                                               \
  typedef DS_C_TYPE(out) name##_out;                                                               \
  enum { name##_traits = DS_TRAITS(op, in, out) };                                                 \
  DS_INLINE name##_acc name##_identity(void) { return DS_MAKE(acc, identity); }                    \
  DS_INLINE name##_acc name##_combine(name##_acc left, name##_acc right) {                         \
    return combine(left, right);                                                                   \
  }                                                                                                \
  DS_INLINE name##_acc name##_from_input(name##_in value) {                                        \
    return DS_MAKE(acc, DS_NUMBER(in, value));                                                     \
  }                                                                                                \
  DS_INLINE name##_out name##_to_output(name##_acc value) {                                        \
    return DS_MAKE(out, DS_NUMBER(acc, value));                                                    \
  }                                                                                                \
  DS_INLINE name##_acc name##_from_output(name##_out value) {                                      \
    return DS_MAKE(acc, DS_NUMBER(out, value));                                                    \
  }                                                                                                \
  DS_INLINE name##_in name##_padding(void) { return DS_MAKE(in, identity); }                       \
  DS_INLINE name##_out name##_start(void) { return DS_MAKE(out, start); }

// For an operator that takes no coefficient.
#define DS_DEFINE_PLAIN_STEP(name)                                                                 \
  typedef name##_out name##_coeff;                                                                 \
  DS_INLINE name##_coeff name##_to_coeff(name##_out stored) { return stored; }                     \
  DS_INLINE name##_acc name##_step(name##_acc before, name##_coeff coeff, name##_in term,          \
                                   bool whole) {                                                   \
    (void)coeff, (void)whole;                                                                      \
    return name##_combine(before, name##_from_input(term));                                        \
  }
#define DS_DEFINE_PLAIN_OPERATOR(name, ...)                                                        \
  DS_DEFINE_OPERATOR(name, __VA_ARGS__) DS_DEFINE_PLAIN_STEP(name)

#endif
