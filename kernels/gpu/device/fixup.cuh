// Applies a rank's offset to the shard that it scanned alone, in place.
//
// A shard's own sums may overflow where the whole array's do not, and the other way round, so the
// overflow check happens here, on the step from each finished value to the next. The step into a
// tile starts from a value that another block is changing: check_seams takes those afterwards.
// A product needs no neighbour: its step is from the offset, by the shard's own product.
#pragma once

#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/kernels.h"

namespace ds::fixup {

constexpr int THREADS = DS_FIXUP_THREADS;
template <class Op> constexpr int ROWS = DS_FIXUP_ROWS(sizeof(Out<Op>));

template <class Op> constexpr int ROW_ITEMS = THREADS *OutPacket<Op>::SIZE;
template <class Op> constexpr int TILE_ITEMS = ROWS<Op> *ROW_ITEMS<Op>;

// Tiles start on 128-byte lines. Tile 0 is what lies before the first line, and may be empty.
template <class Op> __device__ uint64_t tile_start(const ds_params &params, uint64_t tile) {
  const uint64_t lead = -reinterpret_cast<uintptr_t>(params.out) % 128 / sizeof(Out<Op>);
  return tile == 0 ? 0 : min(lead + (tile - 1) * TILE_ITEMS<Op>, params.count);
}

template <class Op> __device__ Acc<Op> finished(Acc<Op> offset, Out<Op> local) {
  return Op::combine(offset, Op::from_output(local));
}

// Finishes `items` values in packets of type P, one packet a thread at a time for STEPS steps.
template <class Op, class P, int STEPS>
__device__ void finish_tile(const ds_params &params, uint64_t first, int items) {
  Out<Op> *values = static_cast<Out<Op> *>(params.out) + first;
  OverflowWatch<Op> watch(params);
  const bool check = Op::ADDS && watch.is_on();
  const bool reverse = watch.is_on() && params.reverse; // only the check has an order
  const auto position = [](int step) -> int { return (step * THREADS + threadIdx.x) * P::SIZE; };

  P packets[STEPS];
  Out<Op> previous[STEPS] = {};
#pragma unroll
  for (int step = 0; step < STEPS; step++) {
    if (position(step) >= items) break;
    packets[step] = *reinterpret_cast<const P *>(values + position(step));
    if (check)
      previous[step] =
          values[reverse ? min(position(step) + P::SIZE, items - 1) : max(position(step) - 1, 0)];
  }
  const Acc<Op> offset = value_of<Op>(*params.seed);
  if (check) __syncthreads(); // every `previous` is read before its owner changes it

#pragma unroll
  for (int step = 0; step < STEPS; step++) {
    if (position(step) >= items) break;
    Acc<Op> before = finished<Op>(offset, previous[step]);
    const P own = in_order(packets[step], reverse);
    P packet;
    const int start = reverse ? items - position(step) - P::SIZE : position(step);
#pragma unroll
    for (int i = 0; i < P::SIZE; i++) {
      const Acc<Op> after = finished<Op>(offset, own[i]);
      if constexpr (Op::CAN_OVERFLOW && Op::ADDS)
        watch.step(before, after - before, start + i);
      else if (watch.is_on())
        watch.step(offset, Op::from_output(own[i]), start + i);
      packet.set(i, Op::to_output(after));
      before = after;
    }
    *reinterpret_cast<P *>(values + position(step)) = in_order(packet, reverse);
  }
  watch.report(origin_of(params, first, items));
}

template <class Op> __global__ __launch_bounds__(THREADS) void apply(const ds_cuda_launch launch) {
  const ds_params &params = launch.params;
  const uint64_t first = tile_start<Op>(params, blockIdx.x);
  const int items = tile_start<Op>(params, blockIdx.x + 1) - first;
  if (items == TILE_ITEMS<Op>)
    finish_tile<Op, OutPacket<Op>, ROWS<Op>>(params, first, TILE_ITEMS<Op>);
  else
    finish_tile<Op, Packet<Out<Op>, 1>, TILE_ITEMS<Op> / THREADS>(params, first, items);
}

// One thread a tile. The first seam starts at the offset, and the last ones lead to the end.
template <class Op>
__global__ __launch_bounds__(THREADS) void check_seams(const ds_cuda_launch launch) {
  const ds_params &params = launch.params;
  const Out<Op> *values = static_cast<const Out<Op> *>(params.out);
  const uint64_t border = tile_start<Op>(params, uint64_t{blockIdx.x} * THREADS + threadIdx.x);
  const uint64_t seam = origin_of(params, border, 0);
  const auto value = [&](uint64_t index) {
    return Op::from_output(values[in_order(index, params.count, params.reverse)]);
  };
  OverflowWatch<Op> watch(params);
  const Acc<Op> before = seam == 0 ? value_of<Op>(*params.seed) : value(seam - 1);
  watch.step(before, (seam == params.count ? value_of<Op>(*params.end) : value(seam)) - before, 0);
  watch.report(seam);
}

} // namespace ds::fixup
