// The total of a shard in one launch. Each warp takes one contiguous stretch, which keeps the
// operands in order, and the last block combines the totals that the others publish.
#pragma once

#include "kernels/cuda/block.cuh"
#include "kernels/cuda/carry.cuh"
#include "kernels/cuda/lookback.cuh"
#include "kernels/cuda/rows.cuh"

namespace ds::reduction {

// On an H100, 8 to 32 warps and 2 to 8 rows are all within 1.5% of each other.
constexpr int WARPS = 16;
constexpr int ROWS = 8;
constexpr int LOOK_BACK_WINDOW = 4;
constexpr int THREADS = WARPS * LANES;

template <class Op> using Slice = Rows<Op, Packet<In<Op>>, ROWS>;
template <class Op> constexpr int TILE_ITEMS = WARPS *Slice<Op>::ITEMS;

template <class Op> __device__ Acc<Op> reduce_stretch(const ds_job &job) {
  const uint64_t slices = (job.count + Slice<Op>::ITEMS - 1) / Slice<Op>::ITEMS;
  const uint64_t warp = blockIdx.x * WARPS + warp_id(), warps = gridDim.x * WARPS;
  const uint64_t end = slices * (warp + 1) / warps;
  Acc<Op> total = Op::identity(); // only the last lane's is right until the end
  for (uint64_t index = slices * warp / warps; index < end; index++) {
    Slice<Op> slice;
    slice.load(job, index * Slice<Op>::ITEMS);
#pragma unroll
    for (int row = 0; row < ROWS; row++)
      total = Op::combine(total, warp_inclusive_scan<Op>(reduce_packet<Op>(slice.packets[row])));
  }
  return from_last_lane(total);
}

template <class Op> __global__ __launch_bounds__(THREADS) void reduce(const ds_cuda_launch launch) {
  __shared__ Acc<Op> stretch_totals[WARPS];
  const ds_job &job = launch.job;
  const LookBack<Op> look_back(launch.scratch);
  const Acc<Op> total = block_scan<Op>(reduce_stretch<Op>(job), warp_id(), stretch_totals).total;
  if (threadIdx.x == 0) look_back.publish(blockIdx.x, total);
  if (blockIdx.x != gridDim.x - 1 || warp_id() != 0) return;

  const Acc<Op> all = look_back.template combine_totals<LOOK_BACK_WINDOW>(0, gridDim.x);
  if (threadIdx.x == 0) {
    *job.end = carry_of<Op>(Op::combine(value_of<Op>(*job.seed), all));
    look_back.finish_launch();
  }
}

} // namespace ds::reduction
