// The scan for sm_90 and later. One resident block per SM passes its tiles through a ring of
// shared-memory stages, and each warp has one role:
//
//   loader      fills a stage by bulk copies                        -> loaded
//   reducers    total each thread's run, publish the tile's total   -> prefixed
//   look-back   combines the totals of the tiles before this one    -> prefixed
//   scanners    scan the stage in place and bulk-copy it out        -> drained
//
// The arrows name the barrier that each arrives on. Loads run ahead while a tile waits in the ring
// for its prefix, so the look-back's latency never leaves the memory system idle.
#pragma once

#include "kernels/cuda/tile.cuh"

namespace ds::pipelined {

// Tuned on an H100, where 11 to 15 packets are within 0.5% of each other.
constexpr int TEAM_WARPS = 4; // reducers, and as many scanners
constexpr int PACKETS = 13;   // tiles of 26 KiB
constexpr int MOST_STAGES = 8;
constexpr int LOOK_BACK_WINDOW = 5; // 5 x 32 totals cover an H100's 132 SMs in one poll

// A widening scan's loads are half the size; a third in flight gains it 1.4%.
template <class Op> constexpr int LOADS_IN_FLIGHT = sizeof(In<Op>) < sizeof(Out<Op>) ? 3 : 2;

constexpr int LOADER_WARP = 0, LOOK_BACK_WARP = 1, FIRST_REDUCER = 2;
constexpr int FIRST_SCANNER = FIRST_REDUCER + TEAM_WARPS;
constexpr int THREADS = (FIRST_SCANNER + TEAM_WARPS) * LANES;

template <class Op> struct alignas(128) Stage : Tile<Op, TEAM_WARPS, PACKETS> {
  Acc<Op> before_tile;
  uint64_t loaded, prefixed, drained;
};

#if __CUDA_ARCH__ >= 900

template <class Op> using At = Cursor<Stage<Op>>;

// A warp's arrival counts once, and covers what all its lanes wrote.
__device__ inline void warp_arrive(uint64_t &barrier) {
  __syncwarp();
  if (lane_id() == 0) barrier_arrive(barrier);
}

template <class Op> __device__ void load_in_bulk(const ds_job &job, const At<Op> &at) {
  if (lane_id() != 0) return;
  Stage<Op> &stage = at.stage();
  barrier_arrive_expecting(stage.loaded, Stage<Op>::ITEMS * sizeof(In<Op>));
  for (int slice = 0; slice < TEAM_WARPS; slice++)
    bulk_load(stage.slices[slice].in, static_cast<const In<Op> *>(job.in) + at.first_item(slice),
              sizeof stage.slices[slice].in, stage.loaded);
}

// For a ragged tile or unaligned input. The stage ends up the same, so the results do too.
template <class Op> __device__ void load_by_element(const ds_job &job, const At<Op> &at) {
  Stage<Op> &stage = at.stage();
  for (int slice = 0; slice < TEAM_WARPS; slice++) {
    const In<Op> *source = static_cast<const In<Op> *>(job.in) + at.first_item(slice);
    In<Op> *target = stage.slices[slice].in;
    const int items = items_present(job, at.first_item(slice), Stage<Op>::SLICE_ITEMS);
    int i = lane_id();
#pragma unroll PACKETS
    for (; i < items; i += LANES) load_element_async(target + i, source + i);
    for (; i < Stage<Op>::SLICE_ITEMS; i += LANES) target[i] = Op::padding();
  }
  barrier_await_elements(stage.loaded);
  warp_arrive(stage.loaded);
}

template <class Op> __device__ void run_loader(const ds_cuda_launch &launch, At<Op> at) {
  const ds_job &job = launch.job;
  const bool aligned = is_aligned(job.in, PACKET_BYTES);
  const int most_in_flight = min(LOADS_IN_FLIGHT<Op>, launch.stages - 1);
  At<Op> oldest = at;
  for (int issued = 0; at.valid(); at.advance(), issued++) {
    barrier_wait(at.stage().drained, at.parity ^ 1);
    if (issued >= most_in_flight) {
      barrier_wait(oldest.stage().loaded, oldest.parity);
      oldest.advance();
    }
    // No lane may still be waiting on a barrier that this load moves to its next phase.
    __syncwarp();
    if (aligned && at.first_item(TEAM_WARPS) <= job.count)
      load_in_bulk<Op>(job, at);
    else
      load_by_element<Op>(job, at);
  }
}

template <class Op>
__device__ void run_reducer(const LookBack<Op> &look_back, At<Op> at, int slice) {
  for (; at.valid(); at.advance()) {
    Stage<Op> &stage = at.stage();
    barrier_wait(stage.loaded, at.parity);
    const Acc<Op> total = stage.reduce(slice);
    if (slice == 0 && lane_id() == 0) look_back.publish(at.tile, total);
    warp_arrive(stage.prefixed);
  }
}

template <class Op>
__device__ void run_look_back(const ds_job &job, const LookBack<Op> &look_back, At<Op> at) {
  Acc<Op> before_tile = value_of<Op>(*job.seed);
  for (; at.valid(); at.advance()) {
    Stage<Op> &stage = at.stage();
    // Proves that the stage's previous tile is done with before_tile; polling sooner is waste.
    barrier_wait(stage.loaded, at.parity);
    before_tile = Op::combine(before_tile, look_back.template combine_totals<LOOK_BACK_WINDOW>(
                                               look_back_start(at.tile), at.tile));
    if (lane_id() == 0) {
      stage.before_tile = before_tile;
      if (at.at_last_tile()) look_back.finish_launch();
    }
    warp_arrive(stage.prefixed);
  }
}

template <class Op> __device__ void run_scanner(const ds_job &job, At<Op> at, int slice) {
  for (; at.valid(); at.advance()) {
    Stage<Op> &stage = at.stage();
    const uint64_t first = at.first_item(slice);
    barrier_wait(stage.prefixed, at.parity);
    stage.scan(job, slice, first, stage.before_tile);
    fence_for_bulk_copies();
    __syncwarp();
    if (!Stage<Op>::can_store_packets(job, first))
      stage.store_by_element(job, slice, first);
    else if (lane_id() == 0)
      bulk_store(static_cast<Out<Op> *>(job.out) + first, stage.slices[slice].out,
                 sizeof stage.slices[slice].out);
    warp_arrive(stage.drained);
  }
}

#endif

// Compiled for an older target this is empty, and the host picks the portable scan.
template <class Op>
__global__ __launch_bounds__(THREADS, 1) void scan(const ds_cuda_launch launch) {
#if __CUDA_ARCH__ >= 900
  const LookBack<Op> look_back(launch.scratch);
  if (threadIdx.x < launch.stages) {
    Stage<Op> &stage = At<Op>::ring()[threadIdx.x];
    barrier_init(stage.loaded, 1);
    barrier_init(stage.prefixed, TEAM_WARPS + 1);
    barrier_init(stage.drained, TEAM_WARPS);
    fence_for_bulk_copies();
  }
  __syncthreads();

  const At<Op> start(launch);
  const int warp = warp_id();
  if (warp == LOADER_WARP)
    run_loader<Op>(launch, start);
  else if (warp == LOOK_BACK_WARP)
    run_look_back<Op>(launch.job, look_back, start);
  else if (warp < FIRST_SCANNER)
    run_reducer<Op>(look_back, start, warp - FIRST_REDUCER);
  else
    run_scanner<Op>(launch.job, start, warp - FIRST_SCANNER);
#endif
}

} // namespace ds::pipelined
