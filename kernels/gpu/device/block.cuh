// Scans across a team of warps through shared memory, with one barrier.
#pragma once

#include "kernels/gpu/device/warp.cuh"

namespace ds {

// Every thread of the team passes its warp's total. `slots` has one for each warp, and may be used
// again only after another barrier, since a slow warp may still be reading it.
template <class Op>
__device__ Prefix<Op> block_scan(Acc<Op> warp_total, int warp, int warps, Acc<Op> *slots) {
  if (lane_id() == 0) slots[warp] = warp_total;
  sync_team(REDUCERS, warps * LANES);
  const Acc<Op> inclusive = warp_inclusive_scan<Op>(slots[min(lane_id(), warps - 1)], warps);
  const Acc<Op> before = from_lane(inclusive, max(warp - 1, 0));
  return {warp == 0 ? Op::identity() : before, from_lane(inclusive, warps - 1)};
}

} // namespace ds
