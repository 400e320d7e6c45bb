// Carries on their way between the device, the host and other ranks. Each function keeps its
// failure in the plan. After one, a rank sends empty carries.
#ifndef DS_ENGINE_MESSAGES_H
#define DS_ENGINE_MESSAGES_H

#include "engine/plan.h"

// Where the host keeps them. The CPU folds them where they lie.
static inline ds_room_id ds_messages_room(const distscan_plan *plan) {
  return plan->context->device.ordinal < 0 ? DS_ROOM_TABLE : DS_ROOM_MESSAGES;
}

// Both are local, and in the order of the stream. The second is into host memory, and waits.
void ds_copy_carries(distscan_plan *plan, void *to, const void *from, uint64_t count);
void ds_fetch_carries(distscan_plan *plan, void *to, const void *from, uint64_t count);

// Of the plan's carries, in host memory.
ds_joiner ds_carry_joiner(const distscan_plan *plan);

// Collective, in host memory. By the tree if that is the plan's exchange there.
distscan_status ds_exscan_for(const distscan_plan *plan, bool reverse, ds_joiner joiner,
                              const void *mine, void *before, uint64_t count);

// These take carries in the device's memory. The first two are for a pair of ranks.
void ds_send_carries(distscan_plan *plan, int to, const void *carries, uint64_t count);
void ds_receive_carries(distscan_plan *plan, int from, void *carries, uint64_t count);
void ds_broadcast_from_last(distscan_plan *plan, void *carries, uint64_t count);

#endif
