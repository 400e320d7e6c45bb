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

// The rows of output in each scan.
DS_INLINE uint64_t ds_rows_of(const ds_params *params) {
  return params->count + params->batch.extra_row;
}

// The rows from `row` to the next that begins a period.
DS_INLINE uint64_t ds_rows_to_period(const ds_params *params, uint64_t row) {
  const uint64_t period = params->batch.period;
  if (!period) return UINT64_MAX;
  const uint64_t past = (row + params->batch.phase) % period;
  return past ? period - past : 0;
}

DS_INLINE const ds_carry *ds_seed_of(const ds_params *params, uint64_t scan) {
  return params->seed + (params->batch.own_seeds ? scan : 0);
}

// Whether an exclusive scan ever shows what it comes to at the end of the shard.
DS_INLINE bool ds_shows_end(const ds_params *params, uint64_t scan) {
  return params->batch.continues && !ds_seed_of(params, scan)->head_follows;
}

// Gives a scan's end the keys of its first and last elements.
DS_INLINE void ds_set_end_keys(const ds_params *params, uint64_t outer, uint64_t column,
                               ds_carry *end) {
  if (!params->keys.values) return;
  const uint64_t inner = params->batch.inner, lowest = outer * params->count * inner + column;
  const uint64_t below = ds_key_at(&params->keys, lowest);
  const uint64_t above =
      params->keys.by_key ? ds_key_at(&params->keys, lowest + (params->count - 1) * inner) : 0;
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

DS_INLINE ds_carry ds_stitch(const ds_carry *left, const ds_carry *right, ds_carry joined) {
  joined.restarts = left->restarts || right->restarts || ds_head_between(left, right);
  joined.opening = (left->filled ? left : right)->opening;
  joined.closing = (right->filled ? right : left)->closing;
  return joined;
}

// What follows the stretch that a fold seeds, as far as its keys go.
DS_INLINE ds_carry ds_next_stretch(const ds_fold *fold, uint64_t scan) {
  const ds_carry *totals = (const ds_carry *)fold->totals + scan;
  for (int place = fold->place + 1; place < fold->stretches; place++)
    if (totals[place * fold->step].filled) return totals[place * fold->step];
  ds_carry row;
  memset(&row, 0, sizeof row);
  row.filled = fold->next_keys.values != NULL;
  if (row.filled && (fold->next_keys.by_key || !fold->reverse))
    row.opening = ds_key_at(&fold->next_keys, scan);
  return row;
}

// Makes the joined totals before that stretch its seed, which is empty if a segment begins there.
DS_INLINE void ds_make_seed(const ds_fold *fold, uint64_t scan, ds_carry *before) {
  const ds_carry *own = (const ds_carry *)fold->totals + fold->place * fold->step + scan;
  const ds_carry next = ds_next_stretch(fold, scan);
  before->filled &= !ds_head_between(before, own);
  before->head_follows = ds_head_between(own, &next);
}

#endif
