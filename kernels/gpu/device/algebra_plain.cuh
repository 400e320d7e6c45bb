// The plainest algebra: one operator along the whole shard.
//
// An algebra is an operator, whose carry the chain joins, and these three. A whole warp calls each,
// and each lane passes its own run.
//
//   seed(params)        what precedes the shard
//   reduce(run)         the run's total
//   scan(run, before)   puts the run's results, and writes the shard's end if it has that
#pragma once

#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/device/certified_run.cuh"
#include "kernels/gpu/device/lanes.cuh"

namespace ds {

template <class Op> struct Plain : Op {
  __device__ static Acc<Op> seed(const ds_params &params) { return value_of<Op>(*params.seed); }

  template <class Run> __device__ static Acc<Op> reduce(const Run &run) {
    // Unrolling gains a wide certified sum 1%, and costs a narrow one 2%.
    constexpr int UNROLLED = Op::HEAVY && (!Op::CERTIFIES || IS_NARROW<Op>) ? 1 : Run::PACKETS;
    const InPacket<Op> *packets = run.in_memory();
    const bool turn = run.params.reverse && !Op::COMMUTES;
    Acc<Op> total = Op::identity();
#pragma unroll UNROLLED
    for (int i = 0; i < Run::PACKETS; i++)
      total = add_packet<Op>(total, in_order(packets[in_order(i, Run::PACKETS, turn)], turn));
    return total;
  }

  template <class Run> __device__ static void scan(const Run &run, Acc<Op> before) {
    constexpr int UNROLLED = Op::HEAVY ? 1 : Run::PACKETS;
    static_assert(UNROLLED == Run::PACKETS || sizeof(In<Op>) == sizeof(Out<Op>));
    const ds_params &params = run.params;
    const bool reverse = params.reverse;
    const uint64_t first = run.first();
    const bool holds_lowest = first == 0;
    const bool holds_highest = first < params.count && params.count - first <= Run::ITEMS;
    const bool holds_end = reverse ? holds_lowest : holds_highest;
    if (Op::CERTIFIES && !Op::has_results(params) && !__any_sync(ALL_LANES, holds_end)) return;
    if constexpr (Op::CERTIFIES && sizeof(Out<Op>) < sizeof(double))
      if (!holds_lowest && !holds_highest && scan_bracketed<Op>(run, before)) return;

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

    own.doubt.report(params);
    own.watch.report(origin_of(params, first, Run::ITEMS) + params.exclusive);
    if (params.exclusive && params.waves.first == 0 && (reverse ? holds_highest : holds_lowest))
      run.slice.out[reverse ? params.count - 1 - run.slice_first : 0] = output_of<Op>(*params.seed);
    // The last output must be the total, even in the middle of a packet.
    if (Shortcut<Op, Run::SIZE>::SCANS && holds_end && !reverse && !params.exclusive)
      run.slice.out[params.count - 1 - run.slice_first] = Op::to_output(own.running);
    if (holds_end) write_end<Op>(params, own.running);
  }
};

} // namespace ds
