// The sums of base + stride * i. Each thread computes its own, so there is nothing to read or
// chain.
#pragma once

#include "kernels/gpu/device/fixup.cuh"

namespace ds::closed_form {

using fixup::THREADS, fixup::TILE_ITEMS;

// Writes `items` values in packets of type P.
template <class Op, class P>
__device__ void write_tile(const ds_params &params, uint64_t first, int items) {
  const Acc<Op> seed = value_of<Op>(*params.seed);
  OverflowWatch<Op> watch(params);
  constexpr int UNROLLED = fixup::ROWS<Op>;
#pragma unroll UNROLLED
  for (int position = threadIdx.x * P::SIZE; position < items; position += THREADS * P::SIZE) {
    const uint64_t index = first + position;
    Acc<Op> before = seed + ds_affine_sum(params.line, index);
    P packet;
#pragma unroll
    for (int i = 0; i < P::SIZE; i++) {
      const Acc<Op> term = ds_affine_term(params.line, index + i), after = before + term;
      if (watch.is_on()) watch.step(before, term, position + i);
      packet.set(i, params.exclusive ? before : after);
      before = after;
    }
    *reinterpret_cast<P *>(static_cast<Out<Op> *>(params.out) + index) = packet;
    if (index + P::SIZE == params.count) write_end<Op>(params, before);
  }
  watch.report(first + params.exclusive);
}

template <class Op> __global__ __launch_bounds__(THREADS) void write(const ds_cuda_launch launch) {
  const ds_params &params = launch.params;
  const uint64_t first = fixup::tile_start<Op>(params, blockIdx.x);
  const int items = fixup::tile_start<Op>(params, blockIdx.x + 1) - first;
  if (items == TILE_ITEMS<Op>)
    write_tile<Op, OutPacket<Op>>(params, first, TILE_ITEMS<Op>);
  else
    write_tile<Op, Packet<Out<Op>, 1>>(params, first, items);
}

} // namespace ds::closed_form
