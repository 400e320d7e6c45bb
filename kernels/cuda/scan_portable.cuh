// The scan for any GPU from sm_75 on: plain loads, stores and barriers. Every warp of a resident
// block takes every role in turn. In one round a block reduces and publishes its newest tile,
// starts loading the next into registers, and finishes the oldest tile in its ring. By then the
// totals before that tile are long published, so the look-back seldom waits.
#pragma once

#include "kernels/cuda/rows.cuh"
#include "kernels/cuda/tile.cuh"

namespace ds::portable {

// Tuned on an H100. A second block fills the gaps at the first one's barriers, and gains 25%.
constexpr int WARPS = 8;
constexpr int PACKETS = 7; // tiles of 28 KiB, so that two stages fit sm_75's 64 KiB
constexpr int BLOCKS_PER_SM = 2;
constexpr int MOST_STAGES = 3;      // more would take the L1 cache that the loads pass through
constexpr int LOOK_BACK_WINDOW = 2; // 8 warps x 2 x 32 totals cover 256 SMs in one poll
constexpr int THREADS = WARPS * LANES;

template <class Op> using Stage = Tile<Op, WARPS, PACKETS>;
template <class Op> using At = Cursor<Stage<Op>>;
template <class Op> using Incoming = Rows<Op, InPacket<Op>, PACKETS>;

// Moves the tile in `incoming` to its stage and publishes its total; `incoming` gets the next.
template <class Op>
__device__ void admit(const ds_job &job, const LookBack<Op> &look_back, At<Op> &at,
                      Incoming<Op> &incoming) {
  Stage<Op> &stage = at.stage();
  const uint32_t tile = at.tile;
#pragma unroll
  for (int row = 0; row < PACKETS; row++)
    stage.slices[warp_id()].in_packets[row * LANES + lane_id()] = incoming.packets[row];
  __syncwarp();
  at.advance();
  if (at.valid()) incoming.load(job, at.first_item(warp_id()));
  const Acc<Op> total = stage.reduce(warp_id());
  if (threadIdx.x == 0) look_back.publish(tile, total);
}

// The totals between this block's previous tile and `tile`; each warp polls a share of them.
template <class Op>
__device__ Acc<Op> look_back_together(const LookBack<Op> &look_back, uint32_t tile,
                                      Acc<Op> (&slots)[WARPS]) {
  const uint32_t share = (gridDim.x + WARPS - 1) / WARPS;
  const uint32_t from = look_back_start(tile) + warp_id() * share;
  const Acc<Op> part =
      look_back.template combine_totals<LOOK_BACK_WINDOW>(from, min(from + share, tile));
  return block_scan<Op>(part, warp_id(), slots).total;
}

template <class Op>
__device__ void finish(const ds_job &job, const At<Op> &at, Acc<Op> before_tile) {
  Stage<Op> &stage = at.stage();
  const uint64_t first = at.first_item(warp_id());
  stage.scan(job, warp_id(), first, before_tile);
  __syncwarp();
  if (Stage<Op>::can_store_packets(job, first)) {
    auto *target = reinterpret_cast<OutPacket<Op> *>(static_cast<Out<Op> *>(job.out) + first);
#pragma unroll
    for (int row = 0; row < PACKETS; row++)
      target[row * LANES + lane_id()] =
          stage.slices[warp_id()].out_packets[row * LANES + lane_id()];
  } else {
    stage.store_by_element(job, warp_id(), first);
  }
  __syncwarp(); // the next tile's input lands on other lanes' output
}

template <class Op>
__global__ __launch_bounds__(THREADS, BLOCKS_PER_SM) void scan(const ds_cuda_launch launch) {
  // Two sets in turn, so that each round's barrier protects the set of the round before.
  __shared__ Acc<Op> look_back_parts[2][WARPS];
  const ds_job &job = launch.job;
  const LookBack<Op> look_back(launch.scratch);
  Acc<Op> before_tile = value_of<Op>(*job.seed);

  At<Op> newest(launch), oldest(launch);
  Incoming<Op> incoming;
  incoming.load(job, newest.first_item(warp_id()));
  for (int round = 1; oldest.valid(); round++) {
    if (newest.valid()) admit<Op>(job, look_back, newest, incoming);
    if (round < launch.stages) continue; // the ring is still filling

    before_tile = Op::combine(
        before_tile, look_back_together(look_back, oldest.tile, look_back_parts[round % 2]));
    if (oldest.at_last_tile() && threadIdx.x == 0) look_back.finish_launch();
    finish<Op>(job, oldest, before_tile);
    oldest.advance();
  }
}

} // namespace ds::portable
