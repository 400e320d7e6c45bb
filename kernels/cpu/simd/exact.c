// A block of one exact sum, as doubles. Each stretch of it takes the first of these ways that
// serves: a pair of doubles if it is a short segment, a window, or one term at a time.
#include "base/element.h"
#include "kernels/cpu/simd/parts.h"
#include "kernels/cpu/simd/window.h"
#include "kernels/operators/exact/steps.h"

enum { MIN_FOR_A_WINDOW = 12, MAX_FOR_A_PAIR = 128 };

// The loops are apart so that all but the running sums become vector code.
DS_ALWAYS_INLINE void scan_in_bins(const ds_window *window, double *bins, size_t out_size,
                                   const double *terms, int count, double *results) {
  const int bin_count = ds_bins_for(out_size);
  double sums[DS_MAX_BINS][DS_TERMS_BETWEEN_CARRIES];
  for (int i = 0; i < count; i++) {
    double parts[DS_MAX_BINS] = {-0.0, -0.0, -0.0}; // adding to these costs nothing
    ds_add_to_bins(parts, bin_count, terms[i] * window->scale);
    for (int bin = 0; bin < bin_count; bin++) sums[bin][i] = parts[bin];
  }
  for (int i = 0; i < count; i++)
    for (int bin = 0; bin < bin_count; bin++) sums[bin][i] = bins[bin] += sums[bin][i];
  ds_carry_bins(bins, bin_count);
  const double unit = window->unit;
  for (int i = 0; results && i < count; i++) {
    const double sum[DS_MAX_BINS] = {sums[0][i], sums[1][i], sums[bin_count - 1][i]};
    results[i] = ds_round_bins(sum, bin_count) * unit;
  }
}

DS_ALWAYS_INLINE bool scan_in_window(const ds_params *params, size_t out_size, ds_exact_sum *sum,
                                     const double *terms, int count, double *results) {
  const int bin_count = ds_bins_for(out_size);
  ds_range range = {UINT32_MAX, 0};
  for (int i = 0; i < count; i++) ds_widen_range(&range, ds_size_key(terms[i]));
  const ds_window_request request = {range, (uint64_t)count,
                                     ds_significand_bits(params->exact.dtype), bin_count, *terms};
  ds_window window;
  double start[DS_MAX_BINS] = {0};
  if (!ds_open_window(sum, &request, &window, start)) return false;
  double bins[DS_MAX_BINS] = {start[0], start[1], start[2]};
  for (int at = 0; at < count; at += DS_TERMS_BETWEEN_CARRIES)
    scan_in_bins(&window, bins, out_size, terms + at,
                 count - at < DS_TERMS_BETWEEN_CARRIES ? count - at : DS_TERMS_BETWEEN_CARRIES,
                 results ? results + at : NULL);
  ds_pour_from_bins(sum, &window, bins, bin_count);
  return true;
}

// Gives the rounded sum, and what that lacks.
static inline double add_with_error(double one, double other, double *error) {
  const double sum = one + other, taken = sum - one;
  *error = (one - (sum - taken)) + (other - taken);
  return sum;
}

// A whole segment, whose sum nothing else needs. Gives false if two doubles cannot hold it.
static bool scan_in_pair(const ds_params *params, const double *terms, int count, double *results) {
  const bool to_odd = params->exact.out_dtype != DISTSCAN_FLOAT64;
  double high = params->init.filled ? ds_double_of_bits(params->init.accumulator[0]) : -0.0;
  double low = 0, error, lost;
  bool is_exact = true;
  if (params->exclusive) *results++ = params->init.filled ? high : 0;
  for (int i = 0; i < count; i++) {
    high = add_with_error(high, terms[i], &error);
    low = add_with_error(low, error, &lost);
    const double sum = add_with_error(high, low, &error);
    is_exact &= lost == 0 && isfinite(error);
    results[i] = low == 0 ? high : to_odd ? ds_add_to_odd(sum, error) : sum;
  }
  return is_exact;
}

// Once a sum is infinite or NaN, only such terms can change it.
static void scan_beyond_numbers(const ds_params *params, ds_exact_sum *sum, const double *terms,
                                int count, double *results) {
  double result = ds_result_of(sum, params);
  for (int i = 0; i < count; i++) {
    if (!isfinite(terms[i])) ds_exact_add(sum, terms[i]), result = ds_result_of(sum, params);
    if (results) results[i] = result;
  }
}

// Within one segment. `results` has room for one more than `count`.
static void scan_stretch(const ds_params *params, ds_exact_sum *sum, const double *terms, int count,
                         double *results) {
  if (results && params->exclusive) *results++ = ds_result_of(sum, params);
  if (sum->header.seen & DS_SEEN_NAN) {
    scan_beyond_numbers(params, sum, terms, count, results);
    return;
  }
  if (count >= MIN_FOR_A_WINDOW &&
      (params->exact.out_dtype == DISTSCAN_FLOAT64
           ? scan_in_window(params, sizeof(double), sum, terms, count, results)
           : scan_in_window(params, sizeof(float), sum, terms, count, results)))
    return;
  for (int i = 0; i < count; i++) {
    ds_exact_add(sum, terms[i]);
    if (results) results[i] = ds_result_of(sum, params);
  }
}

// Gives a loop its type, and the usual step, as constants.
#define FOR_TYPE_AND_STEP(dtype, step, loop, ...)                                                  \
  if ((dtype) == DISTSCAN_FLOAT64 && (step) == 1)                                                  \
    loop(DISTSCAN_FLOAT64, 1, __VA_ARGS__);                                                        \
  else if ((dtype) == DISTSCAN_FLOAT32 && (step) == 1)                                             \
    loop(DISTSCAN_FLOAT32, 1, __VA_ARGS__);                                                        \
  else                                                                                             \
    loop(dtype, step, __VA_ARGS__)

DS_ALWAYS_INLINE void gather(distscan_dtype dtype, uint64_t step, ds_params params, uint64_t first,
                             uint64_t rows, double *terms) {
  for (uint64_t i = 0; i < rows; i++) terms[i] = ds_read_term(&params, dtype, first + i * step);
}

DS_ALWAYS_INLINE void scatter(distscan_dtype dtype, uint64_t step, ds_params params, uint64_t first,
                              uint64_t rows, const double *results) {
  for (uint64_t i = 0; i < rows; i++)
    ds_write_result(params.out, dtype, first + i * step, results[i]);
}

__attribute__((flatten)) void DS_OF_ISA(ds_sum_exactly)(const ds_params *params, uint64_t scan,
                                                        ds_exact_sum *sum, uint64_t row,
                                                        uint64_t rows, bool has_results) {
  const ds_track track = ds_track_of(params, scan);
  const uint64_t first = track.in + row * track.step;
  double terms[DS_EXACT_BLOCK_ROWS], room[DS_EXACT_BLOCK_ROWS + 1];
  double *results = has_results ? room : NULL;
  FOR_TYPE_AND_STEP(params->exact.dtype, track.step, gather, *params, first, rows, terms);

  uint64_t start = 0, rows_to_period = ds_rows_to_period(params, row);
  const uint64_t watched = params->keys.values || rows_to_period < rows ? rows : 1;
  bool has_restarted = false;
  for (uint64_t i = 0; i < watched; i++) {
    const uint64_t key = params->keys.values ? ds_key_at(&params->keys, first + i * track.step) : 0;
    if (!ds_begins_segment(&sum->header, params, key, &rows_to_period)) continue;
    const int count = (int)(i - start);
    if (results && !(has_restarted && count <= MAX_FOR_A_PAIR &&
                     scan_in_pair(params, terms + start, count, results + start)))
      scan_stretch(params, sum, terms + start, count, results + start);
    ds_exact_restart(sum, &params->init);
    start = i, has_restarted = true;
  }
  scan_stretch(params, sum, terms + start, (int)(rows - start), results ? results + start : NULL);
  if (!results) return;
  FOR_TYPE_AND_STEP(params->exact.out_dtype, track.step, scatter, *params,
                    track.out + row * track.step, rows, results);
}
