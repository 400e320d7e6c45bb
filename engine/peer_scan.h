// A block-cyclic array in one pass: the look-back goes on across the GPUs. A block is a *wave* of
// tiles. Each GPU pushes its waves' totals into every mailbox, and polls only its own.
//
// A run ends with the GPUs meeting, so all pass it or none does. If one waits too long, or cannot
// launch, it marks every mailbox as abandoned. Then the kernels drain, and no rank waits for
// another.
#ifndef DS_ENGINE_PEER_SCAN_H
#define DS_ENGINE_PEER_SCAN_H

#include "engine/plan.h"

// Collective, once the blocks are dealt. Makes the peers the plan's flow, or says why not.
distscan_status ds_try_peers(distscan_plan *plan);

// Collective. As distscan_peer_block.
distscan_status ds_find_peer_block(distscan_plan *plan, uint64_t *block);

// Both are local. After a failure of the second, the other ranks cannot be reached.
void ds_run_with_peers(distscan_plan *plan);
distscan_status ds_finish_with_peers(distscan_plan *plan);

#endif
