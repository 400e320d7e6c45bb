// The plainest algebra: one operator along the whole shard.
//
// An algebra is a carry, with `identity` and `combine`, and these four. A whole warp calls each,
// and each lane passes its own run.
//
//   is_idle(params)                  whether the launch has nothing to do
//   seed(params)                     what precedes the shard
//   reduce(run)                      the run's total
//   scan(run, before, slice_total)   puts the run's results; gives whether the slice has any
#pragma once

#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/device/lanes.cuh"

namespace ds {

template <class Op> struct Plain : Op {
  __device__ static bool is_idle(const ds_params &) { return false; }
  __device__ static Acc<Op> seed(const ds_params &params) { return value_of<Op>(*params.seed); }

  template <class Run> __device__ static Acc<Op> reduce(const Run &run) {
    constexpr int UNROLLED = Op::HEAVY ? 1 : Run::PACKETS;
    const InPacket<Op> *packets = run.in_memory();
    const bool turn = run.params.reverse && !Op::COMMUTES;
    Acc<Op> total = Op::identity();
#pragma unroll UNROLLED
    for (int i = 0; i < Run::PACKETS; i++)
      total = Op::combine(
          total, reduce_packet<Op>(in_order(packets[in_order(i, Run::PACKETS, turn)], turn)));
    return total;
  }

  template <class Run> __device__ static bool scan(const Run &run, Acc<Op> before, Acc<Op>) {
    constexpr int UNROLLED = Op::HEAVY ? 1 : Run::PACKETS;
    static_assert(UNROLLED == Run::PACKETS || sizeof(In<Op>) == sizeof(Out<Op>));
    const ds_params &params = run.params;
    const bool reverse = params.reverse;
    RunScan<Op> own(params, before);
#pragma unroll 1
    for (int start = 0; start < Run::PACKETS; start += UNROLLED) {
      InPacket<Op> terms[UNROLLED];
#pragma unroll
      for (int i = 0; i < UNROLLED; i++) terms[i] = run.terms(start + i);
      if (UNROLLED > 1) __syncwarp(); // widened output lands on other lanes' input
#pragma unroll
      for (int i = 0; i < UNROLLED; i++)
        run.put(start + i, own.scan(in_order(terms[i], reverse), (start + i) * Run::SIZE));
    }

    const uint64_t first = run.first();
    own.watch.report(origin_of(params, first, Run::ITEMS) + params.exclusive);
    const bool holds_lowest = first == 0;
    const bool holds_highest = first < params.count && params.count - first <= Run::ITEMS;
    if (params.exclusive && (reverse ? holds_highest : holds_lowest))
      run.slice.out[reverse ? params.count - 1 - run.slice_first : 0] = output_of<Op>(*params.seed);
    if (reverse ? holds_lowest : holds_highest) write_end<Op>(params, own.running);
    return true;
  }
};

} // namespace ds
