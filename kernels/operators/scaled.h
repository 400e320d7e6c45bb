// Floats with the exponent apart, so that no part of a product overflows or underflows.
#ifndef DS_KERNELS_OPERATORS_SCALED_H
#define DS_KERNELS_OPERATORS_SCALED_H

#include <math.h>
#include <stdbool.h>

#include "base/inline.h"

// mantissa * 2^(500 scale). Unless it is zero or not finite, the mantissa is within 2^250 of 1
// either way, so that two of them multiply safely and one step brings the result back.
typedef struct ds_scaled {
  double mantissa, scale; // the scale is whole; a GPU's integer units would be the busier ones
} ds_scaled;

DS_INLINE ds_scaled ds_rescale(ds_scaled x) {
  const bool large = fabs(x.mantissa) > 0x1p250, small = fabs(x.mantissa) < 0x1p-250;
  if (!DS_LIKELY_ON_CPU(!large && !small)) {
    const double down = large ? 0x1p-500 : 1, up = large ? 1 : 0;
    x.mantissa *= small ? 0x1p500 : down;
    x.scale += small ? -1 : up;
  }
  return x;
}

DS_INLINE ds_scaled ds_multiply_scaled(ds_scaled left, ds_scaled right) {
  const ds_scaled product = {left.mantissa * right.mantissa, left.scale + right.scale};
  return ds_rescale(product);
}

// The factor that undoes the `step`th step of the scale, if it has so many.
DS_INLINE double ds_scale_step(ds_scaled x, double step) {
  if (x.scale >= step) return 0x1p500;
  return x.scale <= -step ? 0x1p-500 : 1;
}

// A float lies within the mantissa's range, and one step takes a value out of a float's.
DS_INLINE ds_scaled ds_to_scaled32(double value) {
  const ds_scaled x = {value, 0};
  return x;
}
DS_INLINE double ds_from_scaled32(ds_scaled x) { return x.mantissa * ds_scale_step(x, 1); }

// A double is up to two steps away, and three take a value out of its range.
DS_INLINE ds_scaled ds_to_scaled64(double value) {
  return ds_rescale(ds_rescale(ds_to_scaled32(value)));
}
DS_INLINE double ds_from_scaled64(ds_scaled x) {
  if (DS_LIKELY_ON_CPU(fabs(x.scale) < 1)) return x.mantissa;
  // Far below the doubles, which the steps would reach only by way of the slow subnormals.
  if (DS_LIKELY_ON_CPU(x.scale < -2 && isfinite(x.mantissa))) return x.mantissa * 0;
  return ds_from_scaled32(x) * ds_scale_step(x, 2) * ds_scale_step(x, 3);
}

#endif
