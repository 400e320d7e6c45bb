// An operator as the vector loops see it, and the steps that they share. They always inline with a
// constant algebra, so each operator gets loops of its own.
#ifndef DS_KERNELS_CPU_SIMD_ALGEBRA_H
#define DS_KERNELS_CPU_SIMD_ALGEBRA_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/cpu/simd/scales.h"
#include "kernels/operators/overflow.h"

// An accumulator in each lane. `linear` has slopes, and a pair keeps its second double there.
typedef struct ds_lanes {
  ds_vector slope, value;
} ds_lanes;

typedef struct ds_algebra { // NOLINT(clang-analyzer-optin.performance.Padding): never in memory
  int traits;
  distscan_dtype in, out, lane;
  ds_lanes identity;
  ds_lanes (*join)(ds_lanes left, ds_lanes right);
  void (*join_one)(void *left, const void *right); // of accumulators; NULL for a pair
  // NULL, unless the accumulator is a *pair*: two doubles that stand for one number.
  ds_lanes (*to_pairs)(ds_vector numbers);
  ds_vector (*from_pairs)(ds_lanes pairs);
} ds_algebra;

DS_ALWAYS_INLINE size_t ds_lane_size(ds_algebra a) { return ds_size_of(a.lane); }
DS_ALWAYS_INLINE size_t ds_lane_count(ds_algebra a) { return DS_VECTOR_BYTES / ds_lane_size(a); }
DS_ALWAYS_INLINE bool ds_recurs(ds_algebra a) { return a.traits & DS_RECURS; }

DS_ALWAYS_INLINE bool ds_is_pair(ds_algebra a) { return a.to_pairs; }

DS_ALWAYS_INLINE ds_vector ds_numbers_of(ds_algebra a, ds_lanes x) {
  return ds_is_pair(a) ? a.from_pairs(x) : x.value;
}

DS_ALWAYS_INLINE ds_lanes ds_init_of(ds_algebra a, const ds_vector_block *block) {
  return (ds_lanes){ds_is_pair(a) ? ds_spread(sizeof(double), &block->init_scale)
                                  : a.identity.slope,
                    ds_spread(ds_lane_size(a), &block->init)};
}

DS_ALWAYS_INLINE ds_lanes ds_select_lanes(ds_vector mask, ds_lanes yes, ds_lanes no) {
  return (ds_lanes){ds_select(mask, yes.slope, no.slope), ds_select(mask, yes.value, no.value)};
}

// ---- Memory. `count` is of the lanes that are there. ----

DS_ALWAYS_INLINE ds_vector ds_load(ds_algebra a, distscan_dtype type, const void *array, size_t at,
                                   size_t count) {
  const size_t size = ds_size_of(type);
  const char *from = (const char *)array + at * size;
  ds_vector x;
  if (count < ds_lane_count(a))
    x = ds_load_some(from, count * size);
  else if (size < ds_lane_size(a) && type == DISTSCAN_FLOAT32)
    return ds_load_floats_as_doubles(from);
  else if (size < ds_lane_size(a))
    x = ds_load_half(from);
  else
    memcpy(&x, from, sizeof x);
  return size < ds_lane_size(a) ? ds_widen(x, type) : x;
}

DS_ALWAYS_INLINE void ds_store_whole(void *to, ds_vector x) { memcpy(to, &x, sizeof x); }

DS_ALWAYS_INLINE void ds_store(ds_algebra a, void *array, size_t at, size_t count, ds_vector x,
                               bool streams) {
  const size_t size = ds_size_of(a.out);
  char *to = (char *)array + at * size;
  if (size < ds_lane_size(a)) x = ds_narrow_doubles(x);
  if (count < ds_lane_count(a))
    ds_store_some(to, x, count * size);
  else if (streams)
    ds_stream(to, x, count * size);
  else if (size < ds_lane_size(a))
    ds_store_half(to, x);
  else
    ds_store_whole(to, x);
}

DS_ALWAYS_INLINE bool ds_can_stream(const ds_vector_block *block) {
  return DS_CAN_STREAM && block->streams && (uintptr_t)block->out % 16 == 0;
}

// The hardware alone leaves a scan well short of memcpy. To ask past the end of an array is
// harmless, but C forbids forming such a pointer.
DS_ALWAYS_INLINE void ds_prefetch(const ds_vector_block *block, size_t at) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch((const void *)(block->prefetch + at * block->prefetch_size), 0, 2);
}

DS_ALWAYS_INLINE ds_lanes ds_load_terms(ds_algebra a, const ds_vector_block *block, size_t at,
                                        size_t count) {
  ds_lanes x = {a.identity.slope, ds_load(a, a.in, block->in, at, count)};
  if (ds_is_pair(a)) return a.to_pairs(x.value);
  if (ds_recurs(a))
    x.slope = block->coeffs ? ds_load(a, a.lane, block->coeffs, at, count)
                            : ds_spread(ds_lane_size(a), &block->constant_coeff);
  return x;
}

// Has a bit set in each lane whose step overflows.
DS_ALWAYS_INLINE ds_vector ds_overflows(ds_algebra a, const ds_vector_block *block, ds_vector term,
                                        ds_vector after) {
  const ds_vector before =
      ds_lane_size(a) == 4 ? after - term : (ds_vector)((ds_longs)after - (ds_longs)term);
  const ds_vector top_bit = ds_lane_size(a) == 4
                                ? ds_spread(4, &(uint32_t){(uint32_t)block->top_bit})
                                : ds_spread(8, &block->top_bit);
  return top_bit &
         (block->check == DS_CHECK_SIGNED ? DS_SIGNED_OVERFLOW_BITS(before, term, after)
                                          : DS_UNSIGNED_OVERFLOW_BITS(before, term, after));
}

// ---- Carries ----

DS_ALWAYS_INLINE bool ds_is_scaled(ds_algebra a) {
  return a.lane == DISTSCAN_FLOAT64 && a.traits & (DS_MULTIPLIES | DS_RECURS) && !ds_is_pair(a);
}

DS_ALWAYS_INLINE bool ds_is_scaled_product(ds_algebra a) {
  return ds_is_scaled(a) && !ds_recurs(a);
}

// Such a block will fail, and its way through the subnormals would be slow.
DS_ALWAYS_INLINE bool ds_starts_wild(ds_algebra a, const ds_vector_block *block) {
  return ds_is_scaled_product(a) && ds_any(ds_is_wild_factor(ds_load(a, a.in, block->in, 0, 1)));
}

// A product of pairs has its twos in `slope`.
DS_ALWAYS_INLINE bool ds_is_split(ds_algebra a) {
  return ds_is_pair(a) && a.traits & DS_MULTIPLIES;
}

// What a running total needs after each vector.
DS_ALWAYS_INLINE ds_lanes ds_tidy(ds_algebra a, ds_lanes x) {
  if (!ds_is_split(a)) return x;
  ds_exponents twos = (ds_exponents)x.slope;
  const ds_vector mantissas = ds_split(x.value, &twos);
  return (ds_lanes){(ds_vector)twos, mantissas};
}

// From what the carries keep as their scales.
DS_ALWAYS_INLINE ds_vector ds_second_of_pairs(ds_algebra a, ds_vector scales) {
  return ds_is_split(a) ? (ds_vector)ds_twos_of_scales((ds_doubles)scales) : scales;
}

// From `column` on, a whole vector's.
DS_ALWAYS_INLINE void ds_save_carries(ds_algebra a, ds_lane_carries *carries, size_t column,
                                      ds_lanes running, ds_doubles scales) {
  const size_t offset = column * ds_lane_size(a);
  if (ds_is_pair(a)) scales = (ds_doubles)running.slope;
  if (ds_is_split(a))
    running.value = ds_split_to_scaled(running.value, (ds_exponents)running.slope, &scales);
  ds_store_whole((char *)carries->values + offset, running.value);
  if (ds_recurs(a)) ds_store_whole((char *)carries->slopes + offset, running.slope);
  if (ds_is_scaled(a) || ds_is_pair(a))
    ds_store_whole((char *)carries->scales + offset, (ds_vector)scales);
}

// A decaying float32 slope could stay subnormal for good, which is slow.
DS_ALWAYS_INLINE ds_vector ds_keep_slopes_normal(ds_algebra a, ds_vector slopes,
                                                 ds_doubles *scales) {
  if (ds_is_scaled(a)) return ds_rescale_lanes(slopes, scales);
  return a.lane == DISTSCAN_FLOAT32 ? slopes & (ds_vector)((slopes & 0x7F800000) != 0) : slopes;
}

#endif
