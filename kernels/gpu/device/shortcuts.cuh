// Cheaper ways through a whole packet than a step for each item, for the carries that have one.
//
//   total(term)                 of `term(0)` to `term(SIZE - 1)`, which are carries
//   scan(running, term, show)   calls show(i, carry) for each, and advances `running` over them
//
// The last carry that a scan shows is `running` itself. The others may be less precise, since only
// an output is made of them.
#pragma once

#include "kernels/operators/operators.h"

namespace ds {

template <class Carry, int SIZE> struct Shortcut { static constexpr bool EXISTS = false; };

// Within a packet the rest is a float. Each term has that error once, so it does not add up.
template <int SIZE> struct Shortcut<ds_logsum32, SIZE> {
  static constexpr bool EXISTS = true;

  template <class Term> __device__ static ds_logsum32 total(Term term) {
    float top = term(0).top, rest = 0, ties = -1;
#pragma unroll
    for (int i = 1; i < SIZE; i++) top = fmaxf(top, term(i).top);
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
      const float share = ds_exp32(term(i).top - top);
      if (term(i).top == top)
        ties += 1;
      else
        rest += share;
    }
    return {rest + ties, top, 0};
  }

  template <class Term, class Show>
  __device__ static void scan(ds_logsum32 &running, Term term, Show show) {
    float top = running.top, rest = running.rest;
#pragma unroll
    for (int i = 0; i < SIZE - 1; i++) {
      const float next = term(i).top, share = next == top ? 1 : ds_exp32(-fabsf(next - top));
      rest = rest * (next > top ? share : 1) + share;
      top = fmaxf(top, next);
      show(i, ds_logsum32{rest, top, 0});
    }
    running = ds_add_logs32(running, total(term));
    show(SIZE - 1, running);
  }
};

} // namespace ds
