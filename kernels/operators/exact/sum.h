// The exact sum of any doubles, and its one rounding. Compiles as C and as CUDA.
//
// The sum is a whole number of 2^-1074, in digits of 60 bits that each have a sign of their own. So
// a term touches two digits, no sign is ever extended, and the top two digits and the sign of the
// next decide the rounding. A digit carries only once it is 3/4 full, so no input can make carries
// run back and forth.
#ifndef DS_KERNELS_OPERATORS_EXACT_SUM_H
#define DS_KERNELS_OPERATORS_EXACT_SUM_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/bits.h"
#include "base/inline.h"

// 37 digits hold 2^64 of the largest double.
enum { DS_DIGIT_BITS = 60, DS_DIGITS = 37, DS_MIN_EXPONENT = -1074 };

// What the digits cannot tell.
enum {
  DS_SEEN_MINUS_ZERO = 1,
  DS_SEEN_OTHER = 2, // than -0, which alone sums to -0
  DS_SEEN_PLUS_INFINITY = 4,
  DS_SEEN_MINUS_INFINITY = 8,
  DS_SEEN_NAN = DS_SEEN_PLUS_INFINITY | DS_SEEN_MINUS_INFINITY
};

// All zeros is the sum of nothing.
typedef struct ds_exact_header {
  uint64_t present; // a bit for each digit that is not 0; the others' memory means nothing
  uint32_t seen;
  uint16_t filled, restarts; // these four are as in a ds_carry
  uint64_t opening, closing;
} ds_exact_header;

// A sum at work. A GPU's threads interleave their digits.
typedef struct ds_exact_sum {
  ds_exact_header header;
  int64_t *digits;
  int stride;
} ds_exact_sum;

// A sum at rest: what a stretch of the array hands to the next.
typedef struct ds_exact_total {
  ds_exact_header header;
  int64_t digits[DS_DIGITS];
} ds_exact_total;

// For an exponent from -1022 to 1023.
DS_INLINE double ds_power_of_two(int exponent) {
  return ds_double_of_bits((uint64_t)(exponent + 1023) << 52);
}

DS_INLINE int ds_bit_length(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll((long long)bits);
#else
  return bits ? 64 - __builtin_clzll(bits) : 0;
#endif
}

DS_INLINE int64_t *ds_digit_at(const ds_exact_sum *sum, int place) {
  return sum->digits + (ptrdiff_t)place * sum->stride;
}

DS_INLINE int64_t ds_digit(const ds_exact_sum *sum, int place) {
  return sum->header.present >> place & 1 ? *ds_digit_at(sum, place) : 0;
}

// Adds `amount` at `place`, and `next_amount` one higher. Each is below 2^60 in size.
DS_INLINE void ds_add_digits(ds_exact_sum *sum, int place, int64_t amount, int64_t next_amount) {
  const int64_t base = INT64_C(1) << DS_DIGIT_BITS, most = base / 4 * 3;
  for (; (amount | next_amount) != 0; place++) {
    int64_t digit = ds_digit(sum, place) + amount;
    const int64_t carry = (digit > most) - (digit < -most);
    digit -= carry * base;
    *ds_digit_at(sum, place) = digit;
    const uint64_t bit = UINT64_C(1) << place;
    sum->header.present = digit ? sum->header.present | bit : sum->header.present & ~bit;
    amount = next_amount + carry, next_amount = 0;
  }
}

DS_INLINE void ds_exact_add(ds_exact_sum *sum, double term) {
  const uint64_t bits = ds_bits_of_double(term), hidden_bit = UINT64_C(1) << 52;
  const uint64_t fraction = bits & (hidden_bit - 1);
  const unsigned field = (unsigned)(bits >> 52) & 0x7FF;
  const bool negative = bits >> 63;
  if (field == 0x7FF) {
    const uint32_t infinity = negative ? DS_SEEN_MINUS_INFINITY : DS_SEEN_PLUS_INFINITY;
    sum->header.seen |= fraction ? (uint32_t)DS_SEEN_NAN : infinity;
    return;
  }
  sum->header.seen |= bits == UINT64_C(1) << 63 ? DS_SEEN_MINUS_ZERO : DS_SEEN_OTHER;
  const uint64_t significand = field ? fraction | hidden_bit : fraction;
  const unsigned position = (field - (field != 0)) & 0x7FF, shift = position % DS_DIGIT_BITS;
  const int64_t low = (int64_t)(significand << shift & ((UINT64_C(1) << DS_DIGIT_BITS) - 1));
  const int64_t high = (int64_t)(significand >> (DS_DIGIT_BITS - shift));
  ds_add_digits(sum, (int)(position / DS_DIGIT_BITS), negative ? -low : low,
                negative ? -high : high);
}

// Drops low bits, but keeps a last 1 if any was set. A later, shorter rounding then comes out as if
// it were the only one.
DS_INLINE uint64_t ds_shift_to_odd(uint64_t bits, int shift) {
  return bits >> shift | ((bits & ((UINT64_C(1) << shift) - 1)) != 0);
}

DS_INLINE double ds_round_digits(const ds_exact_sum *sum, bool to_odd) {
  const int top = ds_bit_length(sum->header.present) - 1;
  const int third = ds_bit_length(sum->header.present & ((UINT64_C(1) << top) - 1) >> 1) - 1;
  const int64_t first = *ds_digit_at(sum, top);
  // All that lies below the second digit counts as a half, with its sign.
  int64_t halves = top > 0 ? 2 * ds_digit(sum, top - 1) : 0;
  if (third >= 0) halves += *ds_digit_at(sum, third) < 0 ? -1 : 1;
  if (first < 0) halves = -halves;
  const uint64_t high = (uint64_t)(first < 0 ? -first : first) - (halves < 0);
  const uint64_t low = (uint64_t)halves & ((UINT64_C(2) << DS_DIGIT_BITS) - 1);

  const int length = ds_bit_length(high), spare = to_odd ? 8 : 0;
  const uint64_t leading = high << (DS_DIGIT_BITS + 1 - length) | ds_shift_to_odd(low, length);
  const int exponent = DS_MIN_EXPONENT + DS_DIGIT_BITS * (top - 1) - 1 + length + spare;
  // A subnormal sum is exact, so the scaling cannot round it again.
  const double size = (double)(int64_t)ds_shift_to_odd(leading, spare) *
                      ds_power_of_two(exponent / 2) * ds_power_of_two(exponent - exponent / 2);
  return first < 0 ? -size : size;
}

// To the nearest double, ties to even; or `to_odd`, for a narrower type to round from.
DS_INLINE double ds_exact_round(const ds_exact_sum *sum, bool to_odd) {
  const uint32_t seen = sum->header.seen, special = seen & DS_SEEN_NAN;
  if (special == DS_SEEN_NAN) return NAN;
  if (special) return special == DS_SEEN_PLUS_INFINITY ? INFINITY : -INFINITY;
  if (sum->header.present) return ds_round_digits(sum, to_odd);
  return seen == DS_SEEN_MINUS_ZERO ? -0.0 : 0.0;
}

DS_INLINE void ds_exact_save(const ds_exact_sum *sum, ds_exact_total *total) {
  total->header = sum->header;
  for (uint64_t left = sum->header.present; left;) {
    const int place = ds_bit_length(left) - 1;
    total->digits[place] = *ds_digit_at(sum, place);
    left ^= UINT64_C(1) << place;
  }
}

#endif
