// Cheaper ways through a whole packet than a step for each item, for the carries that have one.
//
//   total(term)                    if it TOTALS: of `term(0)` to `term(SIZE - 1)`, as carries
//   scan(running, terms, doubt)    if it SCANS: gives their outputs, and advances `running`
//
// The last output of a scan is that of `running` itself.
#pragma once

#include "kernels/gpu/device/packet.cuh"
#include "kernels/operators/operators.h"

namespace ds {

template <class Op, int SIZE, class Carry = typename Op::Acc> struct Shortcut {
  static constexpr bool TOTALS = false, SCANS = false;
};

// Within a packet the rest is a float. Each term has that error once, so it does not add up.
template <class Op, int SIZE> struct Shortcut<Op, SIZE, ds_logsum32> {
  static constexpr bool TOTALS = true, SCANS = true;

  template <class Term> __device__ static ds_logsum32 total(Term term) {
    float top = term(0).top, rest = 0, ties = -1;
#pragma unroll
    for (int i = 1; i < SIZE; i++) top = fmaxf(top, term(i).top);
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
      const float share = decay(top - term(i).top);
      if (term(i).top == top)
        ties += 1;
      else
        rest += share;
    }
    return {rest + ties, top, 0};
  }

  template <class Terms, class Doubt>
  __device__ static Items<typename Op::Out, SIZE> scan(ds_logsum32 &running, Terms terms, Doubt &) {
    const auto term = [&](int i) { return Op::from_input(terms[i]); };
    Items<typename Op::Out, SIZE> results;
    float top = running.top, rest = running.rest;
#pragma unroll
    for (int i = 0; i < SIZE - 1; i++) {
      const float next = term(i).top, share = next == top ? 1 : decay(fabsf(next - top));
      rest = rest * (next > top ? share : 1) + share;
      top = fmaxf(top, next);
      results.set(i, Op::to_output({rest, top, 0}));
    }
    running = ds_add_logs32(running, total(term));
    results.set(SIZE - 1, Op::to_output(running));
    return results;
  }

private:
  __device__ static float decay(float gap) { return ds_quick_exp2(gap * -1.44269504F); }
};

} // namespace ds
