// `logsumexp`. It is carried as top + log(1 + rest), where top is the largest term.
#ifndef DS_KERNELS_OPERATORS_LOGSUMEXP_H
#define DS_KERNELS_OPERATORS_LOGSUMEXP_H

#include <string.h>

#include "base/bits.h"
#include "kernels/operators/define.h"

typedef struct ds_logsum32 {
  double rest;
  float top, unused;
} ds_logsum32;

typedef struct ds_logsum64 {
  double rest, top;
} ds_logsum64;

#ifdef __CUDA_ARCH__
// One instruction each. The logarithm is off by up to 2^-21, too much beside a tiny result.
DS_INLINE float ds_exp32(float x) { return __expf(x); }
DS_INLINE float ds_log1p32(float x) {
  const float series = x + x * x * (-1.F / 2 + x * (1.F / 3 + x * (-1.F / 4 + x * (1.F / 5))));
  const float far = ds_quick_log2(1 + x) * 0.69314718F;
  return x < 1.F / 16 ? series : far;
}

// The next two functions' steps on the bits of a double.
DS_INLINE double ds_raise_two(double shifted, int more) {
  return __hiloint2double((__double2loint(shifted) + 1023 + more) << 20, 0);
}
typedef int ds_twos;
DS_INLINE ds_twos ds_twos_in(double x) { return (__double2hiint(x) - 0x3FE6A09E) >> 20; }
DS_INLINE double ds_drop_twos(double x, ds_twos twos) {
  return __hiloint2double(__double2hiint(x) - (twos << 20), __double2loint(x));
}
DS_INLINE double ds_guess_inverse(double x) { return ds_quick_inverse(x); }
#else
DS_INLINE float ds_exp32(float x) { return expf(x); }
DS_INLINE float ds_log1p32(float x) { return log1pf(x); }

// All in 8 bytes and with no conversion, which any vectors can do.
DS_INLINE double ds_raise_two(double shifted, int more) {
  return ds_double_of_bits((ds_bits_of_double(shifted) + (uint64_t)(1023 + more)) << 52);
}
typedef double ds_twos;
DS_INLINE ds_twos ds_twos_in(double x) {
  const uint64_t twos = (ds_bits_of_double(x) - UINT64_C(0x3FE6A09E00000000)) >> 52;
  return ds_double_of_bits(ds_bits_of_double(0x1p52) | twos) - 0x1p52;
}
DS_INLINE double ds_drop_twos(double x, ds_twos twos) {
  return x * ds_raise_two(0x1.8p52 - twos, 0);
}
DS_INLINE double ds_guess_inverse(double x) { return 1 / x; }
#endif

// The C library's and CUDA's own two branch on special cases, and so cannot overlap with those of
// the next element. These are for x <= 0 and x >= 0, or NaN. Each series is split in two, which
// also overlap.
DS_INLINE double ds_exp64(double x) {
  const double rounder = 0x1.8p52, bounded = x < -750 ? -750 : x;
  const double shifted = bounded * 0x1.71547652B82FEp0 + rounder, twos = shifted - rounder;
  const double r = (bounded - twos * 0x1.62E42FEFA39EFp-1) - twos * 0x1.ABC9E3B39803Fp-56;
  const double s = r * r;
  const double even =
      1 / 2. +
      s * (1 / 24. + s * (1 / 720. + s * (1 / 40320. + s * (1 / 3628800. + s * (1 / 479001600.)))));
  const double odd =
      1 / 6. + s * (1 / 120. + s * (1 / 5040. + s * (1 / 362880. +
                                                     s * (1 / 39916800. + s * (1 / 6227020800.)))));
  const double scale = ds_raise_two(shifted, 100);
#ifdef __CUDA_ARCH__
  const double rest_of_scale = 0x1p-100; // in two steps, for subnormals
#else
  const double rest_of_scale = x < -746 ? 0 : 0x1p-100; // and a CPU is slow to underflow
#endif
  return (1 + (r + s * (even + r * odd))) * scale * rest_of_scale;
}

// 1 + x is 2^twos (1 + f), with f small, and log(1 + f) is 2 atanh(f / (2 + f)).
DS_INLINE double ds_log1p64(double x) {
  const double sum = 1 + x;
  const ds_twos of_sum = ds_twos_in(sum), twos = x > 0.42 ? of_sum : 0;
  const double reduced = ds_drop_twos(sum, twos);
  const double f = twos != 0 ? reduced - 1 : x, divisor = 2 + f;
  const double guess = ds_guess_inverse(divisor), miss = 1 - divisor * guess;
  const double t = f * (guess + guess * (miss + miss * miss)), s = t * t, q = s * s;
  const double even = 2 / 3. + q * (2 / 7. + q * (2 / 11. + q * (2 / 15. + q * (2 / 19.))));
  const double odd = 2 / 5. + q * (2 / 9. + q * (2 / 13. + q * (2 / 17. + q * (2 / 21.))));
  return twos * 0x1.62E42FEFA39EFp-1 + (f - t * (f - s * (even + s * odd)));
}

// exp(-gap), with an error that shrinks with the gap. Slowly rising terms rescale the rest at every
// step, and the errors of a plain expf would add up along them.
DS_INLINE double ds_decay32(float gap) {
  const float x = -gap;
  const float series = // of expm1
      x + x * x * (1.F / 2 + x * (1.F / 6 + x * (1.F / 24 + x * (1.F / 120 + x * (1.F / 720)))));
  const float far = ds_exp32(x);
  const bool near = gap < 0.25F;
  return (near ? 1.0 : 0.0) + (near ? series : far);
}
#ifdef __CUDA_ARCH__
DS_INLINE double ds_decay64(double gap) { return ds_exp64(-gap); }
#else
// The addend is too small to show, and keeps the series out of the slow subnormals.
DS_INLINE double ds_decay64(double gap) { return ds_exp64(-0x1p-120 - gap); }
#endif

// Equal infinities are no gap apart. A NaN goes into the rest, and stays.
#define DS_DEFINE_LOGSUM(bits, real, log1p_of_real)                                                \
  DS_INLINE ds_logsum##bits ds_add_logs##bits(ds_logsum##bits left, ds_logsum##bits right) {       \
    const bool rises = right.top > left.top;                                                       \
    ds_logsum##bits high = rises ? right : left;                                                   \
    const ds_logsum##bits low = rises ? left : right;                                              \
    high.rest += (1 + low.rest) * ds_decay##bits(high.top == low.top ? 0 : high.top - low.top);    \
    return high;                                                                                   \
  }                                                                                                \
  DS_INLINE ds_logsum##bits ds_to_logsum##bits(real value) {                                       \
    ds_logsum##bits x;                                                                             \
    memset(&x, 0, sizeof x);                                                                       \
    x.top = value;                                                                                 \
    return x;                                                                                      \
  }                                                                                                \
  DS_INLINE real ds_from_logsum##bits(ds_logsum##bits x) {                                         \
    return x.top + log1p_of_real((real)x.rest);                                                    \
  }

DS_DEFINE_LOGSUM(32, float, ds_log1p32)
DS_DEFINE_LOGSUM(64, double, ds_log1p64)

#define DS_OP_LOGSUMEXP DISTSCAN_LOGSUMEXP, 0, DS_ROUNDS | DS_NEEDS_SEED | DS_HEAVY
#define DS_TYPE_LOGSUM32 ds_logsum32, ds_to_logsum32, ds_from_logsum32
#define DS_TYPE_LOGSUM64 ds_logsum64, ds_to_logsum64, ds_from_logsum64

// clang-format off
#define DS_LOGSUMEXP_OPERATORS(X)                                                              \
  DS_FLOAT_ROWS(X, logsumexp, LOGSUMEXP, LOGSUM, ds_add_logs32, ds_add_logs64, -INFINITY, -INFINITY)
// clang-format on

DS_LOGSUMEXP_OPERATORS(DS_DEFINE_PLAIN_OPERATOR)

#endif
