// The debugging option that tests a user's join on samples of the shard.
#ifndef DS_ENGINE_ASSOCIATIVITY_H
#define DS_ENGINE_ASSOCIATIVITY_H

#include "engine/plan.h"

// Local, once the input is on the device. Waits for the stream.
distscan_status ds_check_associativity(distscan_plan *plan);

#endif
