// Where segments begin, and how the carries of shards join across them. Compiles as C and as CUDA.
//
// An element is the head of a segment if its opening key differs from the closing key of the one
// before it in the order of the scan. An element's key is both of those. Head flags serve as keys
// too: a flag is the key on its element's lower side, and the other side's is 0.
#ifndef DS_KERNELS_OPERATORS_SEGMENTS_H
#define DS_KERNELS_OPERATORS_SEGMENTS_H

#include <string.h>

#include "base/inline.h"
#include "kernels/params.h"

DS_INLINE uint64_t ds_key_at(const ds_keys *keys, uint64_t index) {
  switch (keys->size) {
  case 1: return ((const uint8_t *)keys->values)[index];
  case 2: return ((const uint16_t *)keys->values)[index];
  case 4: return ((const uint32_t *)keys->values)[index];
  default: return ((const uint64_t *)keys->values)[index];
  }
}

// The row is counted as it lies in memory.
DS_INLINE uint64_t ds_key_of(const ds_params *params, uint64_t outer, uint64_t row,
                             uint64_t column) {
  ds_keys keys = params->keys;
  if (!params->key_view.is_strided)
    return ds_key_at(&keys, (outer * params->count + row) * params->batch.inner + column);
  keys.values =
      (const char *)keys.values + ds_offset_in_view(&params->key_view, outer, row, column);
  return ds_key_at(&keys, 0);
}

// The rows of output in each scan.
DS_INLINE uint64_t ds_rows_of(const ds_params *params) {
  return params->count + params->batch.extra_row;
}

DS_INLINE uint64_t ds_scans_of(const ds_params *params) {
  return params->batch.outer * params->batch.inner * (params->groups ? params->group_count : 1);
}

// The rows from `row` to the next that begins a period.
DS_INLINE uint64_t ds_rows_to_period(const ds_params *params, uint64_t row) {
  const uint64_t period = params->batch.period;
  if (!period) return UINT64_MAX;
  const uint64_t past = (row + params->batch.phase) % period;
  return past ? period - past : 0;
}

// Here and below, `bytes` are those of a carry.
DS_INLINE const ds_carry *ds_seed_in(const ds_params *params, uint64_t scan, size_t bytes) {
  return ds_carry_in(params->seed, params->batch.own_seeds ? (int64_t)scan : 0, bytes);
}

DS_INLINE const ds_carry *ds_seed_of(const ds_params *params, uint64_t scan) {
  return ds_seed_in(params, scan, sizeof(ds_carry));
}

// Whether an exclusive scan ever shows what it comes to at the end of the shard.
DS_INLINE bool ds_shows_end(const ds_params *params, uint64_t scan) {
  return params->batch.continues && !ds_seed_of(params, scan)->head_follows;
}

// Gives a scan's end the keys of its first and last elements.
DS_INLINE void ds_set_end_keys(const ds_params *params, uint64_t outer, uint64_t column,
                               ds_carry *end) {
  if (!params->keys.values) return;
  const uint64_t below = ds_key_of(params, outer, 0, column);
  const uint64_t above =
      params->keys.by_key ? ds_key_of(params, outer, params->count - 1, column) : 0;
  end->opening = params->reverse ? above : below;
  end->closing = params->reverse ? below : above;
}

// ---- Joining two shards' totals is ds_stitch(left, right, join(ds_lacking(...), right)) ----

DS_INLINE bool ds_head_between(const ds_carry *left, const ds_carry *right) {
  return left->filled && right->filled && left->closing != right->opening;
}

// What the last segment of `right` has yet to take in.
DS_INLINE ds_carry ds_lacking(const ds_carry *init, const ds_carry *left, const ds_carry *right) {
  ds_carry lacking = ds_head_between(left, right) ? *init : *left;
  lacking.filled &= !right->restarts;
  return lacking;
}

// The same, where it lies; NULL for nothing.
DS_INLINE const ds_carry *ds_find_lacking(const ds_carry *init, const ds_carry *left,
                                          const ds_carry *right) {
  const ds_carry *lacking = ds_head_between(left, right) ? init : left;
  return lacking->filled && !right->restarts ? lacking : NULL;
}

DS_INLINE ds_carry ds_stitch(const ds_carry *left, const ds_carry *right, ds_carry joined) {
  joined.restarts = left->restarts || right->restarts || ds_head_between(left, right);
  joined.opening = (left->filled ? left : right)->opening;
  joined.closing = (right->filled ? right : left)->closing;
  return joined;
}

// What follows the stretch that a fold seeds, as far as its keys go.
DS_INLINE ds_carry ds_next_stretch(const ds_fold *fold, uint64_t scan, size_t bytes) {
  for (int place = fold->place + 1; place < fold->stretches; place++) {
    const ds_carry *total = ds_carry_in(fold->totals, place * fold->step + (int64_t)scan, bytes);
    if (total->filled) return *total;
  }
  ds_carry row;
  memset(&row, 0, sizeof row);
  row.filled = fold->next_keys.values != NULL;
  if (row.filled && (fold->next_keys.by_key || !fold->reverse))
    row.opening = ds_key_at(&fold->next_keys, scan);
  return row;
}

// Makes the joined totals before that stretch its seed, which is empty if a segment begins there.
DS_INLINE void ds_make_seed(const ds_fold *fold, uint64_t scan, size_t bytes, ds_carry *before) {
  const ds_carry *own = ds_carry_in(fold->totals, fold->place * fold->step + (int64_t)scan, bytes);
  const ds_carry next = ds_next_stretch(fold, scan, bytes);
  before->filled &= !ds_head_between(before, own);
  before->head_follows = ds_head_between(own, &next);
}

#endif
