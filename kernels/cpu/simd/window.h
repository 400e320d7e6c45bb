// The CPU's fast way to an exact sum, for terms of similar sizes.
//
// Scaled by a power of two, such terms are whole numbers. Each is cut into two or three bins, and
// bin i takes only multiples of 2^(47 i), so that plain additions of doubles round nothing. The
// terms and sums that the bins can hold are the window.
#ifndef DS_KERNELS_CPU_SIMD_WINDOW_H
#define DS_KERNELS_CPU_SIMD_WINDOW_H

#include "kernels/operators/exact/sum.h"

// A bin has 6 bits to spare, and a term fills half of its range at most.
enum { DS_BIN_BITS = 47, DS_MAX_BINS = 3, DS_TERMS_BETWEEN_CARRIES = 112 };

DS_INLINE int ds_bins_for(size_t out_size) { return out_size == sizeof(double) ? 3 : 2; }

// Both the sum before the terms and the sum of their sizes are below 2 to this power.
DS_INLINE int ds_window_bits(int bins) { return DS_BIN_BITS * (bins - 1) + 50; }

// ---- The range of some terms ----

// Orders them by size as far as their exponents go, and is 0 only for a zero.
DS_INLINE uint32_t ds_size_key(double term) {
  const uint64_t bits = ds_bits_of_double(term);
  return ((uint32_t)(bits >> 32) & INT32_MAX) | ((uint32_t)bits != 0);
}

// Starts as {UINT32_MAX, 0}.
typedef struct ds_range {
  uint32_t below_least, most; // the first is one less than a key, so that zeros count for nothing
} ds_range;

DS_INLINE void ds_widen_range(ds_range *range, uint32_t key) {
  range->below_least = key - 1 < range->below_least ? key - 1 : range->below_least;
  range->most = key > range->most ? key : range->most;
}

DS_INLINE int ds_exponent_of_key(uint32_t key) { return (int)(key >> 20) - 1023; }

// ---- Sums in bins, the lowest first ----

DS_INLINE double ds_part_for_bin(double value, int bin) {
  const double rounder = bin == 1 ? 0x1.8p99 : 0x1.8p146; // its last place is the bin's unit
  return (value + rounder) - rounder;
}

DS_INLINE void ds_add_to_bins(double *bins, int count, double scaled) {
  for (int bin = count - 1; bin > 0; bin--) {
    const double part = ds_part_for_bin(scaled, bin);
    bins[bin] += part;
    scaled -= part;
  }
  bins[0] += scaled;
}

DS_INLINE void ds_carry_bins(double *bins, int count) {
  for (int bin = 1; bin < count; bin++) {
    const double carry = ds_part_for_bin(bins[bin - 1], bin);
    bins[bin] += carry;
    bins[bin - 1] -= carry;
  }
}

// Of the two doubles beside the sum, the one that ends in 1. `coarse` is a multiple of the last
// place of `fine`.
DS_INLINE double ds_add_to_odd(double coarse, double fine) {
  const double sum = coarse + fine, error = fine - (sum - coarse);
  const uint64_t bits = ds_bits_of_double(sum), error_bits = ds_bits_of_double(error);
  const uint64_t inexact = (0 - (error_bits & INT64_MAX)) >> 63;
  return ds_double_of_bits((bits - ((bits ^ error_bits) >> 63 & inexact)) | inexact);
}

// Three bins to the nearest double; two to odd, for a narrower type to round from.
DS_INLINE double ds_round_bins(const double *bins, int count) {
  if (count == 2) return ds_add_to_odd(bins[1], bins[0]);
  // If the upper two leave no error, the inner sum is exact. If they do, it is far below `upper`.
  const double upper = bins[2] + bins[1], error = bins[1] - (upper - bins[2]);
  return upper + ds_add_to_odd(error, bins[0]);
}

// ---- Into a window, and out again ----

typedef struct ds_window {
  double scale, unit; // each the other's inverse
} ds_window;

typedef struct ds_window_request {
  ds_range range; // of the terms
  uint64_t count;
  int significand_bits, bins;
  double first_term;
} ds_window_request;

// Moves the sum into the bins as far as it fits, and gives whether all of it did.
DS_INLINE bool ds_pour_into_bins(ds_exact_sum *sum, const ds_window *window, double *bins,
                                 int count) {
  for (int i = 0; i < DS_MAX_BINS && sum->header.present; i++) {
    const double part = ds_round_digits(sum, false), scaled = part * window->scale;
    if (scaled == 0 || scaled != trunc(scaled)) return false;
    ds_add_to_bins(bins, count, scaled);
    ds_exact_add(sum, -part);
  }
  ds_carry_bins(bins, count);
  return !sum->header.present;
}

DS_INLINE void ds_pour_from_bins(ds_exact_sum *sum, const ds_window *window, const double *bins,
                                 int count) {
  for (int bin = 0; bin < count; bin++) ds_exact_add(sum, bins[bin] * window->unit);
}

// The bins know neither infinities nor -0.
DS_INLINE bool ds_suits_bins(const ds_exact_sum *sum, double first_term) {
  const uint32_t seen = sum->header.seen;
  if (seen & DS_SEEN_NAN) return false;
  return seen ? seen & DS_SEEN_OTHER : ds_bits_of_double(first_term) != UINT64_C(1) << 63;
}

// Finds a window for the terms that follow `sum`, and moves the sum into `bins`, which start as
// zeros. If there is none, the sum stays as it was.
DS_INLINE bool ds_open_window(ds_exact_sum *sum, const ds_window_request *request,
                              ds_window *window, double *bins) {
  enum { MIN_UNIT = -1000, MAX_UNIT = 850 }; // so that no scaling leaves the normal doubles
  if (!ds_suits_bins(sum, request->first_term)) return false;
  const ds_range range = request->range;
  const int bits = ds_window_bits(request->bins),
            term_bits = bits - ds_bit_length(request->count - 1);
  const int top = range.most ? ds_exponent_of_key(range.most) + 1 : 0;
  const int bottom = range.most ? ds_exponent_of_key(range.below_least + 1) : 0;
  const int highest = bottom - (request->significand_bits - 1);
  int unit = top - term_bits;
  if (sum->header.present) {
    const int sum_top = ds_exponent_of_key(ds_size_key(ds_round_digits(sum, false))) + 1;
    if (sum_top - bits > unit) unit = sum_top - bits;
  }
  if ((range.most && unit > highest) || unit < MIN_UNIT || unit > MAX_UNIT) return false;

  window->scale = ds_power_of_two(-unit), window->unit = ds_power_of_two(unit);
  if (ds_pour_into_bins(sum, window, bins, request->bins)) return true;
  ds_pour_from_bins(sum, window, bins, request->bins);
  return false;
}

#endif
