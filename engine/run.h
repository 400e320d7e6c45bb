// The steps of a run. These go between ds_enter and ds_leave, and keep any
// failure in the plan.
#ifndef DS_ENGINE_RUN_H
#define DS_ENGINE_RUN_H

#include "engine/plan.h"

// Collective.
void ds_start(distscan_plan *plan);

// Both are local. The first brings the outputs in host memory back there.
void ds_download(distscan_plan *plan);
void ds_apply_offset(distscan_plan *plan);

#endif
