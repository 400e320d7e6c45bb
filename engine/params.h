// A plan's arguments as the parameters of its kernels.
#ifndef DS_ENGINE_PARAMS_H
#define DS_ENGINE_PARAMS_H

#include "engine/plan.h"

// `seed` and `end` are of the plan's carries.
ds_params ds_plan_params(const distscan_plan *plan, const void *seed, void *end);
// The same for a reduce, which writes nothing but `end`.
ds_params ds_plan_reduce_params(const distscan_plan *plan, const void *seed, void *end);

// With starts, narrows those to the shard's part of one segment. Gives false if it has none.
bool ds_narrow_to_segment(const distscan_plan *plan, uint64_t segment, ds_params *params);

// Moves the arrays on by so many elements.
void ds_skip_elements(const distscan_plan *plan, uint64_t skipped, ds_params *params);

// A batch is cut into even bands: of outers or, if it has only one, of columns.
uint64_t ds_most_bands(const ds_arguments *arguments);
ds_band ds_band_at(const ds_arguments *arguments, uint64_t number, uint64_t bands);

#endif
