// A block-cyclic array on any exchange but the peers'. A *cycle* is a block from each rank. A
// shard's blocks are reduced as a batch, the hosts find a seed for each, and they are scanned.
#ifndef DS_ENGINE_CYCLIC_H
#define DS_ENGINE_CYCLIC_H

#include "engine/plan.h"

// Local, after the agreement. Places the shard, and fails unless it has its share of the elements.
distscan_status ds_deal_blocks(distscan_plan *plan);

// From the shard to the whole array, both in the order of the scan.
uint64_t ds_cyclic_index(const distscan_plan *plan, uint64_t index);

// Both are local.
distscan_status ds_reserve_blocks(distscan_plan *plan);
ds_scratch_bytes ds_scratch_for_blocks(const distscan_plan *plan);

// Collective. A rank whose plan has already failed calls it too, so that no other is left waiting.
void ds_run_blocks(distscan_plan *plan);

#endif
