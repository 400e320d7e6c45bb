// The total of a shard in one launch. Each warp takes one contiguous stretch, which keeps the
// operands in order. The block that starts last joins the totals that the others publish: they are
// all running by then, and wait for nothing.
#pragma once

#include "kernels/gpu/device/block.cuh"
#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/device/convert.cuh"
#include "kernels/gpu/device/tags.cuh"
#include "kernels/gpu/device/tickets.cuh"
#include "kernels/gpu/device/totals.cuh"

namespace ds::reduction {

constexpr int WARPS = DS_REDUCE_WARPS;
constexpr int THREADS = WARPS * LANES;

// A warp's share of the array's slices, and their total so far.
template <class Op> class Stretch {
public:
  __device__ Stretch(const ds_params &params, int slice_items)
      : reverse(!Op::COMMUTES && params.reverse),
        slices((params.count + slice_items - 1) / slice_items) {}

  // Calls `visit` with the number of each.
  template <class Visit> __device__ void for_each_slice(Visit visit) const {
    const uint64_t warp = blockIdx.x * WARPS + warp_id(), warps = gridDim.x * WARPS;
    for (uint64_t at = slices * warp / warps, end = slices * (warp + 1) / warps; at < end; at++)
      visit(in_order(at, slices, reverse));
  }

  // Where operands commute, the lanes meet only once. Otherwise they meet in every row, and only
  // the last lane's total is right.
  __device__ void add_row(Acc<Op> own) {
    sofar = Op::combine(sofar, Op::COMMUTES ? own : warp_inclusive_scan<Op>(own));
  }
  __device__ Acc<Op> total() const {
    return Op::COMMUTES ? warp_reduce<Op>(sofar) : from_lane(sofar, LANES - 1);
  }

  const bool reverse;

private:
  const uint64_t slices;
  Acc<Op> sofar = Op::identity();
};

template <class Op, class Slice, bool TAGS> struct AsStored {
  // Left to itself, the compiler would spill a wide carry to make room for another block.
  static constexpr int BLOCKS_PER_SM = sizeof(Acc<Op>) > 8 ? 1 : 0;

  __device__ static Acc<Op> reduce_stretch(const ds_params &params) {
    Stretch<Op> stretch(params, Slice::ITEMS);
    stretch.for_each_slice([&](uint64_t number) {
      Slice slice;
      slice.load(params, number * Slice::ITEMS, stretch.reverse);
#pragma unroll
      for (const auto &packet : slice.packets)
        stretch.add_row(reduce_packet<Op>(in_order(packet, stretch.reverse)));
      if constexpr (TAGS) write_tag(params, number, slice);
    });
    return stretch.total();
  }
};

template <class Op>
using Plain = AsStored<Op, StripedSlice<Op, Packet<In<Op>>, DS_REDUCE_ROWS>, false>;
// A reduce that tags takes the same slices as the scan that follows it.
template <class Op>
using Tagging = AsStored<Op, StripedSlice<Op, InPacket<Op>, DS_PLAIN_PACKETS>, true>;

// For any input that is not plain. It too loads full packets, however narrow their items are.
template <class Op> struct Converting {
  template <class Stored> using Slice = StripedSlice<Op, Packet<Stored>, DS_CONVERTED_ROWS>;
  static constexpr int BLOCKS_PER_SM = sizeof(Acc<Op>) > 8 ? 1 : 2;

  __device__ static Acc<Op> reduce_stretch(const ds_params &params) {
    Acc<Op> total = Op::identity();
    with_stored_type<Op>(params, [&](auto stored) {
      using Own = Slice<decltype(stored)>;
      Stretch<Op> stretch(params, Own::ITEMS);
      stretch.for_each_slice([&](uint64_t number) {
        const uint64_t first = number * Own::ITEMS;
        if (Own::is_whole(params, first))
          add_packets<Own>(params, first, stretch);
        else
          add_elements<decltype(stored), Own::ITEMS>(params, first, stretch);
      });
      total = stretch.total();
    });
    return total;
  }

  template <class Own>
  __device__ static void add_packets(const ds_params &params, uint64_t first,
                                     Stretch<Op> &stretch) {
    Own slice;
    slice.load_whole(params, first, stretch.reverse);
#pragma unroll
    for (const auto &loaded : slice.packets) {
      const auto packet = in_order(loaded, stretch.reverse);
      stretch.add_row(reduce_items<Op, decltype(packet)::SIZE>(
          [&](int i) { return convert<Op>(params, packet[i]); }));
    }
  }

  template <class Stored, int ITEMS>
  __device__ static void add_elements(const ds_params &params, uint64_t first,
                                      Stretch<Op> &stretch) {
    const Stored *source = static_cast<const Stored *>(params.in) + first;
    const int items = items_present(params, first, ITEMS);
#pragma unroll 4
    for (int row = 0; row < ITEMS / LANES; row++) {
      const int i = in_order(row * LANES + lane_id(), ITEMS, stretch.reverse);
      const In<Op> value = convert<Op>(params, source[min(i, items - 1)]);
      stretch.add_row(Op::from_input(i < items ? value : Op::padding()));
    }
  }
};

template <class Op, class Source>
__global__ __launch_bounds__(THREADS, Source::BLOCKS_PER_SM) void reduce(
    const __grid_constant__ ds_cuda_launch launch) {
  using Totals = TileTotals<Op, DS_MAX_REDUCE_BLOCKS / THREADS, LANES>; // a window for each warp
  __shared__ Acc<Op> stretch_totals[WARPS], window_totals[WARPS];
  __shared__ Ticket ticket;
  const ds_params &params = launch.params;
  const Tickets tickets(launch.scratch, gridDim.x);
  const uint64_t answer = tickets.ask(warp_id() == 0);
  const Acc<Op> stretch = Source::reduce_stretch(params);
  if (threadIdx.x == 0) ticket = tickets.take(answer);
  const Acc<Op> total = block_scan<Op>(stretch, warp_id(), WARPS, stretch_totals).total;
  const Totals totals(launch.scratch, ticket.launch);
  if (threadIdx.x == 0) totals.publish(blockIdx.x, total);
  if (ticket.number != gridDim.x - 1) return;

  const Acc<Op> window = from_lane(totals.join_groups(warp_id(), 0, gridDim.x), LANES - 1);
  const Acc<Op> all = block_scan<Op>(window, warp_id(), WARPS, window_totals).total;
  if (threadIdx.x == 0) *params.end = carry_of<Op>(Op::combine(value_of<Op>(*params.seed), all));
}

} // namespace ds::reduction
