// From each rank's totals to its seeds and ends, and to the finals: the totals are gathered into a
// table, by NCCL or on the host, and the device folds that. A tree joins them on the way.
#ifndef DS_ENGINE_EXCHANGE_H
#define DS_ENGINE_EXCHANGE_H

#include "engine/plan.h"

// Local.
distscan_status ds_reserve_exchange(distscan_plan *plan);

// Whether the caller's totals are in host memory, and need not go by way of the GPU.
bool ds_sends_totals_as_given(const distscan_plan *plan);

// Collective. A rank whose plan has already failed calls it too, so that no other is left waiting.
void ds_exchange(distscan_plan *plan);

#endif
