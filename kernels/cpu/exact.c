// Each scan goes by in blocks of doubles. A stretch of a block that fits a window is summed in its
// bins, and any other one term at a time.
#include "kernels/cpu/exact.h"

#include "base/element.h"
#include "kernels/cpu/window.h"
#include "kernels/operators/exact/steps.h"

enum { BLOCK_ROWS = 512, MIN_FOR_A_WINDOW = 12 };
// Neighbouring columns take turns, so that each line of the cache is fetched once.
enum { STRIP_COLUMNS = 16 };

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

// Within one segment. `results` has room for one more than `count`.
static void scan_stretch(const ds_params *params, ds_exact_sum *sum, const double *terms, int count,
                         double *results) {
  if (results && params->exclusive) *results++ = ds_result_of(sum, params);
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

static void scan_block(const ds_params *params, uint64_t scan, ds_exact_sum *sum, uint64_t row) {
  const ds_track track = ds_track_of(params, scan);
  const uint64_t rows = params->count - row < BLOCK_ROWS ? params->count - row : BLOCK_ROWS;
  const uint64_t first = track.in + row * track.step;
  double terms[BLOCK_ROWS], room[BLOCK_ROWS + 1],
      *results = params->exact.only_totals ? NULL : room;
  FOR_TYPE_AND_STEP(params->exact.dtype, track.step, gather, *params, first, rows, terms);

  uint64_t start = 0, rows_to_period = ds_rows_to_period(params, row);
  const uint64_t watched = params->keys.values || rows_to_period < rows ? rows : 1;
  for (uint64_t i = 0; i < watched; i++) {
    const uint64_t key = params->keys.values ? ds_key_at(&params->keys, first + i * track.step) : 0;
    if (!ds_begins_segment(&sum->header, params, key, &rows_to_period)) continue;
    scan_stretch(params, sum, terms + start, (int)(i - start), results ? results + start : NULL);
    ds_exact_restart(sum, &params->init);
    start = i;
  }
  scan_stretch(params, sum, terms + start, (int)(rows - start), results ? results + start : NULL);
  if (!results) return;
  FOR_TYPE_AND_STEP(params->exact.out_dtype, track.step, scatter, *params,
                    track.out + row * track.step, rows, results);
}

static void scan_strip(const ds_params *params, uint64_t first_scan, uint64_t width) {
  int64_t digits[STRIP_COLUMNS][DS_DIGITS];
  ds_exact_sum sums[STRIP_COLUMNS];
  for (uint64_t i = 0; i < width; i++) {
    sums[i] = ds_empty_sum(digits[i], 1);
    ds_exact_seed(&sums[i], params, first_scan + i);
    ds_exact_begin(&sums[i], params, first_scan + i);
  }
  for (uint64_t row = 0; row < params->count; row += BLOCK_ROWS)
    for (uint64_t i = 0; i < width; i++) scan_block(params, first_scan + i, &sums[i], row);
  for (uint64_t i = 0; i < width; i++) ds_exact_end(&sums[i], params, first_scan + i);
}

static void scan_strips(const ds_params *params) {
  const uint64_t inner = params->batch.inner;
  for (uint64_t outer = 0; outer < params->batch.outer; outer++)
    for (uint64_t column = 0; column < inner; column += STRIP_COLUMNS)
      scan_strip(params, outer * inner + column,
                 inner - column < STRIP_COLUMNS ? inner - column : STRIP_COLUMNS);
}

// The same code again, in vectors twice as wide.
#if DS_HAVE_AVX2
__attribute__((target("avx2"), flatten))
#endif
static void
scan_strips_widely(const ds_params *params) {
  scan_strips(params);
}

// ---- Groups, which take turns term by term ----

size_t ds_cpu_exact_scratch(const ds_params *params) {
  return params->groups ? ds_scans_of(params) * sizeof(ds_exact_total) : 0;
}

static void add_to_group(const ds_params *params, ds_exact_total *total, uint64_t index) {
  ds_exact_sum sum = {total->header, total->digits, 1};
  const double before = params->out && params->exclusive ? ds_result_of(&sum, params) : 0;
  ds_exact_add(&sum, ds_read_term(params, params->exact.dtype, index));
  total->header = sum.header, total->header.filled = 1;
  if (params->out)
    ds_write_result(params->out, params->exact.out_dtype, index,
                    params->exclusive ? before : ds_result_of(&sum, params));
}

static void scan_groups(const ds_params *params, ds_exact_total *totals) {
  const uint64_t inner = params->batch.inner, lines = params->batch.outer * inner;
  for (uint64_t scan = 0; scan < ds_scans_of(params); scan++)
    totals[scan] = params->exact_seed[params->batch.own_seeds ? scan : 0];
  for (uint64_t outer = 0; outer < params->batch.outer; outer++) {
    for (uint64_t step = 0; step < params->count; step++) {
      const uint64_t row = params->reverse ? params->count - 1 - step : step;
      for (uint64_t column = 0; column < inner; column++)
        add_to_group(params, &totals[params->groups[row] * lines + outer * inner + column],
                     (outer * params->count + row) * inner + column);
    }
  }
}

distscan_status ds_cpu_scan_exactly(const ds_worker *worker, const ds_params *params) {
  if (params->groups)
    scan_groups(params, params->exact_end ? params->exact_end : worker->scratch);
  else
    (worker->device->fast_path ? scan_strips_widely : scan_strips)(params);
  return DISTSCAN_SUCCESS;
}
