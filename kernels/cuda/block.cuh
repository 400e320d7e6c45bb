// Scans across a team of warps through shared memory, with one barrier.
#pragma once

#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/warp.cuh"

namespace ds {

// Every thread of the team passes its warp's total. `slots` may be used again only after another
// barrier, since a slow warp may still be reading it.
template <class Op, int WARPS>
__device__ Prefix<Op> block_scan(Acc<Op> warp_total, int warp, Acc<Op> (&slots)[WARPS]) {
  if (lane_id() == 0) slots[warp] = warp_total;
  sync_team<WARPS * LANES>();
  Prefix<Op> prefix = {Op::identity(), slots[0]};
#pragma unroll
  for (int other = 1; other < WARPS; other++) {
    if (other == warp) prefix.before = prefix.total;
    prefix.total = Op::combine(prefix.total, slots[other]);
  }
  return prefix;
}

} // namespace ds
