// A short cut through a whole run of a certified sum, for outputs shorter than a double.
//
// It only sums the terms rounding down and rounding up, in a fifth of the additions. Those bounds
// drift apart by a double's last place for each term, which seldom shows within one run.
#pragma once

#include "kernels/gpu/device/certified.cuh"
#include "kernels/gpu/device/lanes.cuh"

namespace ds {

template <class Op> struct Bracketing : Op {
  struct Acc {
    double lower, upper; // the latter has the right sign for a sum of 0
  };

  __device__ static Acc from(Bounded sum) {
    if (isinf(sum.rounded)) return {sum.rounded, sum.rounded};
    return {__dadd_rd(sum.rounded, -sum.most), __dadd_ru(sum.rounded, -sum.least)};
  }
  __device__ static Acc from_input(In<Op> term) { return {Op::widened(term), Op::widened(term)}; }
  __device__ static Acc step(Acc before, typename Op::Coeff, In<Op> term, bool) {
    const Acc own = from_input(term);
    return {__dadd_rd(before.lower, own.lower), __dadd_ru(before.upper, own.upper)};
  }
  __device__ static Out<Op> to_output(Acc sum) { return Op::nearest(sum.upper); }
  __device__ static bool is_certain(Acc sum) {
    return (sum.lower == sum.upper) | Op::are_same(Op::nearest(sum.lower), to_output(sum));
  }
};

// Puts the run's results if all of them are certain, and else leaves its terms as they are.
template <class Op, class Run> __device__ bool scan_bracketed(const Run &run, Bounded before) {
  OutPacket<Op> results[Run::PACKETS];
  if (isnan(before.rounded)) {
#pragma unroll
    for (int i = 0; i < Run::ITEMS; i++) results[i / Run::SIZE].set(i % Run::SIZE, Op::quiet_nan());
  } else {
    RunScan<Bracketing<Op>> own(run.params, Bracketing<Op>::from(before));
#pragma unroll
    for (int i = 0; i < Run::PACKETS; i++)
      results[i] = own.scan(in_order(run.terms(i), run.params.reverse), i * Run::SIZE);
    if (own.doubt.is_raised || isnan(own.running.upper)) return false;
  }
#pragma unroll
  for (int i = 0; i < Run::PACKETS; i++) run.put(i, results[i]);
  return true;
}

} // namespace ds
