#include "kernels/cpu/lanes.h"

#include "base/element.h"

// Output larger than this is unlikely to be in the cache when it is next read, so skip the read
// that a cached store begins with.
enum { CACHED_OUTPUT_BYTES = 8 << 20 };
enum { PREFETCH_BYTES = 4096, FEW_HEADS_PERIOD = 32 };

static bool is_scaled(const ds_operator *op, const ds_vector_loops *loops) {
  return loops->lane == DISTSCAN_FLOAT64 && op->traits & (DS_MULTIPLIES | DS_RECURS);
}

static bool is_logsum(const ds_operator *op) {
  return (op->traits & (DS_ROUNDS | DS_ADDS | DS_MULTIPLIES | DS_RECURS)) == DS_ROUNDS;
}

static bool casts_input(const ds_operator *op, const ds_vector_loops *loops) {
  return op->conversion.from || op->in_size != ds_size_of(loops->in);
}

bool ds_lanes_take_all(const ds_worker *worker, const ds_params *params) {
  const ds_operator *op = worker->op;
  const ds_vector_loops *loops = ds_vector_loops_of(worker);
  return loops && !casts_input(op, loops) && !is_scaled(op, loops) && !params->check &&
         !params->coeffs && !params->groups;
}

ds_cast ds_cast_of_input(const ds_operator *op, distscan_dtype to) {
  ds_cast cast = {.from = op->conversion.from ? op->conversion.from : op->dtype,
                  .to = to,
                  .replaces_nan = op->conversion.skips_nan};
  distscan_value start;
  if (!cast.replaces_nan) return cast;
  op->carry->to_output(&(ds_carry){0}, &start);
  cast.for_nan = ds_real_at(op->out_dtype, &start, 0);
  return cast;
}

// ---- Carries ----

// An accumulator's fields, as lanes.
typedef struct fields {
  uint64_t value, slope;
  double scale;
  bool fits; // in plain doubles, if it is scaled
} fields;

static fields fields_of_logsum(const ds_operator *op, const ds_carry *carry) {
  ds_logsum32 narrow;
  ds_logsum64 wide;
  memcpy(&narrow, carry->accumulator, sizeof narrow),
      memcpy(&wide, carry->accumulator, sizeof wide);
  return (fields){ds_bits_of_double(op->out_size == sizeof(double) ? wide.top : narrow.top), 0,
                  wide.rest, true};
}

static inline fields fields_of(const ds_operator *op, distscan_dtype lane, const ds_carry *carry) {
  if (is_logsum(op)) return fields_of_logsum(op, carry);
  const int traits = op->traits;
  const bool recurs = traits & DS_RECURS, is_long = ds_size_of(lane) == sizeof(uint64_t);
  const uint64_t *words = carry->accumulator;
  uint32_t halves[2];
  memcpy(halves, words, sizeof halves);
  fields f = {is_long ? words[recurs] : halves[recurs], is_long ? words[0] : halves[0], 0, true};
  if (lane != DISTSCAN_FLOAT64 || !(traits & (DS_MULTIPLIES | DS_RECURS))) return f;
  ds_real_map map;
  memcpy(&map, words, sizeof map);
  f.scale = recurs ? map.slope_scale : ds_double_of_bits(words[1]);
  f.fits = !isinf(ds_double_of_bits(words[0])) && (!recurs || map.value_scale == 0);
  return f;
}

static bool enter_lanes(ds_lane_scan *scan, const ds_vector_loops *loops) {
  const ds_chunk *chunk = scan->chunk;
  const ds_operator *op = chunk->worker->op;
  const size_t size = ds_size_of(loops->lane);
  ds_lane_carries *lanes = ((ds_strip_room *)chunk->room)->lanes;
  bool all_fit = true;
  for (size_t i = 0; i < chunk->width; i++) {
    const fields f = fields_of(op, loops->lane, (const ds_carry *)chunk->carries + i);
    memcpy((char *)lanes->values + i * size, &f.value, sizeof f.value);
    memcpy((char *)lanes->slopes + i * size, &f.slope, sizeof f.slope);
    lanes->scales[i] = f.scale, all_fit &= f.fits;
  }
  // The rest of the last vector could otherwise be slow subnormals.
  memset((char *)lanes->values + chunk->width * size, 0, DS_CACHE_LINE);
  memset((char *)lanes->slopes + chunk->width * size, 0, DS_CACHE_LINE);
  memset(lanes->scales + chunk->width, 0, DS_CACHE_LINE);
  scan->carries = all_fit ? lanes : NULL;
  return all_fit;
}

DS_ALWAYS_INLINE void return_carries(size_t size, const ds_lane_scan *scan, bool scaled) {
  const ds_chunk *chunk = scan->chunk;
  const ds_lane_carries *lanes = scan->carries;
  const bool recurs = chunk->worker->op->traits & DS_RECURS;
  for (size_t i = 0; i < chunk->width; i++) {
    char *fields_at = (char *)((ds_carry *)chunk->carries)[i].accumulator;
    const float slope_scale = (float)lanes->scales[i];
    memcpy(fields_at + recurs * size, (const char *)lanes->values + i * size, size);
    if (recurs) memcpy(fields_at, (const char *)lanes->slopes + i * size, size);
    if (scaled && recurs)
      memcpy(fields_at + offsetof(ds_real_map, slope_scale), &slope_scale, sizeof slope_scale);
    if (scaled && !recurs)
      memcpy(fields_at + offsetof(ds_scaled, scale), &lanes->scales[i], sizeof(double));
  }
}

static void return_logsums(const ds_lane_scan *scan) {
  for (size_t i = 0; i < scan->chunk->width; i++) {
    const ds_logsum64 wide = {scan->carries->scales[i],
                              ds_double_of_bits(scan->carries->values[i])};
    const ds_logsum32 narrow = {wide.rest, (float)wide.top, 0};
    memcpy(((ds_carry *)scan->chunk->carries)[i].accumulator,
           scan->chunk->worker->op->out_size == sizeof(double) ? (const void *)&wide : &narrow,
           sizeof wide);
  }
}

void ds_leave_lanes(ds_lane_scan *scan) {
  if (!scan->carries) return;
  const ds_worker *worker = scan->chunk->worker;
  const ds_vector_loops *loops = ds_vector_loops_of(worker);
  if (is_logsum(worker->op))
    return_logsums(scan);
  else if (ds_size_of(loops->lane) == sizeof(uint32_t))
    return_carries(sizeof(uint32_t), scan, false);
  else
    return_carries(sizeof(uint64_t), scan, is_scaled(worker->op, loops));
  scan->carries = NULL;
}

// ---- What is the same for every block ----

static distscan_value as_lane(const ds_isa *isa, distscan_dtype from, distscan_dtype lane,
                              const void *value) {
  distscan_value cast;
  isa->cast(&(ds_cast){.from = from, .to = lane}, value, &cast, 1);
  return cast;
}

// Gives false if the loops cannot start a segment from the init.
static bool describe_blocks(ds_lane_scan *scan, const ds_vector_loops *loops) {
  const ds_chunk *chunk = scan->chunk;
  const ds_params *params = chunk->params;
  const ds_operator *op = chunk->worker->op;
  const ds_isa *isa = chunk->worker->device->isa;
  const uint64_t items = params->batch.outer * params->count * params->batch.inner;
  ds_vector_block *block = &scan->block;
  block->width = chunk->width, block->prefetch_size = op->in_size;
  block->exclusive = params->exclusive, block->reverse = params->reverse;
  block->streams = items * op->out_size > CACHED_OUTPUT_BYTES && params->in != params->out;
  block->top_bit = UINT64_C(1) << (8 * op->out_size - 1);
  if (op->traits & DS_RECURS)
    block->constant_coeff = as_lane(isa, ds_is_float(op->dtype) ? DISTSCAN_FLOAT64 : op->out_dtype,
                                    loops->lane, &params->constant_coeff);
  if (!params->keys.values && !params->batch.period) return true;

  const ds_carry init = params->init.filled ? params->init : op->carry->identity();
  const fields f = fields_of(op, loops->lane, &init);
  distscan_value shown;
  op->carry->to_output(&params->init, &shown);
  block->has_few_heads = !params->keys.values && params->batch.period >= FEW_HEADS_PERIOD;
  block->init.u64 = f.value, block->init_scale = f.scale;
  block->shown_init = as_lane(isa, op->out_dtype, loops->lane, &shown);
  return !is_scaled(op, loops) || (f.scale == 0 && !(fabs(block->init.f64) > 0x1p200));
}

// ---- One block ----

// In bytes from the block's input, of what the thread will need next and has not yet in its cache.
static int64_t prefetch_distance(const ds_chunk *chunk) {
  const ds_params *params = chunk->params;
  const int64_t size = (int64_t)chunk->worker->op->in_size, way = params->reverse ? -1 : 1;
  if (chunk->is_totalled) return chunk->to_next * size;
  if (chunk->width == params->batch.inner) return way * PREFETCH_BYTES;
  const int64_t rows = (PREFETCH_BYTES - 1) / ((int64_t)chunk->width * size) + 1;
  return way * rows * (int64_t)params->batch.inner * size;
}

static const void *cast_into(const ds_chunk *chunk, ds_cast cast, const void *in, size_t count,
                             void *room) {
  chunk->worker->device->isa->cast(&cast, in, room, count);
  return room;
}

static bool run_loop(ds_lane_scan *scan, const ds_vector_loops *loops, const ds_row_block *rows) {
  const ds_chunk *chunk = scan->chunk;
  const ds_params *params = chunk->params;
  const ds_operator *op = chunk->worker->op;
  ds_strip_room *room = chunk->room;
  const size_t items = rows->rows * rows->width;
  ds_vector_block block = scan->block;
  block.rows = rows->rows, block.heads = rows->heads;
  block.in = rows->in, block.coeffs = rows->coeffs, block.out = rows->out;
  block.check = rows->overflows ? params->check : DS_CHECK_NONE;
  block.prefetch = (uintptr_t)rows->in + (uintptr_t)prefetch_distance(chunk);
  if (casts_input(op, loops))
    block.in = cast_into(chunk, ds_cast_of_input(op, loops->in), rows->in, items, room->values);
  if (rows->coeffs && ds_size_of(params->coeff_dtype) != ds_size_of(loops->lane))
    block.coeffs = cast_into(chunk, (ds_cast){.from = params->coeff_dtype, .to = loops->lane},
                             rows->coeffs, items, room->coeffs);

  // A loop that fails must leave the input and the carries as they were.
  const bool can_fail = block.check || is_scaled(op, loops);
  const bool is_narrow = op->out_size < ds_size_of(loops->out);
  const bool is_staged = rows->out && (is_narrow || (can_fail && rows->in == rows->out));
  if (is_staged) block.out = room->values;
  block.streams &= !is_staged && rows->out != room->results;
  block.before = block.after = scan->carries;
  if (can_fail) block.after = room->lanes + (scan->carries == room->lanes);
  if (!(params->batch.inner == 1 ? loops->line : loops->columns)(&block)) return false;

  scan->carries = block.after;
  if (is_staged)
    cast_into(chunk, (ds_cast){.from = loops->out, .to = op->out_dtype}, block.out, items,
              rows->out);
  return true;
}

// Where one block needs the careful loops, so will most of the chunk's others.
static bool run_either_loop(ds_lane_scan *scan, const ds_vector_loops *loops,
                            const ds_row_block *rows) {
  if (!scan->is_careful && run_loop(scan, loops, rows)) return true;
  scan->is_careful = loops->careful;
  return scan->is_careful && run_loop(scan, loops->careful, rows);
}

static void note_restarts(const ds_row_block *rows) {
  if (rows->width == 1) rows->carries->restarts = 1;
  for (size_t i = 0; i < rows->width; i++)
    for (size_t row = 0; row < rows->rows && !rows->carries[i].restarts; row++)
      rows->carries[i].restarts = rows->heads[row * rows->width + i];
}

static bool suits_lanes(const ds_chunk *chunk, const ds_row_block *rows) {
  const ds_params *params = chunk->params;
  if (params->groups || params->negated_overflow) return false;
  if (rows->overflows && !(chunk->worker->op->traits & DS_ADDS)) return false;
  return params->batch.inner == 1 ? rows->rows % DS_LINE_STEP == 0
                                  : params->count * params->batch.inner >= DS_LINE_STEP;
}

bool ds_scan_in_lanes(ds_lane_scan *scan, const ds_row_block *rows) {
  const ds_vector_loops *loops = ds_vector_loops_of(scan->chunk->worker);
  if (!loops || scan->has_given_up || !suits_lanes(scan->chunk, rows)) return false;
  if (!scan->block.width) scan->has_given_up = !describe_blocks(scan, loops);
  if (!scan->has_given_up && (scan->carries || enter_lanes(scan, loops)) &&
      run_either_loop(scan, loops, rows)) {
    if (rows->heads) note_restarts(rows);
    return true;
  }
  // For a few rows, to move the carries back and forth costs more than the row loop does.
  scan->has_given_up |= rows->rows < DS_LINE_STEP;
  return false;
}
