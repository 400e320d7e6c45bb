// Which exchange and strategy a run takes. Each choice follows from what all ranks know alike.
#ifndef DS_ENGINE_CHOICE_H
#define DS_ENGINE_CHOICE_H

#include "engine/plan.h"

// All are local.
void ds_choose_exchange(distscan_plan *plan);

// Before the agreement. Fails if the plan must be pipelined, and cannot be.
distscan_status ds_consider_pipeline(distscan_plan *plan);
// After it.
void ds_choose_pipeline(distscan_plan *plan);

#endif
