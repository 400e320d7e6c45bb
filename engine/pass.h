// One pass of a kernel over the shard, and the phases that time it. Each function is local, and
// keeps its failure in the plan.
#ifndef DS_ENGINE_PASS_H
#define DS_ENGINE_PASS_H

#include "engine/plan.h"

typedef distscan_status ds_pass(const ds_worker *worker, const ds_params *params);

void ds_begin_phase(distscan_plan *plan, ds_phase phase);
void ds_end_phase(distscan_plan *plan, ds_phase phase);

// Serves an empty shard too, and each segment of one that has starts.
void ds_run_pass(distscan_plan *plan, ds_pass *pass, ds_params params);
// The same, as a phase of its own if it has anything to do.
void ds_run_phase(distscan_plan *plan, ds_phase phase, ds_pass *pass, ds_params params);

#endif
