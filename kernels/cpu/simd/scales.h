// Products, and the slopes of `linear`, as vectors of the mantissas and scales of scaled.h.
#ifndef DS_KERNELS_CPU_SIMD_SCALES_H
#define DS_KERNELS_CPU_SIMD_SCALES_H

#include "kernels/cpu/simd/shuffles.h"

#define DS_SIGN_BIT (UINT64_C(1) << 63)
#define DS_EXPONENT_BITS (UINT64_C(0x7FF) << 52)
#define DS_BITS_OF_ONE (UINT64_C(1023) << 52)

// ---- Tame factors, which multiply as they are ----
//
// A vector has at most 8 doubles. With each factor within 2^90 of 1 and the mantissa within 2^250,
// no product of them leaves the normal doubles, and nor does one with a term below 2^200.

DS_ALWAYS_INLINE ds_doubles ds_size_of_doubles(ds_vector x) {
  return (ds_doubles)((ds_longs)x & INT64_MAX);
}

// Neither 0 nor NaN is: any grouping gives those the same product.
DS_ALWAYS_INLINE ds_vector ds_is_beyond(ds_vector x, double limit) {
  const ds_doubles size = ds_size_of_doubles(x);
  return (ds_vector)((size > limit) | ((size < 1 / limit) & (size > 0)));
}

DS_ALWAYS_INLINE ds_vector ds_is_wild_factor(ds_vector x) { return ds_is_beyond(x, 0x1p90); }

DS_ALWAYS_INLINE ds_vector ds_is_wild_term(ds_vector x) {
  return (ds_vector)(ds_size_of_doubles(x) > 0x1p200);
}

// For a power that is a normal double.
DS_ALWAYS_INLINE ds_doubles ds_powers_of_two(ds_doubles twos) {
  return (ds_doubles)((ds_longs)(twos + (0x1p52 + 1023)) << 52);
}

DS_ALWAYS_INLINE ds_doubles ds_power_of_steps(ds_doubles steps) {
  return ds_powers_of_two(steps * 500);
}

// One step of ds_rescale, but 0 keeps its scale.
DS_ALWAYS_INLINE ds_vector ds_step_scales(ds_vector x, ds_doubles *scales) {
  const ds_vector is_large = (ds_vector)(ds_size_of_doubles(x) > 1),
                  one = (ds_vector)((ds_doubles){0} + 1);
  const ds_doubles steps = (ds_doubles)(ds_is_beyond(x, 0x1p250) &
                                        ds_select(is_large, one, (ds_vector) - (ds_doubles)one));
  *scales += steps;
  return (ds_vector)((ds_doubles)x * ds_power_of_steps(-steps));
}

// Gives the mantissas, and changes the scales to match.
DS_ALWAYS_INLINE ds_vector ds_rescale_lanes(ds_vector x, ds_doubles *scales) {
  if (DS_LIKELY(!ds_any(ds_is_beyond(x, 0x1p250)))) return x;
  return ds_step_scales(ds_step_scales(x, scales), scales);
}

DS_ALWAYS_INLINE ds_doubles ds_clamp_steps(ds_doubles steps) {
  const ds_longs clamped = ((ds_longs)steps & DS_SIGN_BIT) | ds_bits_of_double(2);
  return (ds_doubles)ds_select((ds_vector)(ds_size_of_doubles((ds_vector)steps) > 2),
                               (ds_vector)clamped, (ds_vector)steps);
}

// Two factors that take a product to its true size, with one rounding. Far below the doubles the
// first is 0, which spares the slow way through the subnormals.
typedef struct ds_unscaling {
  ds_doubles first, second;
} ds_unscaling;

DS_ALWAYS_INLINE ds_unscaling ds_unscaling_for(ds_doubles scales) {
  const ds_doubles steps = ds_clamp_steps(scales);
  const ds_doubles first = ds_power_of_steps(ds_clamp_steps(scales - steps));
  return (ds_unscaling){(ds_doubles)((ds_vector)first & (ds_vector)(scales > -5)),
                        ds_power_of_steps(steps)};
}

DS_ALWAYS_INLINE ds_vector ds_unscale_lanes(ds_vector x, ds_unscaling by) {
  return (ds_vector)((ds_doubles)x * by.first * by.second);
}

// ---- Any factors, each split into a mantissa near 1 and a number of twos ----
//
// 0, infinity and NaN are their own mantissas, and their twos mean nothing.

typedef DS_VECTOR_OF(int64_t) ds_exponents;

// Adding this rounds a double to a whole number, and leaves that in the low bits.
#define DS_ROUNDER 0x1.8p52

// Not for subnormals. Gives mantissas from 1 to 2, and adds to `twos`.
DS_ALWAYS_INLINE ds_vector ds_split(ds_vector x, ds_exponents *twos) {
  const ds_longs exponent = (ds_longs)x & DS_EXPONENT_BITS;
  const ds_longs is_special = (ds_longs)((exponent == 0) | (exponent == DS_EXPONENT_BITS));
  *twos += (ds_exponents)(exponent >> 52) - 1023;
  return x ^ (ds_vector)((exponent ^ DS_BITS_OF_ONE) & ~is_special);
}

// A subnormal's mantissa is as small as 2^-52. No arithmetic touches it, for that is slow.
DS_ALWAYS_INLINE ds_vector ds_split_factors(ds_vector x, ds_exponents *twos) {
  const ds_longs exponent = (ds_longs)x & DS_EXPONENT_BITS, sign = (ds_longs)x & DS_SIGN_BIT;
  const ds_exponents lacks_one = exponent == 0;
  const ds_doubles size = (ds_doubles)(((ds_longs)x ^ exponent ^ sign) | DS_BITS_OF_ONE) -
                          (ds_doubles)((ds_longs)lacks_one & DS_BITS_OF_ONE);
  *twos = (ds_exponents)(exponent >> 52) - lacks_one - 1023;
  return ds_select((ds_vector)(exponent == DS_EXPONENT_BITS), x,
                   (ds_vector)((ds_longs)size | sign));
}

// As ldexp, with one rounding. Far below the doubles it spares the way through the subnormals.
DS_ALWAYS_INLINE ds_vector ds_unsplit(ds_vector x, ds_exponents twos) {
  const ds_longs is_finite = (ds_longs)(((ds_longs)x & DS_EXPONENT_BITS) != DS_EXPONENT_BITS);
  x = ds_split(x, &twos);
  const ds_exponents is_gone = twos < -1100;
  const ds_exponents is_huge = twos > 1100;
  const ds_doubles kept = (ds_doubles)((ds_longs)x & ~(((ds_longs)is_gone & is_finite) >> 1));
  const ds_longs biased = (ds_longs)(((twos & ~(is_gone | is_huge)) | (is_huge & 1100)) + 2046);
  const ds_longs half = biased >> 1;
  return (ds_vector)(kept * (ds_doubles)(half << 52) * (ds_doubles)((biased - half) << 52));
}

DS_ALWAYS_INLINE ds_exponents ds_twos_of_scales(ds_doubles scales) {
  return (ds_exponents)((ds_longs)(scales * 500 + DS_ROUNDER) - ds_bits_of_double(DS_ROUNDER));
}

// Gives the mantissas that go with the scales.
DS_ALWAYS_INLINE ds_vector ds_split_to_scaled(ds_vector x, ds_exponents twos, ds_doubles *scales) {
  x = ds_split(x, &twos);
  const ds_doubles all = (ds_doubles)((ds_longs)twos + ds_bits_of_double(DS_ROUNDER)) - DS_ROUNDER;
  *scales = (all + 0.5) * (1. / 500) + DS_ROUNDER - DS_ROUNDER;
  return (ds_vector)((ds_doubles)x * ds_powers_of_two(all - *scales * 500));
}

#endif
