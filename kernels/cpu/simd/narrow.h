// Scans down fewer columns than a vector has lanes, with several rows in each vector. That regroups
// the terms, so it is for operators that do not round.
#ifndef DS_KERNELS_CPU_SIMD_NARROW_H
#define DS_KERNELS_CPU_SIMD_NARROW_H

#include "kernels/cpu/simd/algebra.h"

DS_ALWAYS_INLINE bool ds_is_narrow(ds_algebra a, const ds_vector_block *block) {
  return !(a.traits & (DS_ROUNDS | DS_RECURS)) && block->width < ds_lane_count(a) &&
         block->rows % DS_LINE_STEP == 0 && !block->heads;
}

DS_ALWAYS_INLINE ds_vector ds_join_values(ds_algebra a, ds_vector left, ds_vector right) {
  return a.join((ds_lanes){left, left}, (ds_lanes){right, right}).value;
}

// Each word gets the one that lies `distance` before it; the first few get those of `first`.
DS_ALWAYS_INLINE ds_vector ds_shift_words(ds_vector first, ds_vector x, uint32_t distance) {
  const ds_vector places = ds_word_places();
  return ds_select((ds_vector)(places < distance), first, ds_permute(x, places - distance));
}

DS_ALWAYS_INLINE bool ds_scan_narrow(ds_algebra a, const ds_vector_block *given) {
  ds_vector_block block = *given; // stores cannot alias a copy
  block.streams = ds_can_stream(&block);
  const size_t size = ds_lane_size(a), count = ds_lane_count(a), items = block.rows * block.width;
  const uint32_t words = DS_VECTOR_BYTES / 4, row_words = (uint32_t)(block.width * size / 4);
  const ds_vector in_row = ds_word_places() % row_words;
  // In reverse the vectors are mirrored, and so are the columns.
  const ds_vector columns =
      block.reverse ? (row_words - 1 - in_row) ^ (uint32_t)(size / 4 - 1) : in_row;
  // Each lane has the carry of its own column.
  ds_vector running = ds_permute(ds_load(a, a.lane, block.before->values, 0, count), columns);
  ds_vector faults = {0};
  for (size_t done = 0; done < items; done += count) {
    const size_t at = block.reverse ? items - count - done : done;
    ds_prefetch(&block, at);
    ds_vector terms = ds_load(a, a.in, block.in, at, count);
    if (block.reverse) terms = ds_mirror(size, terms);
    ds_vector own = terms;
    for (uint32_t distance = row_words; distance < words; distance *= 2)
      own = ds_join_values(a, ds_shift_words(a.identity.value, own, distance), own);
    const ds_vector after = ds_join_values(a, running, own);
    const ds_vector shown = block.exclusive ? ds_shift_words(running, after, row_words) : after;
    running = ds_permute(after, words - row_words + in_row);
    if (!block.out) continue;
    if (a.traits & DS_ADDS && block.check) faults |= ds_overflows(a, &block, terms, after);
    ds_store(a, block.out, at, count, block.reverse ? ds_mirror(size, shown) : shown,
             block.streams);
  }
  ds_store_whole(block.after->values, ds_permute(running, columns));
  return !ds_any(faults);
}

#endif
