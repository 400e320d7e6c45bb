#include "kernels/cpu/columns.h"

#include "base/element.h"
#include "kernels/cpu/convert.h"
#include "kernels/operators/segments.h"

// A block is whole rows or part of one, so that its elements are consecutive in memory. But the
// generic loops cost a call for each column, so their blocks are narrow, and in a piece for each
// row.
enum { BLOCK_ITEMS = 1024, GENERIC_WIDTH = 64, ROOM_ALIGNMENT = 64 };

typedef struct strip {
  const ds_operator *op;
  const ds_params *params;
  uint64_t outer, column; // of its first scan
  size_t width;
  ds_carry *carries;
  size_t carry_bytes;
  char *terms, *results; // a block's, for a user's functions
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
  if (params->groups) return;
  if (params->keys.values && rows > skipped) {
    const uint64_t lower =
        index_of(s, params->reverse ? first + rows - 1 : first + skipped - 1, params->count);
    bool *key_heads = heads + (params->reverse ? 0 : skipped * width);
    for (size_t size = 1; size <= sizeof(uint64_t); size *= 2) // unrolled, a loop for each size
      if (size == params->keys.size)
        find_key_heads(size, params, lower, (rows - skipped) * width, key_heads);
  }
  for (size_t i = 0; first == 0 && i < width; i++)
    heads[turned(params, 0, rows) * width + i] =
        !ds_seed_in(params, first_scan(s) + i, s->carry_bytes)->filled;
  const uint64_t period = params->batch.period;
  if (!period) return;
  for (uint64_t row = (period - (first + params->batch.phase) % period) % period; row < rows;
       row += period)
    memset(heads + turned(params, row, rows) * width, true, width);
}

// A step of an exclusive scan shows in the next row, unless a segment begins there.
static bool is_shown(const strip *s, uint64_t row, size_t i) {
  const ds_params *params = s->params;
  if (!params->exclusive || params->batch.extra_row || params->groups) return true;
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
                                 batch->rows_before + first + row +
                                 (params->exclusive && !params->groups);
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

// ---- A user's functions see a block side by side, in the arrays or else in a room ----

static bool is_in_pieces(const strip *s, const ds_row_block *block) {
  return s->width < s->params->batch.inner && block->rows > 1;
}

// Calls a load or a store on each piece or, with none, copies it.
static void move_pieces(const strip *s, const ds_row_block *block, bool loads) {
  const ds_params *params = s->params;
  const distscan_function *function = loads ? &s->op->user->load : &s->op->user->store;
  const size_t pieces = is_in_pieces(s, block) ? block->rows : 1, size = s->op->out_size;
  const size_t count = block->rows * s->width / pieces;
  for (size_t piece = 0; piece < pieces; piece++) {
    const uint64_t at = block->first + piece * params->batch.inner;
    char *room = (loads ? s->terms : s->results) + piece * count * size;
    if (function->loop)
      function->loop(&(distscan_block){.count = count,
                                       .in = loads ? NULL : room,
                                       .out = loads ? room : NULL,
                                       .step = 1,
                                       .parameters = params->generic.parameters,
                                       .first = params->generic.first_index + at});
    else if (loads)
      memcpy(room, (const char *)params->in + at * size, count * size);
    else
      memcpy((char *)params->out + at * size, room, count * size);
  }
}

static void scan_with_user_code(const strip *s, ds_row_block *block) {
  const ds_operator *op = s->op;
  const bool in_pieces = is_in_pieces(s, block);
  const bool stores = s->params->generic.has_results && (in_pieces || ds_user_stores(op));
  if (in_pieces || ds_user_loads(op)) {
    move_pieces(s, block, true);
    block->in = s->terms;
  } else {
    block->in = (const char *)s->params->in + block->first * op->in_size;
  }
  if (stores) block->out = s->results;
  op->row_loop(block);
  if (stores) move_pieces(s, block, false);
}

// ---- Strips ----

static void find_block_heads(const strip *s, uint64_t first, const ds_row_block *block,
                             bool *heads) {
  const size_t rows = is_in_pieces(s, block) ? 1 : block->rows;
  for (size_t row = 0; row < block->rows; row += rows)
    find_heads(s, first + row, rows,
               heads + (rows == 1 ? turned(s->params, row, block->rows) * s->width : 0));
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
                            params->out && params->check != DS_CHECK_NONE ? overflows : NULL,
                        .lines = params->batch.outer * params->batch.inner,
                        .generic = op->generic,
                        .user = ds_user_join(op),
                        .acc_size = op->acc_size};
  const bool takes_rows = s->width == params->batch.inner || ds_runs_generically(op);
  const size_t most_rows = takes_rows && s->width ? BLOCK_ITEMS / s->width : 1;
  for (uint64_t first = 0; first < params->count; first += block.rows) {
    block.rows = at_most(params->count - first, most_rows);
    const uint64_t lowest = params->reverse ? first + block.rows - 1 : first;
    const size_t items = block.rows * s->width;
    block.first = index_of(s, lowest, params->count);
    block.first_row = turned(params, lowest, params->count);
    if (params->groups) block.groups = params->groups + block.first_row;
    if (params->out)
      block.out = (char *)params->out + index_of(s, lowest, ds_rows_of(params)) * op->out_size;
    find_block_heads(s, first, &block, heads);
    if (op->user) {
      scan_with_user_code(s, &block);
      continue;
    }
    if (!op->generic) {
      const char *in = (const char *)params->in + block.first * op->in_size;
      block.in = ds_cpu_convert(op, in, items, converted);
      if (params->coeffs) block.coeffs = coeffs_from(params, block.first, items, coeffs);
    }
    if (op->row_loop(&block) && report_overflow(s, first, &block)) block.overflows = NULL;
  }
}

static void scan_strip(const strip *s) {
  const ds_params *params = s->params;
  const size_t bytes = s->carry_bytes;
  for (size_t i = 0; i < s->width; i++) {
    const ds_carry *seed = ds_seed_in(params, first_scan(s) + i, bytes);
    ds_carry *carry = ds_carry_in(s->carries, (int64_t)i, bytes);
    memcpy(carry, seed->filled ? seed : params->generic.init, bytes);
    carry->filled |= params->count > 0;
  }
  scan_rows(s);
  for (size_t i = 0; i < s->width; i++) {
    ds_carry *carry = ds_carry_in(s->carries, (int64_t)i, bytes);
    if (params->out && params->batch.extra_row)
      s->op->carry->to_output(carry, (char *)params->out +
                                         (index_of(s, params->count, params->count + 1) + i) *
                                             s->op->out_size);
    if (!params->end) continue;
    ds_set_end_keys(params, s->outer, s->column + i, carry);
    memcpy(ds_carry_in(params->end, (int64_t)(first_scan(s) + i), bytes), carry, bytes);
  }
}

// ---- The whole batch ----

static size_t widest_strip(const ds_operator *op) {
  return ds_runs_generically(op) ? GENERIC_WIDTH : BLOCK_ITEMS;
}

static size_t room_bytes(const ds_operator *op) {
  return op->user ? BLOCK_ITEMS * op->out_size : 0;
}

// Two rooms, and then the carries of a strip or of every group.
size_t ds_cpu_columns_scratch(const ds_worker *worker, const ds_params *params) {
  const uint64_t scans = ds_scans_of(params);
  return ROOM_ALIGNMENT + 2 * room_bytes(worker->op) +
         (params->groups ? scans : at_most(scans, widest_strip(worker->op))) * worker->carry->bytes;
}

// Every group keeps its carry from the first row to the last. One that a reduce does not meet stays
// empty, and a seed has taken in the init.
static void open_groups(ds_params *params, ds_carry *carries, size_t bytes) {
  params->init = (ds_carry){0};
  for (uint64_t scan = 0; scan < ds_scans_of(params); scan++) {
    ds_carry *carry = ds_carry_in(carries, (int64_t)scan, bytes);
    if (params->generic.has_results)
      memcpy(carry, ds_seed_in(params, scan, bytes), bytes);
    else
      memset(carry, 0, bytes);
  }
}

distscan_status ds_cpu_scan_columns(const ds_worker *worker, const ds_params *given) {
  ds_params params = *given;
  strip s = {.op = worker->op, .params = &params, .carry_bytes = worker->carry->bytes};
  s.terms = (char *)worker->scratch + -(uintptr_t)worker->scratch % ROOM_ALIGNMENT;
  s.results = s.terms + room_bytes(s.op);
  ds_carry *carries = (ds_carry *)(s.results + room_bytes(s.op));
  if (params.groups)
    open_groups(&params, carries = params.end ? params.end : carries, s.carry_bytes);
  for (; s.outer < params.batch.outer; s.outer++) {
    for (s.column = 0; s.column < params.batch.inner; s.column += s.width) {
      s.width = at_most(params.batch.inner - s.column, widest_strip(s.op));
      s.carries = ds_carry_in(carries, params.groups ? (int64_t)first_scan(&s) : 0, s.carry_bytes);
      (params.groups ? scan_rows : scan_strip)(&s);
    }
  }
  return DISTSCAN_SUCCESS;
}
