// `sum`, `prod` and `linear` of complex numbers, which are all carried in float64.
#ifndef DS_KERNELS_OPERATORS_COMPLEX_H
#define DS_KERNELS_OPERATORS_COMPLEX_H

#include <float.h>

#include "base/bits.h"
#include "kernels/operators/generic.h"
#include "kernels/operators/scaled.h"

typedef struct ds_complex64 {
  float real, imag;
} ds_complex64;

typedef struct ds_complex128 {
  double real, imag;
} ds_complex128;

DS_INLINE ds_complex128 ds_complex(double real, double imag) {
  const ds_complex128 z = {real, imag};
  return z;
}
DS_INLINE ds_complex128 ds_widen_complex(ds_complex64 z) { return ds_complex(z.real, z.imag); }
DS_INLINE ds_complex64 ds_narrow_complex(ds_complex128 z) {
  const ds_complex64 narrow = {(float)z.real, (float)z.imag};
  return narrow;
}

#define DS_TYPE_COMPLEX64 ds_complex64, ds_narrow_complex, ds_widen_complex
#define DS_TYPE_COMPLEX128 ds_complex128, DS_AS_IS, DS_AS_IS

DS_INLINE ds_complex128 ds_add_complex(ds_complex128 left, ds_complex128 right) {
  return ds_complex(left.real + right.real, left.imag + right.imag);
}

DS_INLINE ds_complex128 ds_multiply_complex(ds_complex128 left, ds_complex128 right) {
  return ds_complex(left.real * right.real - left.imag * right.imag,
                    left.real * right.imag + left.imag * right.real);
}

// A number is NaN if either part is.
DS_INLINE ds_complex128 ds_unless_skipped(ds_conversion how, ds_complex128 z, double start) {
  const bool is_skipped = how.skips_nan && (isnan(z.real) || isnan(z.imag));
  return ds_complex(is_skipped ? start : z.real, is_skipped ? 0 : z.imag);
}

// ---- Products keep their exponent apart, as a ds_scaled does ----

typedef struct ds_scaled_complex {
  ds_complex128 mantissa;
  double scale;
} ds_scaled_complex;

DS_INLINE double ds_size_of_complex(ds_complex128 z) { return fabs(z.real) + fabs(z.imag); }

// One comparison of bits, in place of two slower ones of floats.
DS_INLINE bool ds_is_mantissa(ds_complex128 z) {
  const uint64_t least = ds_bits_of_double(0x1p-249), limit = ds_bits_of_double(0x1p250);
  return ds_bits_of_double(ds_size_of_complex(z)) - least < limit - least;
}

DS_INLINE ds_scaled_complex ds_rescale_complex(ds_complex128 z, double scale) {
  if (DS_LIKELY_ON_CPU(ds_is_mantissa(z))) {
    const ds_scaled_complex as_it_is = {z, scale};
    return as_it_is;
  }
  const ds_scaled size = ds_rescale(ds_to_scaled32(ds_size_of_complex(z)));
  const double factor = size.scale > 0 ? 0x1p-500 : size.scale < 0 ? 0x1p500 : 1;
  const ds_scaled_complex x = {ds_complex(z.real * factor, z.imag * factor), scale + size.scale};
  return x;
}

// Two steps up, without the multiplication that a subnormal would stall.
DS_INLINE double ds_raise_subnormal(double x) {
  const uint64_t bits = ds_bits_of_double(fabs(x)) | ds_bits_of_double(0x1p-22);
  return copysign(ds_double_of_bits(bits) - 0x1p-22, x);
}

DS_INLINE ds_scaled_complex ds_to_scaled_complex(ds_complex128 z) {
  if (DS_LIKELY_ON_CPU(ds_is_mantissa(z))) return ds_rescale_complex(z, 0);
  if (DS_LIKELY_ON_CPU(!((ds_bits_of_double(z.real) | ds_bits_of_double(z.imag)) << 1 >> 53))) {
    const ds_scaled_complex raised = {
        ds_complex(ds_raise_subnormal(z.real), ds_raise_subnormal(z.imag)), -2};
    return raised;
  }
  const ds_scaled_complex nearer = ds_rescale_complex(z, 0);
  return ds_rescale_complex(nearer.mantissa, nearer.scale);
}

DS_INLINE ds_complex128 ds_from_scaled_complex(ds_scaled_complex x) {
  if (DS_LIKELY_ON_CPU(fabs(x.scale) < 1)) return x.mantissa;
  const ds_scaled real = {x.mantissa.real, x.scale}, imag = {x.mantissa.imag, x.scale};
  return ds_complex(ds_from_scaled64(real), ds_from_scaled64(imag));
}

DS_INLINE ds_scaled_complex ds_multiply_scaled_complex(ds_scaled_complex left,
                                                       ds_scaled_complex right) {
  return ds_rescale_complex(ds_multiply_complex(left.mantissa, right.mantissa),
                            left.scale + right.scale);
}

// ---- A stretch of a recurrence is the map y -> slope y + value ----

typedef struct ds_complex_map {
  ds_complex128 slope, value;
} ds_complex_map;

DS_INLINE ds_complex_map ds_to_complex_map(ds_complex128 value) {
  const ds_complex_map map = {ds_complex(1, 0), value};
  return map;
}

DS_INLINE ds_complex128 ds_from_complex_map(ds_complex_map map) { return map.value; }

// A decaying slope could stay subnormal for good, which is slow on a CPU.
DS_INLINE ds_complex_map ds_compose_complex(ds_complex_map left, ds_complex_map right) {
  const ds_complex128 slope = ds_multiply_complex(left.slope, right.slope);
  const bool is_gone = ds_size_of_complex(slope) < DBL_MIN;
  const ds_complex_map map = {
      ds_complex(is_gone ? 0 : slope.real, is_gone ? 0 : slope.imag),
      ds_add_complex(ds_multiply_complex(right.slope, left.value), right.value)};
  return map;
}

// ---- The operators ----

#define DS_DEFINE_COMPLEX(name, type, acc, to_acc, from_acc, combine, start)                       \
  typedef DS_C_TYPE(type) name##_in, name##_out;                                                   \
  typedef acc name##_acc;                                                                          \
  enum { name##_traits = DS_GENERIC_TRAITS };                                                      \
  DS_INLINE acc name##_combine(acc left, acc right) { return combine(left, right); }               \
  DS_INLINE name##_out name##_to_output(acc value) { return DS_MAKE(type, from_acc(value)); }      \
  DS_INLINE acc name##_from_output(name##_out value) { return to_acc(DS_NUMBER(type, value)); }    \
  DS_INLINE name##_out name##_start(void) { return DS_MAKE(type, ds_complex(start, 0)); }

#define DS_DEFINE_PLAIN_COMPLEX(name, type, acc, to_acc, from_acc, combine, start)                 \
  DS_DEFINE_COMPLEX(name, type, acc, to_acc, from_acc, combine, start)                             \
  DS_DEFINE_PLAIN_LOAD(name)                                                                       \
  DS_INLINE acc name##_from_term(ds_conversion how, name##_term term, uint64_t row) {              \
    (void)row;                                                                                     \
    return to_acc(ds_unless_skipped(how, DS_NUMBER(type, term), start));                           \
  }

#define DS_DEFINE_COMPLEX_SUM(name, type, ...)                                                     \
  DS_DEFINE_PLAIN_COMPLEX(name, type, ds_complex128, DS_AS_IS, DS_AS_IS, ds_add_complex, 0)

#define DS_DEFINE_COMPLEX_PROD(name, type, ...)                                                    \
  DS_DEFINE_PLAIN_COMPLEX(name, type, ds_scaled_complex, ds_to_scaled_complex,                     \
                          ds_from_scaled_complex, ds_multiply_scaled_complex, 1)

// To choose an address costs no branch, which would keep a GPU's loads from overlapping.
#define DS_DEFINE_COMPLEX_LINEAR(name, type, coeff_type)                                           \
  DS_DEFINE_COMPLEX(name, type, ds_complex_map, ds_to_complex_map, ds_from_complex_map,            \
                    ds_compose_complex, 0)                                                         \
  typedef DS_C_TYPE(coeff_type) name##_coeff;                                                      \
  typedef struct name##_term {                                                                     \
    name##_coeff coeff;                                                                            \
    name##_in value;                                                                               \
  } name##_term;                                                                                   \
  DS_INLINE name##_term name##_load(const ds_params *params, uint64_t index) {                     \
    const void *coeffs = params->coeffs ? params->coeffs : params->generic.constant_coeff;         \
    const name##_term term = {((const name##_coeff *)coeffs)[params->coeffs ? index : 0],          \
                              ((const name##_in *)params->in)[index]};                             \
    return term;                                                                                   \
  }                                                                                                \
  DS_INLINE ds_complex_map name##_from_term(ds_conversion how, name##_term term, uint64_t row) {   \
    (void)row;                                                                                     \
    const ds_complex_map map = {DS_NUMBER(coeff_type, term.coeff),                                 \
                                ds_unless_skipped(how, DS_NUMBER(type, term.value), 0)};           \
    return map;                                                                                    \
  }

#define DS_DEFINE_COMPLEX_ROW(name, op, in, out, coeff) DS_DEFINE_COMPLEX_##op(name, in, coeff)

// clang-format off
#define DS_COMPLEX_OPERATORS(X)                                                                \
  X(sum_c64,         SUM,    COMPLEX64,  COMPLEX64,  NONE)                                        \
  X(sum_c128,        SUM,    COMPLEX128, COMPLEX128, NONE)                                        \
  X(prod_c64,        PROD,   COMPLEX64,  COMPLEX64,  NONE)                                        \
  X(prod_c128,       PROD,   COMPLEX128, COMPLEX128, NONE)                                        \
  X(linear_c64,      LINEAR, COMPLEX64,  COMPLEX64,  COMPLEX64)                                \
  X(linear_c64_c128, LINEAR, COMPLEX64,  COMPLEX64,  COMPLEX128)                               \
  X(linear_c128,     LINEAR, COMPLEX128, COMPLEX128, COMPLEX128)
// clang-format on

DS_COMPLEX_OPERATORS(DS_DEFINE_COMPLEX_ROW)

#endif
