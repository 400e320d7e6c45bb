// The carry that a caller holds between runs: a header, and a carry for each scan. docs/library.md
// has the format.
#ifndef DS_ENGINE_STORED_CARRY_H
#define DS_ENGINE_STORED_CARRY_H

#include "engine/plan.h"

// Local. Checks the arguments' carries, and notes what goes before the run.
distscan_status ds_check_stored_carry(distscan_plan *plan);

// Those of `carry_in`, which need not be aligned.
const void *ds_stored_openings(const distscan_plan *plan);

// Local. These are for a plan that has a `carry_out`. The second enqueues a copy.
distscan_status ds_reserve_stored_carry(distscan_plan *plan);
distscan_status ds_fetch_stored_carry(const distscan_plan *plan);

// Collective, once that is done and no rank has failed: until then `carry_out` stays as it was.
distscan_status ds_write_stored_carry(const distscan_plan *plan);

#endif
