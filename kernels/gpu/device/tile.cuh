// A tile in shared memory, and the two steps that scan it. The scan kernels differ only in how
// they move tiles in and out, and in which warps take which step.
//
// A tile is one slice for each warp of a team, and a slice one run of consecutive packets for each
// lane. The launch says how many slices there are, so one kernel serves every block size.
#pragma once

#include "kernels/gpu/device/block.cuh"
#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/device/convert.cuh"
#include "kernels/gpu/device/lookback.cuh"
#include "kernels/gpu/device/tags.cuh"

namespace ds {

constexpr int MAX_SLICES = DS_MAX_RING_THREADS / LANES;

template <class Op, int PACKETS> struct alignas(128) Slice {
  static_assert(PACKETS % 2 == 1, "an odd stride starts the lanes' runs in different banks");
  static constexpr int RUN_ITEMS = PACKETS * OutPacket<Op>::SIZE;
  static constexpr int ITEMS = LANES * RUN_ITEMS;
  static constexpr int UNROLLED = Op::HEAVY ? 1 : PACKETS;
  static_assert(UNROLLED == PACKETS || sizeof(In<Op>) == sizeof(Out<Op>));

  union { // the output replaces the input, even where it is wider
    ds_affine line;
    In<Op> in[ITEMS];
    Out<Op> out[ITEMS];
    InPacket<Op> in_packets[LANES * PACKETS];
    OutPacket<Op> out_packets[LANES * PACKETS];
    uint32_t words[LANES * PACKETS * PACKET_BYTES / 4];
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
    __syncwarp();
  }

  // Completes an input that is not plain: converts it if its bytes have `arrived`, else fetches it.
  __device__ void complete(const ds_params &params, uint64_t first, bool arrived) {
    if (!arrived)
      fetch_by_element<Op, ITEMS>(params, first, in);
    else if (converts<Op>(params))
      convert_in_place<Op, PACKETS, UNROLLED>(params, in_packets);
  }

  // The first step, for the team's warps together: gives the tile's total.
  __device__ Acc<Op> reduce(const ds_params &params, int slice, int slices, Acc<Op> *slice_totals) {
    const bool reverse = params.reverse;
    const InPacket<Op> *run = in_packets + in_order(lane_id(), LANES, reverse) * PACKETS;
    const bool turn = reverse && !Op::COMMUTES;
    const auto total_of = [&](int i) {
      return reduce_packet<Op>(in_order(run[in_order(i, PACKETS, turn)], turn));
    };
    Acc<Op> run_total = Op::identity();
#pragma unroll UNROLLED
    for (int i = 0; i < PACKETS; i++) run_total = Op::combine(run_total, total_of(i));
    return share(run_total, reverse, slice, slices, slice_totals);
  }

  // Turns each run's total into what precedes it in the tile.
  __device__ Acc<Op> share(Acc<Op> run_total, bool reverse, int slice, int slices,
                           Acc<Op> *slice_totals) {
    const Prefix<Op> in_slice = warp_scan<Op>(run_total);
    const Prefix<Op> in_tile =
        block_scan<Op>(in_slice.total, in_order(slice, slices, reverse), slices, slice_totals);
    before_run[lane_id()] = Op::combine(in_tile.before, in_slice.before);
    return in_tile.total;
  }

  // The second step, for each warp alone. The slice starts at element `first`.
  __device__ void scan(const ds_params &params, uint64_t first, Acc<Op> before_tile) {
    const bool reverse = params.reverse;
    const auto place = [&](int i) {
      return in_order(lane_id() * PACKETS + i, LANES * PACKETS, reverse);
    };
    RunScan<Op> own(params, Op::combine(before_tile, before_run[lane_id()]));
#pragma unroll 1
    for (int start = 0; start < PACKETS; start += UNROLLED) {
      InPacket<Op> run[UNROLLED];
#pragma unroll
      for (int i = 0; i < UNROLLED; i++) run[i] = in_packets[place(start + i)];
      if (UNROLLED > 1) __syncwarp(); // widened output lands on other lanes' input
#pragma unroll
      for (int i = 0; i < UNROLLED; i++)
        out_packets[place(start + i)] = in_order(
            own.scan(in_order(run[i], reverse), (start + i) * InPacket<Op>::SIZE), reverse);
    }

    const uint64_t run_first = first + in_order(lane_id(), LANES, reverse) * RUN_ITEMS;
    own.watch.report(origin_of(params, run_first, RUN_ITEMS) + params.exclusive);
    const bool holds_lowest = run_first == 0;
    const bool holds_highest = run_first < params.count && params.count - run_first <= RUN_ITEMS;
    if (params.exclusive && (reverse ? holds_highest : holds_lowest))
      out[reverse ? params.count - 1 - first : 0] = output_of<Op>(*params.seed);
    if (reverse ? holds_lowest : holds_highest) write_end<Op>(params, own.running);
  }

  // The way out for a ragged slice or unaligned output.
  __device__ void store_by_element(const ds_params &params, uint64_t first) const {
    Out<Op> *target = static_cast<Out<Op> *>(params.out) + first;
    const int items = items_present(params, first, ITEMS);
    // The warp starts on a line of memory, so that its stores fill whole sectors.
    const int lead = reinterpret_cast<uintptr_t>(target) / sizeof *target % LANES;
    if (lane_id() >= lead && lane_id() - lead < items)
      target[lane_id() - lead] = out[lane_id() - lead];
#pragma unroll 8
    for (int i = lane_id() - lead + LANES; i < items; i += LANES) target[i] = out[i];
  }

  // For a whole slice of unaligned output. Stores the two ends that are not whole lines of memory,
  // and moves all between them to the start of `out`. Gives where that belongs.
  static constexpr int LINE_BYTES = 128, INNER_BYTES = sizeof out - LINE_BYTES;
  __device__ Out<Op> *store_ends(const ds_params &params, uint64_t first) {
    constexpr int LINE_ITEMS = LINE_BYTES / sizeof *out, ROWS = INNER_BYTES / LINE_BYTES;
    Out<Op> *target = static_cast<Out<Op> *>(params.out) + first;
    const int lead_bytes = -reinterpret_cast<uintptr_t>(target) % LINE_BYTES;
    const int lead = lead_bytes / sizeof *out;
    for (int i = lane_id(); i < LINE_ITEMS; i += LANES) {
      const int index = i < lead ? i : ITEMS - LINE_ITEMS + i;
      target[index] = out[index];
    }

    uint32_t *column = words + lane_id();
    constexpr int AT_ONCE = (ROWS + 2) / 3;
    const auto exists = [](int row) { return ROWS % AT_ONCE == 0 || row < ROWS; };
#pragma unroll 1
    for (int row = 0; row < ROWS; row += AT_ONCE, column += AT_ONCE * LANES) {
      uint32_t moved[AT_ONCE];
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++) {
        const uint32_t *from = column + (exists(row + i) ? i * LANES : 0) + lead_bytes / 4;
        moved[i] = sizeof *out < 4 ? __funnelshift_r(from[0], from[1], 8 * lead_bytes) : from[0];
      }
      __syncwarp();
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++)
        if (exists(row + i)) column[i * LANES] = moved[i];
    }
    return target + lead;
  }

  __device__ static bool can_store_packets(const ds_params &params, uint64_t first) {
    return first + ITEMS <= params.count && is_aligned(params.out, PACKET_BYTES);
  }
};

// Walks over this block's tiles, and over the ring of stages in shared memory that holds them.
// A stage is a Header, and then its slices.
template <class Header, class Slice> class Cursor {
public:
  __device__ explicit Cursor(const ds_cuda_launch &launch) : launch(launch) {}

  __device__ Header &header_of(int stage) const {
    extern __shared__ __align__(128) unsigned char shared_memory[];
    return *reinterpret_cast<Header *>(shared_memory + stage * launch.ring.stage_bytes);
  }
  __device__ Header &header() const { return header_of(slot); }
  __device__ Slice &slice(int index) const {
    return reinterpret_cast<Slice *>(&header() + 1)[index];
  }
  // What a stage may hold after its slices, one for each.
  template <class T> __device__ T &beside(int index) const {
    return reinterpret_cast<T *>(&slice(slices()))[index];
  }
  // What follows the stages, one for each slice.
  __device__ unsigned char *key_room(int index) const {
    return reinterpret_cast<unsigned char *>(&header_of(launch.ring.stages)) +
           index * launch.ring.key_bytes;
  }
  __device__ int slices() const { return launch.ring.slices; }

  __device__ bool valid() const { return tile < launch.tiles; }
  __device__ bool has_next() const { return tile + gridDim.x < launch.tiles; }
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
    return uint64_t{in_order(tile, launch.tiles, launch.params.reverse)} * slices() + index;
  }

  const ds_cuda_launch &launch;
  int slot = 0;
};

} // namespace ds
