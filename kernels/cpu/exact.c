#include "kernels/cpu/exact.h"

#include "kernels/cpu/driver.h"
#include "kernels/cpu/simd/isa.h"
#include "kernels/operators/exact/steps.h"

// Neighbouring columns take turns, so that each line of the cache is fetched once.
enum { STRIP_COLUMNS = 16, ITEMS_PER_THREAD = 1 << 15 };

static ds_exact_sum sum_in(const ds_chunk *chunk, size_t i) {
  ds_exact_total *total = (ds_exact_total *)chunk->carries + i;
  return (ds_exact_sum){total->header, total->digits, 1};
}

static void keep_sum(const ds_chunk *chunk, size_t i, const ds_exact_sum *sum) {
  ((ds_exact_total *)chunk->carries)[i].header = sum->header;
}

static void open_strip(const ds_chunk *chunk) {
  for (size_t i = 0; i < chunk->width; i++) {
    ds_exact_sum sum = ds_empty_sum(((ds_exact_total *)chunk->carries)[i].digits, 1);
    ds_exact_seed(&sum, chunk->params, ds_first_scan_of(chunk) + i);
    ds_exact_begin(&sum, chunk->params, ds_first_scan_of(chunk) + i);
    keep_sum(chunk, i, &sum);
  }
}

static void scan_chunk(const ds_chunk *chunk) {
  const uint64_t end = chunk->first + chunk->rows;
  for (uint64_t row = chunk->first; row < end; row += DS_EXACT_BLOCK_ROWS) {
    for (size_t i = 0; i < chunk->width; i++) {
      ds_exact_sum sum = sum_in(chunk, i);
      chunk->worker->device->isa->sum_exactly(chunk->params, ds_first_scan_of(chunk) + i, &sum, row,
                                              ds_at_most(end - row, DS_EXACT_BLOCK_ROWS),
                                              chunk->has_results);
      keep_sum(chunk, i, &sum);
    }
  }
}

static void close_strip(const ds_chunk *chunk) {
  for (size_t i = 0; i < chunk->width; i++) {
    const ds_exact_sum sum = sum_in(chunk, i);
    ds_exact_end(&sum, chunk->params, ds_first_scan_of(chunk) + i);
  }
}

// ---- Groups, which take turns term by term ----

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

void ds_cpu_scan_exactly(const ds_worker *worker, const ds_params *params, bool has_results) {
  static const ds_cpu_kernel kernel = {.open = open_strip,
                                       .run = scan_chunk,
                                       .close = close_strip,
                                       .min_width = STRIP_COLUMNS,
                                       .max_width = STRIP_COLUMNS,
                                       .items = DS_CHUNK_BYTES / sizeof(double),
                                       .min_rows = DS_EXACT_BLOCK_ROWS,
                                       .items_per_thread = ITEMS_PER_THREAD};
  if (params->groups)
    scan_groups(params, params->exact_end ? params->exact_end : worker->scratch);
  else
    ds_drive(worker, params, &kernel, has_results);
}
