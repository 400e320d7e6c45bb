// A tile in shared memory, and the two steps that scan it. The scan kernels differ only in how
// they move tiles in and out, and in which warps take which step.
//
// A tile is one slice for each warp, and a slice one run of consecutive packets for each lane.
#pragma once

#include "kernels/cuda/block.cuh"
#include "kernels/cuda/carry.cuh"
#include "kernels/cuda/lookback.cuh"

namespace ds {

// The output replaces the input, even where it is wider.
template <class Op, int PACKETS> union Slice {
  static_assert(PACKETS % 2 == 1, "an odd stride starts the lanes' runs in different banks");
  static constexpr int RUN_ITEMS = PACKETS * OutPacket<Op>::SIZE;
  static constexpr int ITEMS = LANES * RUN_ITEMS;

  In<Op> in[ITEMS];
  Out<Op> out[ITEMS];
  InPacket<Op> in_packets[LANES * PACKETS];
  OutPacket<Op> out_packets[LANES * PACKETS];
};

template <class Op, int WARPS, int PACKETS> struct Tile {
  static constexpr int SLICE_ITEMS = Slice<Op, PACKETS>::ITEMS;
  static constexpr int ITEMS = WARPS * SLICE_ITEMS;

  Slice<Op, PACKETS> slices[WARPS];
  Acc<Op> before_run[WARPS][LANES]; // within the tile
  Acc<Op> slice_totals[WARPS];

  // The first step, for WARPS warps together: gives the tile's total.
  __device__ Acc<Op> reduce(int warp) {
    const InPacket<Op> *run = slices[warp].in_packets + lane_id() * PACKETS;
    Acc<Op> run_total = reduce_packet<Op>(run[0]);
#pragma unroll
    for (int i = 1; i < PACKETS; i++) run_total = Op::combine(run_total, reduce_packet<Op>(run[i]));

    const Prefix<Op> in_slice = warp_scan<Op>(run_total);
    const Prefix<Op> in_tile = block_scan<Op>(in_slice.total, warp, slice_totals);
    before_run[warp][lane_id()] = Op::combine(in_tile.before, in_slice.before);
    return in_tile.total;
  }

  // The second step, for each warp alone: scans its slice, which starts at element `first`.
  __device__ void scan(const ds_job &job, int warp, uint64_t first, Acc<Op> before_tile) {
    constexpr int RUN_ITEMS = Slice<Op, PACKETS>::RUN_ITEMS;
    Slice<Op, PACKETS> &slice = slices[warp];
    InPacket<Op> run[PACKETS];
#pragma unroll
    for (int i = 0; i < PACKETS; i++) run[i] = slice.in_packets[lane_id() * PACKETS + i];
    __syncwarp(); // widened output lands on other lanes' input

    Acc<Op> running = Op::combine(before_tile, before_run[warp][lane_id()]);
    OverflowWatch<Op> watch(job);
#pragma unroll
    for (int i = 0; i < PACKETS; i++)
      slice.out_packets[lane_id() * PACKETS + i] =
          scan_packet<Op>(run[i], running, job.exclusive, watch, i * InPacket<Op>::SIZE);

    const uint64_t run_first = first + lane_id() * RUN_ITEMS;
    watch.report(run_first + job.exclusive);
    if (run_first == 0 && job.exclusive) slice.out[0] = output_of<Op>(*job.seed);
    if (run_first < job.count && job.count - run_first <= RUN_ITEMS) write_end<Op>(job, running);
  }

  // The way out for a ragged slice or unaligned output.
  __device__ void store_by_element(const ds_job &job, int warp, uint64_t first) const {
    Out<Op> *target = static_cast<Out<Op> *>(job.out) + first;
    const int items = items_present(job, first, SLICE_ITEMS);
#pragma unroll PACKETS
    for (int i = lane_id(); i < items; i += LANES) target[i] = slices[warp].out[i];
  }

  __device__ static bool can_store_packets(const ds_job &job, uint64_t first) {
    return first + SLICE_ITEMS <= job.count && is_aligned(job.out, PACKET_BYTES);
  }
};

// Walks over this block's tiles, and over the ring of stages in shared memory that holds them.
template <class Stage> class Cursor {
public:
  __device__ explicit Cursor(const ds_cuda_launch &launch)
      : stages(launch.stages), tiles((launch.job.count + Stage::ITEMS - 1) / Stage::ITEMS) {}

  __device__ static Stage *ring() {
    extern __shared__ __align__(128) unsigned char shared_memory[];
    return reinterpret_cast<Stage *>(shared_memory);
  }
  __device__ Stage &stage() const { return ring()[slot]; }
  __device__ bool valid() const { return tile < tiles; }
  __device__ bool at_last_tile() const { return tile == tiles - 1; }
  __device__ uint64_t first_item(int slice) const {
    return uint64_t{tile} * Stage::ITEMS + slice * Stage::SLICE_ITEMS;
  }
  __device__ void advance() {
    tile += gridDim.x;
    if (++slot == stages) slot = 0, parity ^= 1;
  }

  uint32_t tile = blockIdx.x;
  uint32_t parity = 0; // of this lap of the ring

private:
  int slot = 0, stages;
  uint32_t tiles;
};

} // namespace ds
