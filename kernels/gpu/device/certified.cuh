// The fast way to an exact sum: a float sum that knows how far off it is.
//
// Each addition's rounding error is a double, which Knuth's two-sum finds. Those errors are summed
// twice, rounding down and rounding up, so the true sum lies between two bounds some 100 bits
// apart, and on both while nothing has been lost. An output is certain if both round to it. One
// that is not raises a doubt, and exact.h says what happens then.
#pragma once

#include "kernels/gpu/device/thread.cuh"
#include "kernels/gpu/exact.h"

namespace ds {

struct Bounded {
  double rounded;
  double least, most; // by which that exceeds the true sum; to subtract +0 keeps a sum of -0

  __device__ static Bounded of_nothing() { return {-0.0, 0, 0}; }

  // To the nearest double; or to odd, for a narrower type to round from.
  __device__ double lower(bool to_odd) const { return less(most, to_odd); }
  __device__ double upper(bool to_odd) const { return less(least, to_odd); }

  __device__ Bounded plus(double term) const {
    const double sum = rounded + term, taken = sum - rounded;
    const double excess = ((sum - taken) - rounded) + (taken - term);
    return {sum, __dadd_rd(least, excess), __dadd_ru(most, excess)};
  }

private:
  __device__ double less(double excess, bool to_odd) const {
    if (!to_odd) return rounded - excess;
    const double down = __dadd_rd(rounded, -excess), up = __dadd_ru(rounded, -excess);
    return __double2loint(down) & 1 ? down : up;
  }
};

// From a float sum, whose types and conversions it keeps.
template <class Sum> struct Certified : Sum {
  static constexpr bool HEAVY = true, CERTIFIES = true,
                        IS_SHORT = sizeof(typename Sum::Out) < sizeof(double);
  using Acc = Bounded;
  using typename Sum::In, typename Sum::Out;
  static_assert(sizeof(Acc) == DS_BOUNDED_BYTES, "as the host has it");

  __device__ static bool is_idle(const ds_params &params) {
    return params.exact.follows_trial && *params.exact.doubt;
  }
  __device__ static bool has_results(const ds_params &params) { return !params.exact.only_totals; }

  __device__ static Acc identity() { return Bounded::of_nothing(); }
  __device__ static Acc combine(Acc left, Acc right) {
    return Acc{left.rounded, __dadd_rd(left.least, right.least), __dadd_ru(left.most, right.most)}
        .plus(right.rounded);
  }
  __device__ static Acc from_input(In term) { return step(identity(), {}, term, true); }

  // No sum overflows, since a term that could make it do so spoils the bounds instead. So one that
  // is not finite has met an infinity or a NaN, and is right.
  __device__ static Acc step(Acc before, typename Sum::Coeff, In term, bool) {
    const double value = Sum::from_input(term);
    const bool is_huge = !IS_SHORT && fabs(value) >= DS_HUGE_TERM && isfinite(value);
    if (is_huge) before.least = NAN;
    return before.plus(is_huge ? 0 : value);
  }

  // Each device would make a NaN of its own.
  __device__ static Out to_output(Acc sum) {
    const Out result = Sum::to_output(isfinite(sum.rounded) ? sum.lower(IS_SHORT) : sum.rounded);
    return isnan(sum.rounded) ? quiet_nan() : result;
  }
  __device__ static bool is_certain(Acc sum) {
    return !isfinite(sum.rounded) | are_same(Sum::to_output(sum.upper(IS_SHORT)), to_output(sum));
  }

  __device__ static double widened(In term) { return Sum::from_input(term); }
  __device__ static Out nearest(double value) { return Sum::to_output(value); }

  // A tiny sum may round to either zero.
  __device__ static bool are_same(Out one, Out other) {
    if constexpr (sizeof(Out) == sizeof(float))
      return __float_as_uint(one) == __float_as_uint(other);
    else
      return one == other;
  }

  // Infinity, with the first bit of its fraction set.
  __device__ static Out quiet_nan() {
    if constexpr (IS_NARROW<Sum>) {
      const uint32_t infinity = Sum::to_output(INFINITY);
      return infinity | infinity >> 1;
    } else if constexpr (IS_SHORT) {
      return __uint_as_float(0x7FC00000);
    } else {
      return __longlong_as_double(0x7FF8000000000000);
    }
  }
};

// A short output is nearly always certain from plain bounds, without their rounding to odd.
template <class Op, int SIZE> struct Shortcut<Op, SIZE, Bounded> {
  static constexpr bool TOTALS = false, SCANS = sizeof(Out<Op>) < sizeof(double), RESTARTS = false;

  template <class Terms>
  __device__ static Items<Out<Op>, SIZE> scan(Bounded &running, Terms terms, Doubt<Op> &doubt) {
    Items<Out<Op>, SIZE> results;
    Bounded sum = running;
    bool is_certain = true;
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
      sum = Op::step(sum, {}, terms[i], false);
      const Out<Op> upper = Op::nearest(__dadd_ru(sum.rounded, -sum.least));
      is_certain &= Op::are_same(upper, Op::nearest(__dadd_rd(sum.rounded, -sum.most)));
      results.set(i, upper);
    }
    if (is_certain && isfinite(sum.rounded)) {
      running = sum;
    } else if (isnan(running.rounded)) {
#pragma unroll
      for (int i = 0; i < SIZE; i++) results.set(i, Op::quiet_nan());
    } else {
#pragma unroll
      for (int i = 0; i < SIZE; i++) {
        running = Op::step(running, {}, terms[i], false);
        results.set(i, Op::to_output(running));
        doubt.see(running);
      }
    }
    return results;
  }
};

} // namespace ds
