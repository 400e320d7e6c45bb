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

#endif
