// From a caller's options to the way that a plan's worker scans.
#ifndef DS_ENGINE_METHOD_H
#define DS_ENGINE_METHOD_H

#include "engine/plan.h"

// Local. Sets the plan's method and line. `options` still has a default strategy as zero.
distscan_status ds_choose_method(distscan_plan *plan, const distscan_options *options);

// For a closed form, once the shard is placed: fails unless every term of the array fits its type.
distscan_status ds_check_terms(const distscan_plan *plan, distscan_dtype dtype);

#endif
