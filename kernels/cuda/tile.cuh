// A tile in shared memory, and the two steps that scan it. The scan kernels differ only in how
// they move tiles in and out, and in which warps take which step.
//
// A tile is one slice for each warp of a team, and a slice one run of consecutive packets for each
// lane. The launch says how many slices there are, so one kernel serves every block size.
#pragma once

#include "kernels/cuda/block.cuh"
#include "kernels/cuda/carry.cuh"
#include "kernels/cuda/lookback.cuh"
#include "kernels/cuda/tags.cuh"

namespace ds {

constexpr int MOST_SLICES = DS_MOST_RING_THREADS / LANES;

template <class Op, int PACKETS> struct alignas(128) Slice {
  static_assert(PACKETS % 2 == 1, "an odd stride starts the lanes' runs in different banks");
  static constexpr int RUN_ITEMS = PACKETS * OutPacket<Op>::SIZE;
  static constexpr int ITEMS = LANES * RUN_ITEMS;

  union { // the output replaces the input, even where it is wider
    ds_affine line;
    In<Op> in[ITEMS];
    Out<Op> out[ITEMS];
    InPacket<Op> in_packets[LANES * PACKETS];
    OutPacket<Op> out_packets[LANES * PACKETS];
  };
  Acc<Op> before_run[LANES]; // within the tile

  // Turns the `line` of a tagged slice into its input.
  __device__ void expand() {
    const ds_affine own = line;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < PACKETS; i++)
      in_packets[lane_id() * PACKETS + i] =
          packet_on<Op>(own, lane_id() * RUN_ITEMS + i * InPacket<Op>::SIZE);
  }

  // The first step, for the team's warps together: gives the tile's total.
  __device__ Acc<Op> reduce(bool reverse, int slice, int slices, Acc<Op> *slice_totals) {
    const InPacket<Op> *run = in_packets + in_order(lane_id(), LANES, reverse) * PACKETS;
    const bool turn = reverse && !Op::INTEGER; // integers commute
    Acc<Op> run_total = Op::identity();
#pragma unroll
    for (int i = 0; i < PACKETS; i++) {
      const Acc<Op> total = reduce_packet<Op>(in_order(run[in_order(i, PACKETS, turn)], turn));
      run_total = i == 0 ? total : Op::combine(run_total, total);
    }

    const Prefix<Op> in_slice = warp_scan<Op>(run_total);
    const Prefix<Op> in_tile =
        block_scan<Op>(in_slice.total, in_order(slice, slices, reverse), slices, slice_totals);
    before_run[lane_id()] = Op::combine(in_tile.before, in_slice.before);
    return in_tile.total;
  }

  // The second step, for each warp alone. The slice starts at element `first`.
  __device__ void scan(const ds_job &job, uint64_t first, Acc<Op> before_tile) {
    const bool reverse = job.reverse;
    const auto place = [&](int i) {
      return in_order(lane_id() * PACKETS + i, LANES * PACKETS, reverse);
    };
    InPacket<Op> run[PACKETS];
#pragma unroll
    for (int i = 0; i < PACKETS; i++) run[i] = in_packets[place(i)];
    __syncwarp(); // widened output lands on other lanes' input

    Acc<Op> running = Op::combine(before_tile, before_run[lane_id()]);
    OverflowWatch<Op> watch(job);
#pragma unroll
    for (int i = 0; i < PACKETS; i++)
      out_packets[place(i)] =
          in_order(scan_packet<Op>(in_order(run[i], reverse), running, job.exclusive, watch,
                                   i * InPacket<Op>::SIZE),
                   reverse);

    const uint64_t run_first = first + in_order(lane_id(), LANES, reverse) * RUN_ITEMS;
    watch.report(origin_of(job, run_first, RUN_ITEMS) + job.exclusive);
    const bool holds_lowest = run_first == 0;
    const bool holds_highest = run_first < job.count && job.count - run_first <= RUN_ITEMS;
    if (job.exclusive && (reverse ? holds_highest : holds_lowest))
      out[reverse ? job.count - 1 - first : 0] = output_of<Op>(*job.seed);
    if (reverse ? holds_lowest : holds_highest) write_end<Op>(job, running);
  }

  // The way out for a ragged slice or unaligned output.
  __device__ void store_by_element(const ds_job &job, uint64_t first) const {
    Out<Op> *target = static_cast<Out<Op> *>(job.out) + first;
    const int items = items_present(job, first, ITEMS);
    // The warp starts on a line of memory, so that its stores fill whole sectors.
    const int lead = reinterpret_cast<uintptr_t>(target) / sizeof *target % LANES;
    if (lane_id() >= lead && lane_id() - lead < items)
      target[lane_id() - lead] = out[lane_id() - lead];
#pragma unroll PACKETS
    for (int i = lane_id() - lead + LANES; i < items; i += LANES) target[i] = out[i];
  }

  __device__ static bool can_store_packets(const ds_job &job, uint64_t first) {
    return first + ITEMS <= job.count && is_aligned(job.out, PACKET_BYTES);
  }
};

// Walks over this block's tiles, and over the ring of stages in shared memory that holds them.
// A stage is a Head, and then its slices.
template <class Head, class Slice> class Cursor {
public:
  __device__ explicit Cursor(const ds_cuda_launch &launch) : launch(launch) {}

  __device__ Head &head_of(int stage) const {
    extern __shared__ __align__(128) unsigned char shared_memory[];
    return *reinterpret_cast<Head *>(shared_memory + stage * launch.ring.stage_bytes);
  }
  __device__ Head &head() const { return head_of(slot); }
  __device__ Slice &slice(int index) const { return reinterpret_cast<Slice *>(&head() + 1)[index]; }
  __device__ int slices() const { return launch.ring.slices; }

  __device__ bool valid() const { return tile < launch.tiles; }
  __device__ bool at_last_tile() const { return tile == launch.tiles - 1; }
  // In memory's order, of a slice in the block's current tile, or in its next.
  __device__ uint64_t slice_number(int index) const { return slice_in(tile, index); }
  __device__ uint64_t next_slice_number(int index) const {
    return slice_in(tile + gridDim.x, index);
  }
  __device__ uint64_t first_item(int index) const { return slice_number(index) * Slice::ITEMS; }
  __device__ void advance() {
    tile += gridDim.x;
    if (++slot == launch.ring.stages) slot = 0, parity ^= 1;
  }

  uint32_t tile = blockIdx.x; // in the order of the scan
  uint32_t parity = 0;        // of this lap of the ring

private:
  __device__ uint64_t slice_in(uint32_t tile, int index) const {
    return uint64_t{in_order(tile, launch.tiles, launch.job.reverse)} * slices() + index;
  }

  const ds_cuda_launch &launch;
  int slot = 0;
};

} // namespace ds
