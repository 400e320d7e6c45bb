// Cheaper ways through a whole packet than a step for each item, for the carries that have one.
//
//   total(term)                    if it TOTALS: of `term(0)` to `term(SIZE - 1)`, as carries
//   scan(running, terms, doubt)    if it SCANS: gives their outputs, and advances `running`
//   scan(running, terms, heads, init)    if it RESTARTS: the same, from `init` again at each head
//
// The last output of a scan is that of `running` itself.
#pragma once

#include "kernels/gpu/device/packet.cuh"
#include "kernels/operators/operators.h"

namespace ds {

template <class Op, int SIZE, class Carry = typename Op::Acc> struct Shortcut {
  static constexpr bool TOTALS = false, SCANS = false, RESTARTS = false;
};

// For a lambda. There nvcc 12.0 looks for a member even in a branch that is discarded.
template <class Op, int SIZE, class Carry, class Terms>
__device__ Items<typename Op::Out, SIZE> scan_from_heads(Carry &running, Terms terms,
                                                         uint32_t heads, Carry init) {
  return Shortcut<Op, SIZE>::scan(running, terms, heads, init);
}

// Four floats cannot take a product's mantissa out of a double's range, so it is rescaled only
// after so many. Until then one factor undoes its scale, as far as a float can tell.
template <class Op, int SIZE> struct Shortcut<Op, SIZE, ds_scaled> {
  static constexpr bool TOTALS = sizeof(typename Op::In) < 8, SCANS = TOTALS, RESTARTS = TOTALS;

  template <class Term> __device__ static ds_scaled total(Term term) {
    ds_scaled product = term(0);
#pragma unroll
    for (int i = 1; i < SIZE; i++) multiply(product, term(i), i);
    return product;
  }

  template <class Terms, class Doubt>
  __device__ static Items<typename Op::Out, SIZE> scan(ds_scaled &running, Terms terms, Doubt &) {
    return scan(running, terms, 0, {});
  }

  template <class Terms>
  __device__ static Items<typename Op::Out, SIZE> scan(ds_scaled &running, Terms terms,
                                                       uint32_t heads, ds_scaled init) {
    Items<typename Op::Out, SIZE> results;
    double factor = 1;
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
      if (i % GROUP == 0) factor = factor_of(running);
      if (heads >> i & 1) running = init, factor = factor_of(init);
      results.set(i, Op::to_output({multiply(running, Op::from_input(terms[i]), i) * factor, 0}));
    }
    return results;
  }

private:
  static constexpr int GROUP = 4;

  __device__ static double factor_of(ds_scaled x) {
    return ds_scale_step(x, 1) * ds_scale_step(x, 2);
  }

  // By the ith term. Gives the mantissa as it is before any rescaling.
  __device__ static double multiply(ds_scaled &product, ds_scaled term, int i) {
    const double mantissa = product.mantissa *= term.mantissa;
    if ((i + 1) % GROUP == 0 || i + 1 == SIZE) product = ds_rescale(ds_rescale(product));
    return mantissa;
  }
};

// Within a packet the rest is a float. Each term has that error once, so it does not add up.
template <class Op, int SIZE> struct Shortcut<Op, SIZE, ds_logsum32> {
  static constexpr bool TOTALS = true, SCANS = true, RESTARTS = false;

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
