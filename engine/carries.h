// The arrays of carries that a run hands on, and the host's view of them.
#ifndef DS_ENGINE_CARRIES_H
#define DS_ENGINE_CARRIES_H

#include "engine/plan.h"

// Local. Makes room for those that the plan's flow needs. It may wait for `stream`.
distscan_status ds_lay_out_carries(distscan_plan *plan, void *stream);

// Where the wait copies the overflows to, and the carries of a scan that has one offset.
static inline void *ds_mirrored(const distscan_plan *plan, const void *on_device) {
  return (char *)ds_room_of(plan, DS_ROOM_MIRROR) +
         ((const char *)on_device - (const char *)plan->carries.overflows);
}

#endif
