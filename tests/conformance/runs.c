// One plan on arguments of every kind at once: segments, a batch, exactness, reverse, strides,
// states, and several runs that hand on a carry. The reference is a serial loop in long double.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tests/support/elements.h"
#include "tests/support/view.h"

enum { MAX_SEGMENTS = 9 };

// A whole array, as a C array [outer][length][inner], and what its scan comes to.
typedef struct whole {
  const fixture *f;
  const distscan_description *d;
  int dimensions, axis;
  uint64_t shape[VIEW_DIMENSIONS], outer, length, inner, lines, scans;
  uint64_t starts[MAX_SEGMENTS + 1], segments;
  bool has_starts, has_initials;
  unsigned key_broadcast, coeff_broadcast;
  long double *terms, *keys, *coeffs, *initials;
  long double *before, *after; // each element's state
  bool *overflows;
} whole;

static uint64_t index_of(const whole *w, uint64_t line, uint64_t row, uint64_t rows) {
  return (line / w->inner * rows + row) * w->inner + line % w->inner;
}

// Turns the order of the scan into memory's, and back.
static uint64_t turned(const whole *w, uint64_t index, uint64_t count) {
  return w->d->reverse ? count - 1 - index : index;
}

// ---- Drawing ----

static long double draw_term(const distscan_description *d) {
  const long double small = 1 + (long double)random_below(d->dtype == DISTSCAN_INT8 ? 3 : 9);
  if (d->op == DISTSCAN_LINEAR || d->dtype == DISTSCAN_FLOAT16) return small;
  const long double size = d->exact && one_in(40) ? 0x1p54L : small;
  return one_in(2) ? size : -size;
}

// The same along each dimension of `broadcast`, and mostly the same as the row before.
static long double *draw_beside(const whole *w, unsigned broadcast, uint64_t changes,
                                uint64_t most) {
  long double *values = must_allocate(w->lines * w->length * sizeof *values);
  for (uint64_t i = 0; i < w->lines * w->length; i++) {
    uint64_t source = i, step = 1;
    for (int k = w->dimensions - 1; k >= 0; step *= w->shape[k--])
      if (broadcast >> k & 1) source -= i / step % w->shape[k] * step;
    if (source == i && i / w->inner % w->length > 0 && !one_in(changes)) source -= w->inner;
    values[i] = source < i ? values[source] : (long double)random_below(most + 1);
  }
  return values;
}

static void draw_shape(whole *w, bool may_be_many) {
  static const uint64_t extents[] = {1, 1, 2, 2, 3, 3, 5, 35};
  w->dimensions = 1 + (int)random_below(VIEW_DIMENSIONS);
  w->axis = (int)random_below((uint64_t)w->dimensions);
  w->outer = w->inner = 1;
  for (int i = 0; i < w->dimensions; i++) {
    if (i == w->axis) continue;
    w->shape[i] = may_be_many && w->outer * w->inner < 35 ? extents[random_below(8)] : 1;
    if (may_be_many && one_in(50)) w->shape[i] = 0;
    *(i < w->axis ? &w->outer : &w->inner) *= w->shape[i];
  }
  w->scans = w->lines = w->outer * w->inner;
  // An exact sum must fit the reference, and a float16 its range.
  const bool may_be_long = w->lines < 7 && !w->d->exact && w->d->dtype != DISTSCAN_FLOAT16;
  const uint64_t usual = w->lines < 35 ? 2000 : 200,
                 most = may_be_long && one_in(8) ? 60000 : usual;
  w->length = w->shape[w->axis] = random_below(one_in(5) ? 5 : most);
}

static void draw_starts(whole *w) {
  w->has_starts = true;
  w->segments = w->length == 0 && one_in(2) ? 0 : 1 + random_below(MAX_SEGMENTS);
  for (uint64_t s = 1; s <= w->segments; s++) {
    const uint64_t rest = w->length - w->starts[s - 1];
    w->starts[s] = w->starts[s - 1] + (one_in(4) ? 0 : random_below(rest / 2 + 1));
  }
  w->starts[w->segments] = w->length;
  w->scans *= w->segments;
}

static void draw_whole(whole *w) {
  const distscan_description *d = w->d;
  const bool marked = d->key_dtype || d->flag_dtype || d->segment_length;
  const bool is_pipelined = d->strategy == DISTSCAN_STRATEGY_PIPELINED;
  const bool may_be_many = !d->strategy && !d->affine_base;
  do draw_shape(w, may_be_many || is_pipelined);
  while (is_pipelined && w->lines == 1);
  if (may_be_many && !marked && d->form != DISTSCAN_OFFSETS && one_in(2)) draw_starts(w);
  w->has_initials = !marked && !d->affine_base && one_in(2);
  w->key_broadcast = one_in(2) ? 0 : (unsigned)random_below(16);
  w->coeff_broadcast = one_in(2) ? 0 : (unsigned)random_below(16);
  w->keys = draw_beside(w, w->key_broadcast, one_in(2) ? 2 : 200, d->flag_dtype ? 1 : 2);
  w->coeffs = draw_beside(w, w->coeff_broadcast, 50, ds_is_float(d->dtype) ? 1 : 5);

  const uint64_t count = w->lines * w->length;
  w->terms = must_allocate(count * sizeof *w->terms);
  w->before = must_allocate(count * sizeof *w->before);
  w->after = must_allocate(count * sizeof *w->after);
  w->overflows = must_allocate(count);
  w->initials = must_allocate(w->scans * sizeof *w->initials);
  for (uint64_t i = 0; i < count; i++)
    w->terms[i] = d->affine_base
                      ? element_at(d->dtype, d->affine_base, 0) + (long double)i * d->affine_stride
                      : draw_term(d);
  for (uint64_t i = 0; i < w->scans; i++) w->initials[i] = 1 + (long double)random_below(100);
}

static void free_whole(const whole *w) {
  void *const arrays[] = {w->terms,  w->keys,  w->coeffs,   w->initials,
                          w->before, w->after, w->overflows};
  for (size_t i = 0; i < DS_LENGTH(arrays); i++) free(arrays[i]);
}

// ---- The reference ----

static long double opening_of(const whole *w, uint64_t scan) {
  if (w->has_initials) return w->initials[scan];
  if (w->d->init) return element_at(w->d->out_dtype, w->d->init, 0);
  return w->d->op == DISTSCAN_MAX ? lowest_of(w->d->out_dtype) : 0;
}

static uint64_t scan_of(const whole *w, uint64_t line, uint64_t row) {
  uint64_t segment = 0;
  while (w->has_starts && w->starts[segment + 1] <= row) segment++;
  return segment * w->lines + line;
}

// Whether a segment begins at `row` in forward order. It is not the first.
static bool is_head(const whole *w, uint64_t line, uint64_t row) {
  const long double *key = &w->keys[index_of(w, line, row, w->length)];
  return (w->d->key_dtype && *key != *(key - w->inner)) || (w->d->flag_dtype && *key != 0) ||
         (w->d->segment_length && row % w->d->segment_length == 0) ||
         scan_of(w, line, row) != scan_of(w, line, row - 1);
}

static long double step(const whole *w, long double state, uint64_t i) {
  const distscan_description *d = w->d;
  if (d->op == DISTSCAN_MAX) return fmaxl(state, w->terms[i]);
  const long double next = (d->op == DISTSCAN_LINEAR ? w->coeffs[i] : 1) * state + w->terms[i];
  if (ds_is_float(d->out_dtype)) return next;
  distscan_value wrapped;
  set_element(d->out_dtype, &wrapped, 0, next);
  w->overflows[i] = d->check_overflow && element_at(d->out_dtype, &wrapped, 0) != next;
  return element_at(d->out_dtype, &wrapped, 0);
}

static void scan_serially(const whole *w) {
  for (uint64_t line = 0; line < w->lines; line++) {
    long double state = 0;
    for (uint64_t done = 0; done < w->length; done++) {
      const uint64_t row = turned(w, done, w->length), i = index_of(w, line, row, w->length);
      if (done == 0 || is_head(w, line, row + (w->d->reverse != 0)))
        state = opening_of(w, scan_of(w, line, row));
      w->before[i] = state;
      w->after[i] = state = step(w, state, i);
    }
  }
}

// Once so many rows are done.
static long double final_of(const whole *w, uint64_t scan, uint64_t done) {
  const uint64_t line = scan % w->lines;
  for (; done > 0; done--) {
    const uint64_t row = turned(w, done - 1, w->length);
    if (scan_of(w, line, row) == scan) return w->after[index_of(w, line, row, w->length)];
  }
  return opening_of(w, scan);
}

// ---- One run ----

typedef struct run {
  uint64_t done, rows;   // of all ranks, in the order of the scan
  uint64_t first, count; // of this rank, in memory's
  view in, out, keys, coeffs, initials, finals;
  bool in_place;
} run;

static void open_shard(const whole *w, const run *r, view *v, distscan_dtype dtype,
                       unsigned broadcast, const long double *values) {
  *v = (view){.dtype = dtype, .dimensions = w->dimensions};
  memcpy(v->shape, w->shape, sizeof v->shape);
  v->shape[w->axis] = r->count + (!values && w->d->form == DISTSCAN_OFFSETS);
  view_open(w->f, v, broadcast, w->d->enqueue_only);
  for (uint64_t line = 0; values && line < w->lines; line++)
    for (uint64_t row = 0; row < r->count; row++)
      view_set(v, index_of(w, line, row, r->count),
               values[index_of(w, line, r->first + row, w->length)]);
  view_upload(w->f, v);
}

static void open_states(const whole *w, view *v, const long double *values) {
  *v = (view){.dtype = w->d->out_dtype, .dimensions = 1, .shape = {w->scans}, .is_packed = true};
  view_open(w->f, v, 0, w->d->enqueue_only);
  for (uint64_t scan = 0; values && scan < w->scans; scan++) view_set(v, scan, values[scan]);
  view_upload(w->f, v);
}

static void open_run(const whole *w, run *r) {
  const distscan_description *d = w->d;
  trial t = {0};
  trial_draw_split(w->f, &t, r->rows);
  r->first = d->reverse ? w->length - r->done - r->rows : r->done;
  for (int rank = 0; rank < w->f->rank; rank++) r->first += t.counts[rank];
  r->count = t.counts[w->f->rank];

  r->in_place =
      d->dtype == d->out_dtype && d->form != DISTSCAN_OFFSETS && !d->affine_base && one_in(3);
  open_shard(w, r, &r->out, d->out_dtype, 0, r->in_place ? w->terms : NULL);
  if (!r->in_place && !d->affine_base) open_shard(w, r, &r->in, d->dtype, 0, w->terms);
  if (d->key_dtype || d->flag_dtype)
    open_shard(w, r, &r->keys, d->key_dtype ? d->key_dtype : d->flag_dtype, w->key_broadcast,
               w->keys);
  if (d->op == DISTSCAN_LINEAR)
    open_shard(w, r, &r->coeffs, d->out_dtype, w->coeff_broadcast, w->coeffs);
  if (w->has_initials && r->done == 0) open_states(w, &r->initials, w->initials);
  if (one_in(2)) open_states(w, &r->finals, NULL);
}

static void *data_of(const view *v) { return v->image ? view_data(v) : NULL; }

static distscan_arguments arguments_of(const whole *w, const run *r, uint64_t *shape) {
  const view *in = r->in_place ? &r->out : &r->in;
  memcpy(shape, w->shape, sizeof w->shape);
  shape[w->axis] = r->count;
  return (distscan_arguments){.size = sizeof(distscan_arguments),
                              .dimensions = w->dimensions,
                              .axis = one_in(2) ? w->axis : w->axis - w->dimensions,
                              .shape = shape,
                              .in = data_of(in),
                              .out = data_of(&r->out),
                              .keys = data_of(&r->keys),
                              .coeffs = data_of(&r->coeffs),
                              .in_strides = view_strides(in),
                              .out_strides = view_strides(&r->out),
                              .key_strides = view_strides(&r->keys),
                              .coeff_strides = view_strides(&r->coeffs),
                              .starts = w->has_starts ? w->starts : NULL,
                              .segments = w->segments,
                              .initials = data_of(&r->initials),
                              .finals = data_of(&r->finals),
                              .count_after = w->length - r->done - r->rows};
}

static long double output_at(const whole *w, uint64_t line, uint64_t row) {
  if (w->d->form == DISTSCAN_OFFSETS)
    return final_of(w, line, w->d->reverse ? w->length - row : row);
  return (w->d->form == DISTSCAN_INCLUSIVE ? w->after
                                           : w->before)[index_of(w, line, row, w->length)];
}

// Only the inclusive form is drawn with the check. With starts, the earliest row counts.
static uint64_t expected_overflow(const whole *w, const run *r) {
  for (uint64_t k = 0; k < w->lines * r->rows; k++) {
    const uint64_t block = r->rows * w->inner;
    const uint64_t line = w->has_starts ? k % w->lines : k / block * w->inner + k % w->inner;
    const uint64_t row = r->done + (w->has_starts ? k / w->lines : k % block / w->inner);
    const uint64_t i = index_of(w, turned(w, line, w->lines), turned(w, row, w->length), w->length);
    if (w->overflows[i]) return i;
  }
  return DISTSCAN_NO_OVERFLOW;
}

static void expect_outcome(const whole *w, const run *r, distscan_status status,
                           const distscan_result *result) {
  const uint64_t overflow = expected_overflow(w, r), rows = r->out.shape[w->axis];
  if (!EXPECT_STATUS(status,
                     overflow == DISTSCAN_NO_OVERFLOW ? DISTSCAN_SUCCESS : DISTSCAN_ERROR_OVERFLOW))
    return;
  EXPECT(result->overflow_index == overflow, "overflow index: expected %" PRIu64 ", got %" PRIu64,
         overflow, result->overflow_index);
  EXPECT(result->first == r->first && result->count == w->length, "the shard is misplaced");
  for (uint64_t line = 0; line < w->lines; line++)
    for (uint64_t row = 0; row < rows; row++)
      view_set(&r->out, index_of(w, line, row, rows), output_at(w, line, r->first + row));
  for (uint64_t scan = 0; r->finals.image && scan < w->scans; scan++)
    view_set(&r->finals, scan, final_of(w, scan, r->done + r->rows));
  view_expect(w->f, &r->out, "output");
  view_expect(w->f, &r->finals, "finals");
  view_expect(w->f, &r->in, "input");
}

static distscan_status run_somehow(const whole *w, distscan_plan *plan,
                                   const distscan_arguments *arguments, distscan_result *result) {
  const bool is_deferred = w->d->strategy == DISTSCAN_STRATEGY_DEFERRED;
  if (!is_deferred && one_in(4)) return distscan_run_once(w->f->context, w->d, arguments, result);
  distscan_status status = DISTSCAN_SUCCESS;
  bool is_applied = !is_deferred;
  if (one_in(2)) {
    status = distscan_run(plan, arguments, result);
  } else {
    status = distscan_set_arguments(plan, arguments);
    if (!status) status = distscan_start(plan);
    if (!status && !is_applied && (is_applied = one_in(2))) status = distscan_apply_offset(plan);
    if (!status) status = distscan_wait(plan, result);
  }
  return status || is_applied ? status : distscan_apply_offset(plan);
}

static void check_whole(const whole *w, distscan_plan *plan) {
  const size_t carry_bytes = distscan_carry_size(w->d, w->scans);
  char *room = must_allocate(carry_bytes + 1), *carry = room + 1; // it need not be aligned
  uint64_t done = 0;
  for (uint64_t runs = one_in(3) ? 1 : 2 + random_below(3), number = 0; number < runs; number++) {
    run r = {.done = done,
             .rows = number + 1 == runs ? w->length - done : random_below(w->length - done + 1)};
    open_run(w, &r);
    uint64_t shape[VIEW_DIMENSIONS];
    distscan_arguments arguments = arguments_of(w, &r, shape);
    arguments.carry_bytes = carry_bytes;
    if (number > 0) arguments.carry_in = carry, arguments.initials = NULL;
    if (number + 1 < runs || one_in(4)) arguments.carry_out = carry;
    distscan_result result = {.size = sizeof result};
    expect_outcome(w, &r, run_somehow(w, plan, &arguments, &result), &result);
    const view *const views[] = {&r.in, &r.out, &r.keys, &r.coeffs, &r.initials, &r.finals};
    for (size_t i = 0; i < DS_LENGTH(views); i++) view_close(w->f, views[i]);
    done += r.rows;
  }
  free(room);
}

// ---- One plan, on several arrays ----

static void draw_description(const fixture *f, distscan_description *d, distscan_value *init) {
  d->size = sizeof *d;
  if (!d->out_dtype) d->out_dtype = d->dtype;
  set_element(d->out_dtype, init, 0, 7);
  d->init = one_in(2) ? init : NULL;
  d->form = d->check_overflow ? DISTSCAN_INCLUSIVE : (distscan_form)random_below(3);
  d->enqueue_only = one_in(4) && (!f->on_gpu || f->ranks == 1 || f->by_nccl);
  if (d->affine_base) return;
  d->reverse = one_in(2);
  const uint64_t kind = d->form == DISTSCAN_OFFSETS ? 4 + random_below(6) : random_below(10);
  if (kind < 2) d->key_dtype = DISTSCAN_INT16;
  if (kind == 2) d->flag_dtype = DISTSCAN_BOOL;
  if (kind == 1 || kind == 3) d->segment_length = 1 + random_below(one_in(2) ? 5 : 500);
  if (kind == 4 && !ds_is_float(d->dtype) && d->op != DISTSCAN_LINEAR)
    d->strategy =
        d->check_overflow || one_in(2) ? DISTSCAN_STRATEGY_FIXUP : DISTSCAN_STRATEGY_DEFERRED;
  if (f->pipelines && kind > 2 && !d->exact) d->strategy = DISTSCAN_STRATEGY_PIPELINED;
}

void test_runs(const fixture *f) {
  static const int32_t base = -40;
  static const distscan_description works[] = {
      {.dtype = DISTSCAN_INT64},
      {.dtype = DISTSCAN_FLOAT64, .exact = 1},
      {.dtype = DISTSCAN_UINT32, .op = DISTSCAN_LINEAR},
      {.dtype = DISTSCAN_INT8, .check_overflow = 1},
      {.dtype = DISTSCAN_FLOAT16},
      {.dtype = DISTSCAN_FLOAT32, .op = DISTSCAN_LINEAR},
      {.dtype = DISTSCAN_INT32, .out_dtype = DISTSCAN_INT64},
      {.dtype = DISTSCAN_FLOAT32, .exact = 1},
      {.dtype = DISTSCAN_INT32, .op = DISTSCAN_MAX},
      {.dtype = DISTSCAN_FLOAT32},
      {.dtype = DISTSCAN_INT32, .affine_base = &base, .affine_stride = 3}};
  for (int draw = 0; draw < f->draws; draw++) {
    distscan_description d = works[(size_t)draw % DS_LENGTH(works)];
    distscan_value init;
    draw_description(f, &d, &init);
    distscan_plan *plan = NULL;
    if (!EXPECT_SUCCESS(distscan_prepare(f->context, &d, &plan))) continue;
    for (int array = 0; array < 3; array++) {
      whole w = {.f = f, .d = &d};
      draw_whole(&w);
      now_testing(
          "draw %d, array %d: form %d, reverse %d, strategy %d, keys %d, flags %d, period %" PRIu64
          ", %" PRIu64 " starts, initials %d, [%" PRIu64 "][%" PRIu64 "][%" PRIu64 "]",
          draw, array, d.form, d.reverse, d.strategy, d.key_dtype, d.flag_dtype, d.segment_length,
          w.segments, w.has_initials, w.outer, w.length, w.inner);
      scan_serially(&w);
      check_whole(&w, plan);
      free_whole(&w);
    }
    distscan_plan_destroy(plan);
  }
}
