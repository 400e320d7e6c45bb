#include "kernels/cpu/columns.h"

#include "base/element.h"
#include "kernels/cpu/convert.h"
#include "kernels/operators/segments.h"

// A block is whole rows or part of one, so its elements are always consecutive in memory.
enum { BLOCK_ITEMS = 1024 };

typedef struct strip {
  const ds_operator *op;
  const ds_params *params;
  uint64_t outer, column; // of its first scan
  size_t width;
  ds_carry *carries;
} strip;

static uint64_t at_most(uint64_t count, uint64_t most) { return count < most ? count : most; }

// Turns the order of the scan into memory's, and back.
static uint64_t turned(const ds_params *params, uint64_t index, uint64_t count) {
  return params->reverse ? count - 1 - index : index;
}

static uint64_t first_scan(const strip *s) { return s->outer * s->params->batch.inner + s->column; }

// Where the strip's part of a row lies, in an array with so many rows to a scan.
static uint64_t index_of(const strip *s, uint64_t row, uint64_t rows) {
  return (s->outer * rows + turned(s->params, row, rows)) * s->params->batch.inner + s->column;
}

// Whether the keys put a head between each of `count` elements and the one a row above it.
DS_ALWAYS_INLINE void find_key_heads(size_t size, const ds_params *params, uint64_t lower,
                                     size_t count, bool *restrict key_heads) {
  const ds_keys keys = params->keys;
  const uint64_t upper = lower + params->batch.inner;
  for (size_t i = 0; i < count; i++)
    key_heads[i] = ds_bits_at(size, keys.values, upper + i) !=
                   (keys.by_key ? ds_bits_at(size, keys.values, lower + i) : 0);
}

// For `rows` rows from `first` on, in memory's order.
static void find_heads(const strip *s, uint64_t first, size_t rows, bool *heads) {
  const ds_params *params = s->params;
  const size_t width = s->width, skipped = first == 0;
  memset(heads, 0, rows * width);
  if (params->keys.values && rows > skipped) {
    const uint64_t lower =
        index_of(s, params->reverse ? first + rows - 1 : first + skipped - 1, params->count);
    bool *key_heads = heads + (params->reverse ? 0 : skipped * width);
    for (size_t size = 1; size <= sizeof(uint64_t); size *= 2) // unrolled, a loop for each size
      if (size == params->keys.size)
        find_key_heads(size, params, lower, (rows - skipped) * width, key_heads);
  }
  for (size_t i = 0; first == 0 && i < width; i++)
    heads[turned(params, 0, rows) * width + i] = !ds_seed_of(params, first_scan(s) + i)->filled;
  const uint64_t period = params->batch.period;
  if (!period) return;
  for (uint64_t row = (period - (first + params->batch.phase) % period) % period; row < rows;
       row += period)
    memset(heads + turned(params, row, rows) * width, true, width);
}

// A step of an exclusive scan shows in the next row, unless a segment begins there.
static bool is_shown(const strip *s, uint64_t row, size_t i) {
  const ds_params *params = s->params;
  if (!params->exclusive || params->batch.extra_row) return true;
  if (row + 1 == params->count) return ds_shows_end(params, first_scan(s) + i);
  strip one = *s;
  one.column += i, one.width = 1;
  bool head = false;
  find_heads(&one, row + 1, 1, &head);
  return !head;
}

// Gives whether it found one.
static bool report_overflow(const strip *s, uint64_t first, const ds_row_block *block) {
  const ds_params *params = s->params;
  const ds_batch *batch = &params->batch;
  for (size_t row = 0; row < block->rows; row++) {
    for (size_t place = 0; place < s->width; place++) {
      const size_t i = turned(params, place, s->width);
      if (!block->overflows[turned(params, row, block->rows) * s->width + i] ||
          !is_shown(s, first + row, i))
        continue;
      const uint64_t whole_row = turned(params, s->outer, batch->outer) * batch->whole_rows +
                                 batch->rows_before + first + row + params->exclusive;
      *params->overflow =
          at_most(*params->overflow,
                  whole_row * batch->inner + turned(params, s->column + i, batch->inner));
      return true;
    }
  }
  return false;
}

#define WIDEN_COEFFS(dtype)                                                                        \
  case dtype:                                                                                      \
    for (size_t i = 0; i < count; i++) room[i] = ds_real_at(dtype, params->coeffs, first + i);     \
    return room;

// A float recurrence steps in doubles.
static const void *coeffs_from(const ds_params *params, uint64_t first, size_t count,
                               double *room) {
  switch (params->coeff_dtype) {
    WIDEN_COEFFS(DISTSCAN_FLOAT16)
    WIDEN_COEFFS(DISTSCAN_BFLOAT16)
    WIDEN_COEFFS(DISTSCAN_FLOAT32)
  default: return (const char *)params->coeffs + first * ds_size_of(params->coeff_dtype);
  }
}

static void scan_rows(const strip *s) {
  const ds_params *params = s->params;
  const ds_operator *op = s->op;
  uint64_t converted[BLOCK_ITEMS];
  double coeffs[BLOCK_ITEMS];
  bool heads[BLOCK_ITEMS], overflows[BLOCK_ITEMS];
  ds_row_block block = {.params = params,
                        .width = s->width,
                        .heads = heads,
                        .carries = s->carries,
                        .overflows =
                            params->out && params->check != DS_CHECK_NONE ? overflows : NULL};
  const size_t most_rows = s->width == params->batch.inner ? BLOCK_ITEMS / s->width : 1;
  for (uint64_t first = 0; first < params->count; first += block.rows) {
    block.rows = at_most(params->count - first, most_rows);
    const uint64_t lowest = params->reverse ? first + block.rows - 1 : first;
    const uint64_t at = index_of(s, lowest, params->count);
    block.in = ds_cpu_convert(op, (const char *)params->in + at * op->in_size,
                              block.rows * s->width, converted);
    if (params->coeffs) block.coeffs = coeffs_from(params, at, block.rows * s->width, coeffs);
    if (params->out)
      block.out = (char *)params->out + index_of(s, lowest, ds_rows_of(params)) * op->out_size;
    find_heads(s, first, block.rows, heads);
    if (op->row_loop(&block) && report_overflow(s, first, &block)) block.overflows = NULL;
  }
}

static void scan_strip(const strip *s) {
  const ds_params *params = s->params;
  for (size_t i = 0; i < s->width; i++) {
    const ds_carry *seed = ds_seed_of(params, first_scan(s) + i);
    s->carries[i] = seed->filled ? *seed : params->init;
    s->carries[i].filled |= params->count > 0;
  }
  scan_rows(s);
  for (size_t i = 0; i < s->width; i++) {
    if (params->out && params->batch.extra_row)
      s->op->carry->to_output(&s->carries[i],
                              (char *)params->out +
                                  (index_of(s, params->count, params->count + 1) + i) *
                                      s->op->out_size);
    if (!params->end) continue;
    ds_set_end_keys(params, s->outer, s->column + i, &s->carries[i]);
    params->end[first_scan(s) + i] = s->carries[i];
  }
}

size_t ds_cpu_columns_scratch(uint64_t scans) {
  return at_most(scans, BLOCK_ITEMS) * sizeof(ds_carry);
}

distscan_status ds_cpu_scan_columns(const ds_worker *worker, const ds_params *params) {
  strip s = {.op = worker->op, .params = params, .carries = worker->scratch};
  for (; s.outer < params->batch.outer; s.outer++) {
    for (s.column = 0; s.column < params->batch.inner; s.column += s.width) {
      s.width = at_most(params->batch.inner - s.column, BLOCK_ITEMS);
      scan_strip(&s);
    }
  }
  return DISTSCAN_SUCCESS;
}
