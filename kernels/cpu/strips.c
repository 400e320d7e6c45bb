#include "kernels/cpu/strips.h"

#include "kernels/cpu/affine.h"
#include "kernels/cpu/fused.h"
#include "kernels/cpu/heads.h"
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/overflow.h"
#include "kernels/cpu/pack.h"
#include "kernels/operators/segments.h"

// No lane adds up more terms than this in a row, which the docs' error bound counts on.
enum { MAX_ADDITIONS = 4096 };
// Narrower strips waste much of what the memory fetches ahead.
enum { MIN_WIDTH = 64, MIN_GENERIC_WIDTH = 8 };
// A chained strip has so many rows that joining its totals takes little of its time.
enum { MIN_CHAINED_ROWS = 128 };
// About 30 us of work, which is what waking a thread takes.
enum { VECTOR_BYTES_PER_THREAD = 512 << 10, SCALAR_ITEMS_PER_THREAD = 1 << 15 };

// ---- Overflow ----

// A step of an exclusive scan shows in the next row, unless a segment begins there.
static bool is_shown(const ds_chunk *chunk, uint64_t row, size_t i) {
  const ds_params *params = chunk->params;
  if (!params->exclusive || params->batch.extra_row || params->groups) return true;
  if (row + 1 == params->count) return ds_shows_end(params, ds_first_scan_of(chunk) + i);
  ds_chunk one = *chunk;
  one.column += i, one.width = 1;
  return !ds_find_heads(&one, row + 1, 1, &(bool){false});
}

// Gives whether it found one.
static bool report_overflow(const ds_chunk *chunk, uint64_t first, const ds_row_block *block) {
  const ds_params *params = chunk->params;
  const ds_batch *batch = &params->batch;
  for (size_t row = 0; row < block->rows; row++) {
    for (size_t place = 0; place < chunk->width; place++) {
      const size_t i = ds_turned(params, place, chunk->width);
      if (!block->overflows[ds_turned(params, row, block->rows) * chunk->width + i] ||
          !is_shown(chunk, first + row, i))
        continue;
      const uint64_t whole_row = ds_turned(params, chunk->outer, batch->outer) * batch->whole_rows +
                                 batch->rows_before + first + row +
                                 (params->exclusive && !params->groups);
      ds_note_overflow(params->overflow, whole_row * batch->inner +
                                             ds_turned(params, chunk->column + i, batch->inner));
      return true;
    }
  }
  return false;
}

// ---- One block. `first` is its first row in the order of the scan. ----

// Gives false once there is no more to check.
static bool scan_by_row_loop(const ds_chunk *chunk, uint64_t first, ds_row_block block) {
  const ds_params *params = chunk->params;
  const ds_operator *op = chunk->worker->op;
  const ds_isa *isa = chunk->worker->device->isa;
  ds_strip_room *room = chunk->room;
  const size_t items = block.rows * block.width;
  if (op->conversion.from && !op->generic) {
    const ds_cast cast = ds_cast_of_input(op, op->dtype);
    isa->cast(&cast, block.in, room->values, items), block.in = room->values;
  }
  if (block.coeffs && ds_is_float(params->coeff_dtype)) { // a float recurrence steps in doubles
    const ds_cast cast = {.from = params->coeff_dtype, .to = DISTSCAN_FLOAT64};
    isa->cast(&cast, block.coeffs, room->coeffs, items), block.coeffs = room->coeffs;
  }
  if (params->negated_overflow && block.out)
    ds_check_negated_products(op, params, first, block.in, items, block.carries);
  return !op->row_loop(&block) || !report_overflow(chunk, first, &block);
}

// An identity is not always what stands for an empty prefix: a float sum's is -0.0.
static void show_empty_prefixes(const ds_chunk *chunk, const ds_row_block *block) {
  const ds_params *params = chunk->params;
  const ds_operator *op = chunk->worker->op;
  if (!block->out || !params->exclusive || op->generic || params->groups || params->init.filled)
    return;
  char *row = (char *)block->out + ds_turned(params, 0, block->rows) * block->width * op->out_size;
  for (size_t i = 0; i < block->width; i++)
    if (!ds_seed_of(params, ds_first_scan_of(chunk) + i)->filled)
      op->carry->to_output(&params->init, row + i * op->out_size);
}

static const void *pack_coeffs(const ds_chunk *chunk, const ds_row_block *block, void *packed) {
  const ds_params *params = chunk->params;
  const ds_view *view = &params->coeff_view;
  ds_packing packing = {.layout = {.size = (uint32_t)ds_size_of(params->coeff_dtype),
                                   .dimensions = block->width > 1 ? 2 : 1,
                                   .extents = {block->rows, block->width},
                                   .strides = {view->strides[DS_ROW], view->strides[DS_COLUMN]}},
                        .strided =
                            (char *)params->coeffs +
                            ds_offset_in_view(view, chunk->outer, block->first_row, chunk->column),
                        .packed = packed,
                        .count = block->rows * block->width};
  ds_pack_part(&packing, 0, packing.count);
  return packed;
}

static void place_block(const ds_chunk *chunk, uint64_t first, ds_row_block *block) {
  const ds_params *params = chunk->params;
  const ds_operator *op = chunk->worker->op;
  ds_strip_room *room = chunk->room;
  const uint64_t lowest = params->reverse ? first + block->rows - 1 : first;
  block->first = ds_index_of(chunk, lowest, params->count);
  block->first_row = ds_turned(params, lowest, params->count);
  block->heads = ds_find_heads(chunk, first, block->rows, room->heads);
  if (params->groups) block->groups = params->groups + block->first_row;
  if (params->in) block->in = (const char *)params->in + block->first * op->in_size;
  if (params->coeff_view.is_strided)
    block->coeffs = pack_coeffs(chunk, block, room->rebuilt);
  else if (params->coeffs)
    block->coeffs = (const char *)params->coeffs + block->first * ds_size_of(params->coeff_dtype);
  if (params->out && chunk->has_results)
    block->out =
        (char *)params->out + ds_index_of(chunk, lowest, ds_rows_of(params)) * op->out_size;
  if (op->user) ds_load_for_user(chunk, first, block);
  if (params->tags.kinds && params->out)
    block->in = ds_cpu_input(op, params, first, block->rows, room->rebuilt);
  if (params->tags.kinds && !params->out) ds_cpu_tag(op, params, first, first + block->rows);
}

// ---- One chunk ----

static bool needs_no_room(const ds_worker *worker, const ds_params *params) {
  return ds_lanes_take_all(worker, params) && !ds_may_have_heads(params) && !worker->op->user &&
         !params->tags.kinds;
}

static uint64_t chunk_items(const ds_worker *worker) {
  const ds_operator *op = worker->op;
  const uint64_t items = DS_CHUNK_BYTES / (op->in_size > op->out_size ? op->in_size : op->out_size);
  if (!DS_HAS(op->traits, DS_ADDS | DS_ROUNDS)) return items;
  return ds_at_most(items, MAX_ADDITIONS * worker->device->isa->vector_bytes / sizeof(double));
}

static size_t block_rows(const ds_chunk *chunk) {
  const ds_worker *worker = chunk->worker;
  if (ds_runs_generically(worker->op)) return DS_GENERIC_BLOCK_ITEMS / chunk->width;
  if (chunk->width < chunk->params->batch.inner) return 1;
  const size_t items = needs_no_room(worker, chunk->params) ? chunk_items(worker) : DS_BLOCK_ITEMS;
  return items / chunk->width;
}

// A line's total is that of its last segment, so a reduce may start at the last block with a head.
static uint64_t first_needed(const ds_chunk *chunk, size_t most_rows) {
  const uint64_t known =
      ds_at_least(chunk->params->batch.first_needed, chunk->first) - chunk->first;
  if (chunk->has_results || chunk->params->batch.inner > 1 || chunk->worker->op->user ||
      !ds_may_have_heads(chunk->params))
    return chunk->first + known - known % most_rows;
  uint64_t skipped = (chunk->rows - 1) / most_rows * most_rows;
  while (skipped > 0 &&
         !ds_find_heads(chunk, chunk->first + skipped, ds_at_most(chunk->rows - skipped, most_rows),
                        ((ds_strip_room *)chunk->room)->heads))
    skipped -= most_rows;
  return chunk->first + skipped;
}

static void scan_chunk(const ds_chunk *chunk) {
  const ds_params *params = chunk->params;
  const ds_operator *op = chunk->worker->op;
  const bool checks = chunk->has_results && params->check != DS_CHECK_NONE;
  ds_lane_scan lanes = {.chunk = chunk};
  ds_row_block block = {.params = params,
                        .width = chunk->width,
                        .carries = chunk->carries,
                        .overflows = checks ? ((ds_strip_room *)chunk->room)->overflows : NULL,
                        .lines = params->batch.outer * params->batch.inner,
                        .generic = op->generic,
                        .user = ds_user_join(op),
                        .acc_size = op->acc_size};
  const size_t most_rows = block_rows(chunk);
  const bool in_steps = params->batch.inner < DS_LINE_STEP && ds_vector_loops_of(chunk->worker);
  const uint64_t end = chunk->first + chunk->rows;
  for (uint64_t first = first_needed(chunk, most_rows); first < end; first += block.rows) {
    block.rows = ds_at_most(end - first, most_rows);
    if (in_steps && block.rows > DS_LINE_STEP) block.rows -= block.rows % DS_LINE_STEP;
    place_block(chunk, first, &block);
    if (!ds_scan_in_lanes(&lanes, &block)) {
      ds_leave_lanes(&lanes);
      if (!scan_by_row_loop(chunk, first, block)) block.overflows = NULL;
    }
    if (first == 0) show_empty_prefixes(chunk, &block);
    if (op->user) ds_store_for_user(chunk, &block);
  }
  ds_leave_lanes(&lanes);
}

// An empty seed begins a segment. The keys that a seed ends with have already had their say.
static void open_strip(const ds_chunk *chunk) {
  const ds_params *params = chunk->params;
  const ds_carry_type *type = chunk->worker->carry;
  const bool has_rows = params->count > 0;
  ds_any_carry fresh;
  if (chunk->worker->method.segmented)
    memcpy(&fresh, params->generic.init, type->bytes);
  else
    fresh.plain = (ds_carry){0};
  if (has_rows && !fresh.plain.filled && !type->op->generic) type->make_neutral(type, &fresh);
  fresh.plain.restarts = has_rows && chunk->worker->method.segmented;
  for (size_t i = 0; i < chunk->width; i++) {
    const ds_carry *seed = ds_seed_in(params, ds_first_scan_of(chunk) + i, type->bytes);
    ds_carry *carry = ds_carry_at(type, chunk->carries, (int64_t)i);
    if (type->bytes == sizeof *carry)
      *carry = seed->filled ? *seed : fresh.plain;
    else
      memcpy(carry, seed->filled ? (const void *)seed : &fresh, type->bytes);
    carry->opening = carry->closing = 0;
  }
}

static void close_strip(const ds_chunk *chunk) {
  const ds_params *params = chunk->params;
  const ds_carry_type *type = chunk->worker->carry;
  const bool shows_end = params->out && (params->batch.extra_row || params->append_end);
  const uint64_t last_row = shows_end ? ds_index_of(chunk, params->count, params->count + 1) : 0;
  for (size_t i = 0; i < chunk->width && (shows_end || params->end); i++) {
    ds_carry *carry = ds_carry_at(type, chunk->carries, (int64_t)i);
    if (shows_end)
      type->to_output(type, carry, (char *)params->out + (last_row + i) * type->op->out_size);
    if (!params->end) continue;
    ds_set_end_keys(params, chunk->outer, chunk->column + i, carry);
    memcpy(ds_carry_at(type, params->end, (int64_t)(ds_first_scan_of(chunk) + i)), carry,
           type->bytes);
  }
}

// ---- Groups, which each keep their carry from the first row to the last ----

size_t ds_cpu_strips_scratch(const ds_worker *worker, const ds_params *params) {
  return params->groups ? ds_scans_of(params) * worker->carry->bytes : 0;
}

static void do_nothing(const ds_chunk *chunk) { (void)chunk; }

static void scan_groups(const ds_chunk *chunk) {
  ds_chunk own = *chunk;
  own.carries =
      ds_carry_at(chunk->worker->carry, chunk->params->end, (int64_t)ds_first_scan_of(chunk));
  scan_chunk(&own);
}

// One that a reduce does not meet stays empty, and a seed has taken in the init.
static void open_groups(const ds_worker *worker, ds_params *params, bool has_results) {
  const size_t bytes = worker->carry->bytes;
  params->init = (ds_carry){0};
  if (!params->end) params->end = worker->scratch;
  for (uint64_t scan = 0; scan < ds_scans_of(params); scan++) {
    ds_carry *carry = ds_carry_in(params->end, (int64_t)scan, bytes);
    if (has_results)
      memmove(carry, ds_seed_in(params, scan, bytes), bytes);
    else
      memset(carry, 0, bytes);
  }
}

// ---- The whole batch ----

// A float sum along a line adds a block's total to its carry, just as a chain would.
static bool regroups(const ds_worker *worker, const ds_params *params) {
  const int traits = worker->op->traits;
  const distscan_function *join = ds_user_join(worker->op);
  if (join) return !join->is_exact;
  if (traits & DS_GENERIC) return !(traits & DS_LOCATES);
  return traits & DS_ROUNDS &&
         !(traits & DS_ADDS && params->batch.inner == 1 && needs_no_room(worker, params));
}

void ds_cpu_scan_strips(const ds_worker *worker, const ds_params *params, bool has_results) {
  const ds_operator *op = worker->op;
  const bool is_generic = ds_runs_generically(op);
  ds_cpu_kernel kernel = {.open = open_strip,
                          .run = scan_chunk,
                          .close = close_strip,
                          .min_width = is_generic ? MIN_GENERIC_WIDTH : MIN_WIDTH,
                          .max_width = is_generic ? DS_GENERIC_WIDTH : DS_BLOCK_ITEMS,
                          .items = chunk_items(worker),
                          .min_rows = is_generic ? 1 : MIN_CHAINED_ROWS,
                          .items_per_thread = ds_vector_loops_of(worker)
                                                  ? VECTOR_BYTES_PER_THREAD / sizeof(float) /
                                                        (op->out_size > sizeof(float) ? 2 : 1)
                                                  : SCALAR_ITEMS_PER_THREAD,
                          .regroups = regroups(worker, params)};
  if (!params->groups) {
    ds_drive(worker, params, &kernel, has_results);
    return;
  }
  ds_params grouped = *params;
  open_groups(worker, &grouped, has_results);
  kernel.open = kernel.close = do_nothing, kernel.run = scan_groups;
  ds_drive(worker, &grouped, &kernel, has_results);
}
