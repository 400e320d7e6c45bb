// The total of a shard in one launch. Each warp takes one contiguous stretch, which keeps the
// operands in order, and the last block combines the totals that the others publish.
#pragma once

#include "kernels/cuda/lookback.cuh"
#include "kernels/cuda/tags.cuh"

namespace ds::reduction {

// On an H100, 8 to 32 warps and 2 to 8 rows are all within 1.5% of each other.
constexpr int WARPS = 16;
constexpr int ROWS = 8;
constexpr int LOOK_BACK_WINDOW = 4;
constexpr int THREADS = WARPS * LANES;

template <class Op> using PlainSlice = Rows<Op, Packet<In<Op>>, ROWS>;
// A reduce that tags takes the same slices as the scan that follows it.
template <class Op, int PACKETS> using TaggedSlice = Rows<Op, InPacket<Op>, PACKETS>;

template <class Op, class Slice, bool TAGS> __device__ Acc<Op> reduce_stretch(const ds_job &job) {
  const uint64_t slices = (job.count + Slice::ITEMS - 1) / Slice::ITEMS;
  const uint64_t warp = blockIdx.x * WARPS + warp_id(), warps = gridDim.x * WARPS;
  const uint64_t end = slices * (warp + 1) / warps;
  // Integers commute, so they need no order, and their lanes meet only once. Others meet in every
  // row, and only the last lane's total is right.
  const bool reverse = !Op::INTEGER && job.reverse;
  Acc<Op> total = Op::identity();
  for (uint64_t index = slices * warp / warps; index < end; index++) {
    Slice slice;
    slice.load(job, in_order(index, slices, reverse) * Slice::ITEMS, reverse);
#pragma unroll
    for (const auto &packet : slice.packets) {
      const Acc<Op> own = reduce_packet<Op>(in_order(packet, reverse));
      total = Op::combine(total, Op::INTEGER ? own : warp_inclusive_scan<Op>(own));
    }
    if constexpr (TAGS) write_tag(job, index, slice);
  }
  return Op::INTEGER ? warp_reduce<Op>(total) : from_lane(total, LANES - 1);
}

template <class Op, class Slice, bool TAGS>
__global__ __launch_bounds__(THREADS) void reduce(const ds_cuda_launch launch) {
  __shared__ Acc<Op> stretch_totals[WARPS];
  const ds_job &job = launch.job;
  const LookBack<Op> look_back(launch.scratch);
  const Acc<Op> stretch = reduce_stretch<Op, Slice, TAGS>(job);
  const Acc<Op> total = block_scan<Op>(stretch, warp_id(), WARPS, stretch_totals).total;
  if (threadIdx.x == 0) look_back.publish(blockIdx.x, total);
  if (blockIdx.x != gridDim.x - 1 || warp_id() != 0) return;

  const Acc<Op> all = look_back.template combine_totals<LOOK_BACK_WINDOW>(0, gridDim.x);
  if (threadIdx.x == 0) {
    *job.end = carry_of<Op>(Op::combine(value_of<Op>(*job.seed), all));
    look_back.finish_launch();
  }
}

} // namespace ds::reduction
