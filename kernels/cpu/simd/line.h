// One scan along consecutive elements. Each vector is scanned in its register, by Sklansky's
// network: unlike Hillis and Steele's, it never lets a sum of positive floats fall. Most float32
// sums go to float_sum.h instead, which may.
#ifndef DS_KERNELS_CPU_SIMD_LINE_H
#define DS_KERNELS_CPU_SIMD_LINE_H

#include "kernels/cpu/simd/float_sum.h"
#include "kernels/cpu/simd/serial.h"

// `cut` starts as the heads, and ends as the lanes that have one at or before them.
DS_ALWAYS_INLINE ds_lanes ds_scan_step(ds_algebra a, size_t half, ds_lanes x, ds_vector *cut) {
  const size_t size = ds_lane_size(a);
  if (half < size || half >= DS_VECTOR_BYTES) return x;
  ds_lanes left = {ds_spread_left(size, half, x.slope, a.identity.slope),
                   ds_spread_left(size, half, x.value, a.identity.value)};
  if (cut) {
    left = ds_select_lanes(*cut, a.identity, left);
    *cut |= ds_spread_left(size, half, *cut, (ds_vector){0});
  }
  return a.join(left, x);
}

DS_ALWAYS_INLINE ds_lanes ds_scan_lanes(ds_algebra a, ds_lanes x, ds_vector *cut) {
  x = ds_scan_step(a, 8, ds_scan_step(a, 4, x, cut), cut);
  return ds_scan_step(a, 32, ds_scan_step(a, 16, x, cut), cut);
}

DS_ALWAYS_INLINE ds_lanes ds_last_of(ds_algebra a, ds_lanes x) {
  return (ds_lanes){ds_spread_last(ds_lane_size(a), x.slope),
                    ds_spread_last(ds_lane_size(a), x.value)};
}

// All that precedes the next vector, in every lane.
typedef struct ds_line_state {
  ds_lanes running, offset; // the latter is a float sum's carry, which stays apart
  ds_doubles scales;
  ds_unscaling unscaling;
  ds_vector shown; // its last lane is the latest inclusive result
  ds_vector faults;
} ds_line_state;

// Gives the products at their true size. Those after a head have no scale.
DS_ALWAYS_INLINE ds_vector ds_follow_product(ds_line_state *s, ds_vector products, ds_vector cut) {
  const ds_vector shown = ds_select(cut, products, ds_unscale_lanes(products, s->unscaling));
  const ds_doubles before = s->scales;
  s->scales = (ds_doubles)((ds_vector)before & ~ds_spread_last(sizeof(double), cut));
  s->running.value = ds_rescale_lanes(s->running.value, &s->scales);
  if (!DS_LIKELY(s->scales[0] == before[0])) s->unscaling = ds_unscaling_for(s->scales);
  return shown;
}

// A vector on its way through the loop.
typedef struct ds_line_vector {
  ds_lanes terms, own; // the latter scanned, with nothing before the vector
  ds_vector heads, cut;
} ds_line_vector;

DS_ALWAYS_INLINE ds_line_vector ds_fetch_vector(ds_algebra a, const ds_vector_block *block,
                                                size_t at) {
  const size_t size = ds_lane_size(a);
  ds_prefetch(block, at);
  ds_line_vector v = {.terms = ds_load_terms(a, block, at, ds_lane_count(a))};
  if (block->heads) v.heads = ds_load_flags(block->heads + at, size);
  if (block->reverse) {
    v.terms = (ds_lanes){ds_mirror(size, v.terms.slope), ds_mirror(size, v.terms.value)};
    v.heads = ds_mirror(size, v.heads);
  }
  return v;
}

DS_ALWAYS_INLINE ds_line_vector ds_scan_vector(ds_algebra a, const ds_vector_block *block,
                                               ds_line_vector v) {
  v.own = v.terms, v.cut = v.heads;
  if (!block->heads || (block->has_few_heads && !ds_any(v.heads))) {
    v.own = ds_scan_lanes(a, v.own, NULL);
    return v;
  }
  const ds_lanes begun = a.join(ds_init_of(a, block), v.terms);
  v.own.value = ds_select(v.heads, begun.value, v.terms.value);
  if (ds_is_pair(a)) v.own.slope = ds_select(v.heads, begun.slope, v.terms.slope);
  v.own = ds_scan_lanes(a, v.own, &v.cut);
  return v;
}

DS_ALWAYS_INLINE void ds_finish_vector(ds_algebra a, const ds_vector_block *block, size_t at,
                                       ds_line_vector v, ds_line_state *s) {
  const size_t size = ds_lane_size(a), count = ds_lane_count(a);
  const bool has_heads = block->heads, is_apart = DS_HAS(a.traits, DS_ADDS | DS_ROUNDS);
  const ds_lanes terms = v.terms, own = v.own;
  const ds_vector heads = has_heads ? v.heads : (ds_vector){0}, cut = has_heads ? v.cut : heads;
  if (ds_is_scaled(a)) s->faults |= ds_is_wild_factor(ds_recurs(a) ? terms.slope : terms.value);
  if (ds_is_scaled(a) && ds_recurs(a))
    s->faults |= ds_is_wild_term(terms.value) | ds_is_wild_term(s->running.value);

  ds_lanes before = s->running;
  if (has_heads) before = ds_select_lanes(cut, a.identity, before);
  const ds_lanes after = a.join(before, own);

  // The same bits either way, but without heads the next vector need not wait for a shuffle.
  const ds_lanes end = has_heads || ds_is_pair(a) ? ds_last_of(a, ds_tidy(a, after))
                                                  : a.join(before, ds_last_of(a, own));
  s->running.value = end.value;
  if (ds_is_pair(a)) s->running.slope = end.slope;
  if (ds_recurs(a) && !block->out)
    s->running.slope = ds_keep_slopes_normal(a, end.slope, &s->scales);
  ds_vector shown = is_apart && !has_heads ? a.join(s->offset, after).value : after.value;
  if (ds_is_scaled_product(a)) shown = ds_follow_product(s, shown, cut);
  if (!block->out) return;
  if (ds_is_pair(a)) shown = a.from_pairs(after);

  if (DS_HAS(a.traits, DS_ADDS | DS_INTEGERS) && block->check)
    s->faults |= ds_overflows(a, block, terms.value, shown);
  if (block->exclusive) {
    const ds_vector earlier = ds_shift_in(size, s->shown, shown);
    s->shown = shown;
    shown = ds_select(heads, ds_spread(size, &block->shown_init), earlier);
  }
  ds_store(a, block->out, at, count, block->reverse ? ds_mirror(size, shown) : shown,
           block->streams);
}

// Three vectors are under way at once. One alone has so long a chain of steps that a processor runs
// out of room for those that wait. Loads run ahead of stores, so it works in place.
DS_ALWAYS_INLINE void ds_scan_vectors(ds_algebra a, const ds_vector_block *block,
                                      ds_line_state *s) {
  const size_t count = ds_lane_count(a), step = block->reverse ? -count : count;
  size_t at = block->reverse ? block->rows - count : 0, left = block->rows / count;
  ds_line_vector scanned = ds_scan_vector(a, block, ds_fetch_vector(a, block, at));
  ds_line_vector fetched = ds_fetch_vector(a, block, left > 1 ? at + step : at);
#pragma GCC unroll 2
  for (; left > 0; left--, at += step) {
    const ds_line_vector ready = scanned;
    scanned = ds_scan_vector(a, block, fetched);
    if (DS_LIKELY(left > 2)) fetched = ds_fetch_vector(a, block, at + 2 * step);
    ds_finish_vector(a, block, at, ready, s);
  }
}

// Where the order of the terms does not matter, each lane totals its own.
DS_ALWAYS_INLINE ds_lanes ds_total_lanes(ds_algebra a, const ds_vector_block *block) {
  ds_lanes totals = a.identity;
  for (size_t at = 0; at < block->rows; at += ds_lane_count(a)) {
    ds_prefetch(block, at);
    totals = ds_tidy(a, a.join(totals, ds_load_terms(a, block, at, ds_lane_count(a))));
  }
  return ds_last_of(a, ds_scan_lanes(a, totals, NULL));
}

DS_ALWAYS_INLINE bool ds_scan_line(ds_algebra a, const ds_vector_block *given) {
  ds_vector_block block = *given; // stores cannot alias a copy
  const size_t size = ds_lane_size(a);
  const bool is_apart = DS_HAS(a.traits, DS_ADDS | DS_ROUNDS) && !block.heads;
  block.streams = ds_can_stream(&block);
  if (ds_is_float_sum(a, &block)) return ds_sum_floats(a, &block), true;
  if (ds_starts_wild(a, &block)) return false;
  if (ds_is_serial(a, &block)) return ds_scan_serially(a, &block), true;
  ds_line_state s = {.running = {a.identity.slope, ds_spread(size, block.before->values)}};
  if (ds_recurs(a)) s.running.slope = ds_spread(size, block.before->slopes);
  if (ds_is_scaled(a)) s.scales = (ds_doubles)ds_spread(size, block.before->scales);
  if (ds_is_pair(a)) s.running.slope = ds_second_of_pairs(a, ds_spread(size, block.before->scales));
  s.unscaling = ds_unscaling_for(s.scales);
  s.shown = ds_is_scaled_product(a) ? ds_unscale_lanes(s.running.value, s.unscaling)
                                    : ds_numbers_of(a, s.running);
  if (is_apart) s.offset = s.running, s.running = a.identity;

  // Each copy of the loop is compiled for what its condition tells.
  // NOLINTBEGIN(bugprone-branch-clone)
  const bool is_plain = block.out && !block.reverse && !block.exclusive && !block.check;
  if (block.heads && is_plain && a.traits & DS_INTEGERS && ds_lane_count(a) <= 4)
    ds_scan_vectors(a, &block, &s);
  else if (block.heads)
    ds_scan_vectors(a, &block, &s);
  else if (!block.out && (DS_HAS(a.traits, DS_INTEGERS | DS_COMMUTES) || ds_is_pair(a)))
    s.running = a.join(s.running, ds_total_lanes(a, &block));
  else if (!block.out && a.traits & (DS_ADDS | DS_RECURS))
    ds_scan_vectors(a, &block, &s);
  else if (is_plain && a.traits & (DS_ADDS | DS_INTEGERS | DS_RECURS))
    ds_scan_vectors(a, &block, &s);
  else
    ds_scan_vectors(a, &block, &s);
  // NOLINTEND(bugprone-branch-clone)

  if (is_apart) s.running = a.join(s.offset, s.running);
  ds_save_carries(a, block.after, 0, s.running, s.scales);
  return !ds_any(s.faults);
}

#endif
