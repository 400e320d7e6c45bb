// The totals that a caller already knows, in place of a reduce.
#ifndef DS_ENGINE_SHARD_TOTALS_H
#define DS_ENGINE_SHARD_TOTALS_H

#include "engine/plan.h"

// Local. Compares them with what a reduce has just found, and waits to.
distscan_status ds_check_shard_totals(distscan_plan *plan);

#endif
