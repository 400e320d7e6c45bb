// The scans whose tiles go through schedules.h: chained by the look-back, or in three phases.
#pragma once

#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/device/convert.cuh"
#include "kernels/gpu/device/tickets.cuh"
#include "kernels/gpu/device/totals.cuh"

namespace ds::scheduled {

// This thread's one or two elements of a tile.
template <class Op> class Lane {
public:
  __device__ Lane(const ds_cuda_launch &launch, uint32_t tile)
      : launch(launch), params(launch.params), per_lane(ds_items_per_lane(launch.tile)),
        size(blockDim.x * per_lane), first(uint64_t{tile} * size) {}

  __device__ bool is_last() const { return threadIdx.x == blockDim.x - 1; }
  // In the last lane, the tile's total.
  __device__ Acc<Op> last_sum() const { return per_lane == 1 ? sums[0] : sums[1]; }

  __device__ void load() {
    terms[0] = terms[1] = Op::identity();
    for_each([&](int i, uint64_t index) {
      terms[i] = carries() ? carries()[index] : Op::from_input(element_at<Op>(params, index));
    });
  }

  __device__ void move_to(const Lane &other) {
    first = other.first;
    terms[0] = other.terms[0], terms[1] = other.terms[1];
    sums[0] = other.sums[0], sums[1] = other.sums[1];
  }

  __device__ void scan() {
    Machine<Op> block = {static_cast<int>(threadIdx.x),
                         reinterpret_cast<Acc<Op> *>(dynamic_shared_memory()),
                         {terms[0], terms[1]}};
    ds_run_schedule(&block, {launch.tile, size, LANES, ds_pad_shift(sizeof(Acc<Op>))});
    sums[0] = block.registers[DS_OWN], sums[1] = block.registers[DS_SPARE];
  }

  __device__ void store_sums() const {
    for_each([&](int i, uint64_t index) {
      if (carries())
        carries()[index] = sums[i];
      else if (!ROUNDS_TWICE)
        out()[index] = Op::to_output(sums[i]);
    });
  }

  __device__ void recall_sums() {
    if constexpr (ROUNDS_TWICE) {
      load();
      scan();
    } else {
      for_each([&](int i, uint64_t index) {
        sums[i] = Op::from_output(out()[index]);
        if constexpr (Op::CAN_OVERFLOW)
          terms[i] = sums[i] - (index == first ? 0 : Op::from_output(out()[index - 1]));
      });
    }
  }

  __device__ void add_to_carries(Acc<Op> before_tile) const {
    for_each([&](int, uint64_t index) {
      carries()[index] = Op::combine(before_tile, carries()[index]);
    });
  }

  // An exclusive scan writes each sum one place on, so every lane must have read its input by now.
  __device__ void finish(Acc<Op> before_tile) const {
    OverflowWatch<Op> watch(params);
    for_each([&](int i, uint64_t index) {
      const Acc<Op> after = Op::combine(before_tile, sums[i]);
      if constexpr (Op::CAN_OVERFLOW) watch.step(after - terms[i], terms[i], index - first);
      const uint64_t place = index + params.exclusive;
      if (place < min(first + size, params.count)) out()[place] = Op::to_output(after);
      if (index == params.count - 1) write_end<Op>(params, after);
    });
    watch.report(first + params.exclusive);
    if (params.exclusive && threadIdx.x == 0)
      out()[first] = first == 0 ? output_of<Op>(*params.seed) : Op::to_output(before_tile);
  }

private:
  static constexpr bool ROUNDS_TWICE = sizeof(Acc<Op>) > sizeof(Out<Op>);

  __device__ Acc<Op> *carries() const { return static_cast<Acc<Op> *>(launch.level.values); }
  __device__ Out<Op> *out() const { return static_cast<Out<Op> *>(params.out); }

  template <class Visit> __device__ void for_each(Visit visit) const {
#pragma unroll
    for (int i = 0; i < 2; i++) {
      const uint64_t index = first + threadIdx.x * per_lane + i;
      if (i < per_lane && index < launch.level.count) visit(i, index);
    }
  }

  const ds_cuda_launch &launch;
  const ds_params &params;
  int per_lane, size;
  uint64_t first;
  Acc<Op> terms[2] = {}, sums[2] = {}; // the sums are inclusive, within the tile
};

// The look-back of a block whose warps all take part, each with a group of tiles.
template <class Op> class BlockLookBack {
public:
  using Totals = TileTotals<Op, 2, LANES>;

  __device__ BlockLookBack(const Totals &totals, Acc<Op> seed)
      : totals(totals), before_group(seed) {}

  // Holds a barrier.
  __device__ Acc<Op> prefix_of(uint32_t tile) {
    // Two sets in turn, so that each round's barrier protects the set of the round before.
    __shared__ Acc<Op> sets[2][DS_MAX_THREADS / LANES];
    for (;;) {
      Acc<Op> *groups = sets[set ^= 1];
      if (group + warp_id() <= tile / Totals::GROUP) {
        const Acc<Op> own = totals.join_groups(group + warp_id(), 0, tile);
        if (lane_id() == LANES - 1) groups[warp_id()] = own;
      }
      __syncthreads();
#pragma unroll 1
      for (int warp = 0; warp < warp_count(); warp++) {
        const Acc<Op> joined = Op::combine(before_group, groups[warp]);
        if (group == tile / Totals::GROUP) return joined;
        before_group = joined, group++;
      }
    }
  }

private:
  const Totals &totals;
  Acc<Op> before_group;
  uint32_t group = 0;
  int set = 0;
};

// A block has three tiles in hand: one loads, one is scanned, and one waits for its prefix.
template <class Op>
__global__ __launch_bounds__(DS_MAX_THREADS,
                             1) void scan_chained(const __grid_constant__ ds_cuda_launch launch) {
  __shared__ Ticket drawn[2]; // in turn, as above
  const Tickets tickets(launch.scratch, launch.tiles + gridDim.x);
  if (warp_id() == 0) tickets.draw(drawn[0]);
  __syncthreads();
  const typename BlockLookBack<Op>::Totals totals(launch.scratch, drawn[0].launch);
  BlockLookBack<Op> look_back(totals, value_of<Op>(*launch.params.seed));

  const uint32_t none = launch.tiles;
  uint32_t loading = drawn[0].number, scanning = none, waiting = none;
  Lane<Op> loaded(launch, none), scanned(launch, none);
  for (int turn = 1; min(loading, min(scanning, waiting)) < none; turn ^= 1) {
    const bool draws = loading < none && warp_id() == 0;
    const uint64_t answer = tickets.ask(draws);
    Lane<Op> next(launch, loading);
    next.load();
    if (scanning < none) {
      loaded.scan();
      if (loaded.is_last()) totals.publish(scanning, loaded.last_sum());
    }
    if (draws && lane_id() == 0) drawn[turn] = tickets.take(answer);
    // Either barrier also keeps the next tile out of shared memory until this one is read.
    if (waiting < none)
      scanned.finish(look_back.prefix_of(waiting));
    else
      __syncthreads();
    scanned.move_to(loaded), loaded.move_to(next);
    waiting = scanning, scanning = loading;
    if (loading < none) loading = drawn[turn].number;
  }
}

template <class Op>
__global__
__launch_bounds__(DS_MAX_THREADS) void scan_tiles(const __grid_constant__ ds_cuda_launch launch) {
  Lane<Op> lane(launch, blockIdx.x);
  lane.load();
  lane.scan();
  lane.store_sums();
  if (lane.is_last()) static_cast<Acc<Op> *>(launch.level.totals)[blockIdx.x] = lane.last_sum();
}

template <class Op>
__global__
__launch_bounds__(DS_MAX_THREADS) void add(const __grid_constant__ ds_cuda_launch launch) {
  const Acc<Op> *totals = static_cast<const Acc<Op> *>(launch.level.totals);
  const Acc<Op> earlier = blockIdx.x > 0 ? totals[blockIdx.x - 1] : Op::identity();
  Lane<Op> lane(launch, blockIdx.x);
  if (launch.level.values) return lane.add_to_carries(earlier);
  const Acc<Op> seed = value_of<Op>(*launch.params.seed);
  lane.recall_sums();
  __syncthreads();
  lane.finish(Op::combine(seed, earlier));
}

} // namespace ds::scheduled
