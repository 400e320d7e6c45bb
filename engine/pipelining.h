// A batch in one pass over many ranks. Its lines are cut into bands. A rank scans each from the
// ends that the rank before hands it, while that one goes on with the next band.
#ifndef DS_ENGINE_PIPELINING_H
#define DS_ENGINE_PIPELINING_H

#include "engine/plan.h"

// Collective. A rank whose plan has already failed calls it too, so that no other is left waiting.
void ds_run_pipeline(distscan_plan *plan);

#endif
