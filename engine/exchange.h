// From each rank's total in its ledger to each rank's offset and end there.
#ifndef DS_ENGINE_EXCHANGE_H
#define DS_ENGINE_EXCHANGE_H

#include "engine/plan.h"

// Collective. A rank whose plan has already failed calls it too, so that no other is left waiting.
distscan_status ds_exchange(const distscan_plan *plan);

#endif
