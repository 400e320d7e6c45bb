// `linear`, y = a y + x. A stretch of it is the map y -> slope y + value, and
// stretches combine by composing their maps.
//
// Each kind has: to (the map that adds a number), from (what it makes of 0), compose, and step (one
// more element). A step that is not `whole` neglects the slope, which only a right operand needs.
#ifndef DS_KERNELS_OPERATORS_LINEAR_H
#define DS_KERNELS_OPERATORS_LINEAR_H

#include <stdint.h>

#include "kernels/operators/define.h"
#include "kernels/operators/scaled.h"

// ---- Plain maps: of integers, which wrap, and of floats, for a float32 carry ----

#define DS_DEFINE_PLAIN_MAP(name, number)                                                          \
  typedef struct ds_##name {                                                                       \
    number slope, value;                                                                           \
  } ds_##name;                                                                                     \
  DS_INLINE ds_##name ds_to_##name(number value) {                                                 \
    const ds_##name map = {1, value};                                                              \
    return map;                                                                                    \
  }                                                                                                \
  DS_INLINE number ds_from_##name(ds_##name map) { return map.value; }                             \
  DS_INLINE ds_##name ds_##name##_compose_step(ds_##name map, number coeff, number term,           \
                                               bool whole) {                                       \
    if (whole) map.slope *= coeff;                                                                 \
    map.value = coeff * map.value + term;                                                          \
    return map;                                                                                    \
  }                                                                                                \
  DS_INLINE ds_##name ds_##name##_compose(ds_##name left, ds_##name right) {                       \
    return ds_##name##_compose_step(left, right.slope, right.value, true);                         \
  }

DS_DEFINE_PLAIN_MAP(map32, uint32_t)
DS_DEFINE_PLAIN_MAP(map64, uint64_t)
DS_DEFINE_PLAIN_MAP(float_map, float)

// ---- Floats, carried in float64 ----

// The slope is a ds_scaled. The value is a plain double, and a ds_scaled only while it is too large
// for one: so a zero coefficient after an overflow gives 0, not NaN.
typedef struct ds_real_map {
  double slope, value;
  float slope_scale, value_scale;
} ds_real_map;

DS_INLINE ds_real_map ds_to_real_map(double value) {
  const ds_real_map map = {1, value, 0, 0};
  return map;
}

DS_INLINE double ds_from_real_map(ds_real_map map) {
  return map.value_scale > 0 ? map.value * INFINITY : map.value;
}

// Unlike ds_from_scaled64, for a mantissa of any size.
DS_INLINE double ds_unscale(double mantissa, double scale) {
  return ldexp(mantissa, 500 * (int)fmax(-5., fmin(scale, 5.)));
}

DS_INLINE ds_scaled ds_add_scaled(ds_scaled left, ds_scaled right) {
  const bool left_leads = right.mantissa == 0 || (left.mantissa != 0 && left.scale > right.scale);
  ds_scaled high = left_leads ? left : right;
  const ds_scaled low = left_leads ? right : left;
  high.mantissa += ds_unscale(low.mantissa, low.scale - high.scale);
  return ds_rescale(high);
}

DS_INLINE ds_scaled ds_slope_of(ds_real_map map) {
  const ds_scaled slope = {map.slope, map.slope_scale};
  return slope;
}

DS_INLINE ds_scaled ds_value_of(ds_real_map map) {
  ds_scaled value = ds_to_scaled64(map.value);
  value.scale += map.value_scale;
  return value;
}

// Right for any operands. A slope may still be a bare coefficient.
DS_SELDOM ds_real_map ds_compose_at_any_scale(ds_real_map left, ds_real_map right) {
  const ds_scaled factor = ds_rescale(ds_rescale(ds_slope_of(right)));
  const ds_scaled slope = ds_multiply_scaled(ds_slope_of(left), factor);
  const ds_scaled value =
      ds_add_scaled(ds_multiply_scaled(factor, ds_value_of(left)), ds_value_of(right));
  const double plain = ds_unscale(value.mantissa, value.scale);
  const bool too_large = isinf(plain) && isfinite(value.mantissa);
  const ds_real_map map = {slope.mantissa, too_large ? value.mantissa : plain, (float)slope.scale,
                           too_large ? (float)value.scale : 0};
  return map;
}

// Has no branch. It is right if it gives a value_scale of 0; any other passes to later results.
DS_INLINE ds_real_map ds_compose_unscaled(ds_real_map left, ds_real_map right) {
  const ds_scaled product = {left.slope * right.slope, 0}, slope = ds_rescale(product);
  const float step = fabs(product.mantissa) > 0x1p250    ? 1.F
                     : fabs(product.mantissa) < 0x1p-250 ? -1.F
                                                         : 0.F;
  // Up to this size, three steps of the scale take a value below any double.
  const double carried = right.slope * left.value;
  const bool is_modest = !(fabs(carried) > 0x1p400) & (right.slope_scale <= 0);
  const double far = right.slope_scale == -2 ? 0x1p-1000 : 0;
  const double near = right.slope_scale == 0 ? 1 : 0x1p-500;
  const ds_real_map map = {slope.mantissa,
                           carried * (right.slope_scale < -1 ? far : near) + right.value,
                           left.slope_scale + right.slope_scale + step,
                           is_modest ? left.value_scale + right.value_scale : 1};
  return map;
}

DS_INLINE ds_real_map ds_real_map_compose(ds_real_map left, ds_real_map right) {
  const ds_real_map map = ds_compose_unscaled(left, right);
  return DS_LIKELY(map.value_scale == 0) ? map : ds_compose_at_any_scale(left, right);
}

DS_INLINE ds_real_map ds_real_map_compose_step(ds_real_map map, double coeff, double term,
                                               bool whole) {
  const double value = coeff * map.value + term, slope = whole ? map.slope * coeff : map.slope;
  const bool in_range = (fabs(slope) < 0x1p250) & (fabs(slope) > 0x1p-250);
  const bool slope_fits = !whole | in_range | (coeff == 0) | (map.slope == 0);
  if (!DS_LIKELY(slope_fits & !isinf(value) & (map.value_scale == 0))) {
    const ds_real_map element = {coeff, term, 0, 0};
    return ds_compose_at_any_scale(map, element);
  }
  map.slope = slope, map.value = value;
  return map;
}

// ---- The operators ----

#define DS_LINEAR_TRAITS (DS_RECURS | DS_ROUNDS | DS_NEEDS_SEED | DS_HEAVY)
#define DS_OP_LINEAR DISTSCAN_LINEAR, 0, DS_LINEAR_TRAITS
#define DS_OP_LINEAR32 DISTSCAN_LINEAR, DS_FLOAT32_CARRY, DS_LINEAR_TRAITS
#define DS_TYPE_MAP32 ds_map32, ds_to_map32, ds_from_map32
#define DS_TYPE_MAP64 ds_map64, ds_to_map64, ds_from_map64
#define DS_TYPE_FLOAT_MAP ds_float_map, ds_to_float_map, ds_from_float_map
#define DS_TYPE_REAL32 ds_real_map, ds_to_real_map, ds_from_real_map
#define DS_TYPE_REAL64 DS_TYPE_REAL32

// The type that a step is given its coefficient in, and the one that it works in.
#define DS_STEP_OF_MAP32(out) out, uint32_t,
#define DS_STEP_OF_MAP64(out) out, uint64_t,
#define DS_STEP_OF_FLOAT_MAP(out) double, float,
#define DS_STEP_OF_REAL32(out) double, double,
#define DS_STEP_OF_REAL64(out) double, double,

#define DS_DEFINE_LINEAR_STEP(name, op, in, acc, out, combine, ...)                                \
  typedef DS_APPLY(DS_FIRST, DS_STEP_OF_##acc(name##_out)) name##_coeff;                           \
  typedef DS_APPLY(DS_SECOND, DS_STEP_OF_##acc(name##_out)) name##_number;                         \
  DS_INLINE name##_coeff name##_to_coeff(name##_out stored) {                                      \
    return (name##_coeff)(name##_number)DS_NUMBER(out, stored);                                    \
  }                                                                                                \
  DS_INLINE name##_acc name##_step(name##_acc before, name##_coeff coeff, name##_in term,          \
                                   bool whole) {                                                   \
    return combine##_step(before, (name##_number)coeff, DS_NUMBER(in, term), whole);               \
  }

// clang-format off
#define DS_LINEAR_OPERATORS(X)                                                                 \
  X(linear_u8,  LINEAR, UINT8,  MAP32, UINT8,  ds_map32_compose, 0, 0)                         \
  X(linear_u16, LINEAR, UINT16, MAP32, UINT16, ds_map32_compose, 0, 0)                         \
  X(linear_u32, LINEAR, UINT32, MAP32, UINT32, ds_map32_compose, 0, 0)                         \
  X(linear_u64, LINEAR, UINT64, MAP64, UINT64, ds_map64_compose, 0, 0)                         \
  DS_FLOAT_ROWS(X, linear, LINEAR, REAL, ds_real_map_compose, ds_real_map_compose, -0.0F, 0.F) \
  DS_HALF_ROWS(X, linear32, LINEAR32, FLOAT_MAP, ds_float_map_compose, -0.0F, 0.F)             \
  X(linear32_f32, LINEAR32, FLOAT32, FLOAT_MAP, FLOAT32, ds_float_map_compose, -0.0F, 0.F)
// clang-format on

DS_LINEAR_OPERATORS(DS_DEFINE_OPERATOR)
DS_LINEAR_OPERATORS(DS_DEFINE_LINEAR_STEP)

#endif
