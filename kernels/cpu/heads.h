// Where segments begin in a chunk, by keys, flags or a period. What a seed begins is not among
// them.
#ifndef DS_KERNELS_CPU_HEADS_H
#define DS_KERNELS_CPU_HEADS_H

#include "kernels/cpu/driver.h"

static inline bool ds_may_have_heads(const ds_params *params) {
  return !params->groups && (params->keys.values || params->batch.period);
}

// Of `rows` rows from `first` on. Fills in `heads`, [rows][width] in memory's order, and gives it;
// or NULL if there are none.
const bool *ds_find_heads(const ds_chunk *chunk, uint64_t first, size_t rows, bool *heads);

// For a reduce: a row at or before the last head, which is `first_needed` at the least.
uint64_t ds_find_last_head(const ds_worker *worker, const ds_params *params);

#endif
