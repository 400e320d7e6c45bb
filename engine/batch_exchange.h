// The exchange for segments and batches: from this rank's total of each scan to its seed, in place.
#ifndef DS_ENGINE_BATCH_EXCHANGE_H
#define DS_ENGINE_BATCH_EXCHANGE_H

#include "engine/plan.h"

// The carries that the exchange needs room for: on the device with NCCL, and else on the host.
uint64_t ds_batch_exchange_room(const distscan_plan *plan);

// Collective. A rank whose plan has already failed calls it too, so that no other is left waiting.
distscan_status ds_exchange_batch(const distscan_plan *plan);

#endif
