// Scans down columns, with one in each lane. Each takes the steps of a serial loop.
#ifndef DS_KERNELS_CPU_SIMD_ACROSS_H
#define DS_KERNELS_CPU_SIMD_ACROSS_H

#include "kernels/cpu/simd/narrow.h"

typedef struct ds_column_state {
  ds_lanes running;
  ds_doubles scales;
} ds_column_state;

DS_ALWAYS_INLINE ds_column_state ds_load_state(ds_algebra a, const ds_lane_carries *carries,
                                               size_t column) {
  const size_t count = ds_lane_count(a);
  ds_column_state s = {{a.identity.slope, ds_load(a, a.lane, carries->values, column, count)}, {0}};
  if (ds_recurs(a)) s.running.slope = ds_load(a, a.lane, carries->slopes, column, count);
  if (ds_is_scaled(a)) s.scales = (ds_doubles)ds_load(a, a.lane, carries->scales, column, count);
  if (ds_is_pair(a))
    s.running.slope = ds_second_of_pairs(a, ds_load(a, a.lane, carries->scales, column, count));
  return s;
}

// One row of `count` columns. Gives its faults.
DS_ALWAYS_INLINE ds_vector ds_step_down(ds_algebra a, const ds_vector_block *block, size_t at,
                                        size_t count, ds_column_state *s) {
  const size_t size = ds_lane_size(a);
  ds_prefetch(block, at);
  const ds_lanes terms = ds_load_terms(a, block, at, count);
  ds_vector heads = {0}, faults = {0};
  if (block->heads) {
    heads = ds_load_flags(block->heads + at, size);
    s->running = ds_select_lanes(heads, ds_init_of(a, block), s->running);
    s->scales = (ds_doubles)((ds_vector)s->scales & ~heads);
  }
  const ds_lanes before = s->running, after = a.join(before, terms);
  ds_vector shown = block->exclusive ? before.value : after.value;
  s->running.value = after.value;
  if (ds_is_pair(a)) s->running = ds_tidy(a, after);
  if (ds_is_scaled_product(a)) {
    faults = ds_is_wild_factor(terms.value);
    if (block->out && ds_any((ds_vector)s->scales))
      shown = ds_unscale_lanes(shown, ds_unscaling_for(s->scales));
    s->running.value = ds_rescale_lanes(after.value, &s->scales);
  }
  if (ds_recurs(a) && ds_is_scaled(a)) faults = ds_is_wild_term(after.value);
  if (!block->out) {
    if (ds_recurs(a) && ds_is_scaled(a)) faults |= ds_is_wild_factor(terms.slope);
    if (ds_recurs(a)) s->running.slope = ds_keep_slopes_normal(a, after.slope, &s->scales);
    return faults;
  }
  if (ds_is_pair(a))
    shown = a.from_pairs((ds_lanes){block->exclusive ? before.slope : after.slope, shown});
  if (DS_HAS(a.traits, DS_ADDS | DS_INTEGERS) && block->check)
    faults = ds_overflows(a, block, terms.value, after.value);
  if (block->exclusive) shown = ds_select(heads, ds_spread(size, &block->shown_init), shown);
  ds_store(a, block->out, at, count, shown, block->streams);
  return faults;
}

DS_ALWAYS_INLINE bool ds_scan_across(ds_algebra a, const ds_vector_block *given) {
  if (ds_starts_wild(a, given)) return false;
  if (ds_is_narrow(a, given)) return ds_scan_narrow(a, given);
  ds_vector_block block = *given; // stores cannot alias a copy
  const size_t lanes = ds_lane_count(a), width = block.width, whole = width - width % lanes;
  block.streams = ds_can_stream(&block) && whole == width;
  ds_vector faults = {0}, ragged_faults = {0};
  // The last few columns stay in registers, which is all there is to a narrow array.
  ds_column_state ragged = ds_load_state(a, block.before, whole);
  const ds_lane_carries *from = block.before;
  for (size_t row = 0; row < block.rows; row++, from = block.after) {
    const size_t start = (block.reverse ? block.rows - 1 - row : row) * width;
    for (size_t column = 0; column < whole; column += lanes) {
      ds_column_state s = ds_load_state(a, from, column);
      faults |= ds_step_down(a, &block, start + column, lanes, &s);
      ds_save_carries(a, block.after, column, s.running, s.scales);
    }
    if (whole < width)
      ragged_faults |= ds_step_down(a, &block, start + whole, width % lanes, &ragged);
  }
  ds_save_carries(a, block.after, whole, ragged.running, ragged.scales);
  // The lanes past the last column hold anything.
  const ds_vector last_faults = ragged_faults;
  return !ds_any(faults | ds_load_some(&last_faults, width % lanes * ds_lane_size(a)));
}

#endif
