// Block-cyclic arrays, by the peers and without them, against serial references. Every rank draws
// the whole array, and checks its own blocks of the result.
#include <inttypes.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/element.h"
#include "tests/support/subjects.h"
#include "tests/support/trial.h"

// ---- The real operators, beside those of subjects.h ----

// Mostly small, so that a checked sum overflows late, or never.
static void draw_term(const subject *s, void *value) {
  const distscan_description *d = &s->description;
  const bool is_large = (d->check_overflow || d->exact) && one_in(3000);
  const long double size = is_large ? 0x1p30L : (long double)random_below(8);
  set_element(d->dtype, value, 0, d->dtype == DISTSCAN_UINT32 || one_in(2) ? size : 0 - size);
}

static void begin_real(const subject *s, state *sofar, const void *init) {
  *sofar = (state){.value = {init ? element_at(s->description.out_dtype, init, 0) : 0}};
}

static void show_real(const subject *s, const state *sofar, void *value) {
  set_element(s->description.out_dtype, value, 0, sofar->value[0]);
}

// `has_value` says that the step overflowed.
static void step_real(const subject *s, state *sofar, const void *term, const void *coeff,
                      uint64_t row) {
  const distscan_description *d = &s->description;
  const long double next = (coeff ? element_at(d->dtype, coeff, 0) : 1) * sofar->value[0] +
                           element_at(d->dtype, term, 0);
  distscan_value shown;
  (void)row, set_element(d->out_dtype, &shown, 0, next);
  sofar->value[0] = ds_is_float(d->dtype) ? next : element_at(d->out_dtype, &shown, 0);
  sofar->has_value = d->check_overflow && sofar->value[0] != next;
}

static subject draw_any_subject(int number) {
  static const distscan_description real[] = {
      {.dtype = DISTSCAN_UINT32, .op = DISTSCAN_LINEAR, .coeff_dtype = DISTSCAN_UINT32},
      {.dtype = DISTSCAN_INT32, .check_overflow = 1},
      {.dtype = DISTSCAN_FLOAT32},
      {.dtype = DISTSCAN_FLOAT32, .exact = 1},
      {.dtype = DISTSCAN_INT16, .out_dtype = DISTSCAN_INT64}};
  static const int others[] = {0, 1, 2, 5, SUBJECT_COUNT + 2, 6, 8};
  if (number % 2) return draw_subject(others[(size_t)number / 2 % DS_LENGTH(others)]);
  distscan_description d = real[(size_t)number / 2 % DS_LENGTH(real)];
  if (!d.out_dtype) d.out_dtype = d.dtype;
  return (subject){
      distscan_op_name(d.op), d, ds_size_of(d.dtype), draw_term, begin_real, step_real, show_real};
}

// ---- The whole array ----

typedef struct whole {
  const fixture *f;
  subject s;
  size_t out_size, coeff_size;
  uint64_t count, block, overflow;
  bool by_peers;
  ds_value init, coeff, total;
  char *in, *coeffs, *expected;
} whole;

static void draw_any_coeff(const whole *w, void *value) {
  if (ds_is_complex(w->s.description.dtype))
    draw_coeff(&w->s, value);
  else
    *(uint32_t *)value = 1 + 2 * (uint32_t)random_below(1000);
}

static void describe(whole *w) {
  distscan_description *d = &w->s.description;
  d->size = sizeof *d, d->reverse = one_in(2);
  w->out_size = d->out_dtype ? ds_size_of(d->out_dtype) : w->s.size;
  w->coeff_size = ds_size_of(d->coeff_dtype);
  if (w->out_size == w->s.size) w->s.draw(&w->s, &w->init);
  if (one_in(2)) d->init = &w->init;
  if ((!d->join || d->init) && one_in(2)) d->form = DISTSCAN_EXCLUSIVE;
  if (w->coeff_size && one_in(3)) draw_any_coeff(w, &w->coeff), d->constant_coeff = &w->coeff;
}

// From less than a block, which leaves ranks empty, to many cycles.
static void draw_layout(whole *w, distscan_plan *plan) {
  const fixture *f = w->f;
  const bool has_peers = f->config.exchange == DISTSCAN_EXCHANGE_PEER && f->on_gpu && f->ranks > 1;
  const bool can_serve = has_peers && !w->s.description.exact;
  EXPECT_STATUS(distscan_peer_block(plan, &w->block),
                can_serve ? DISTSCAN_SUCCESS : DISTSCAN_ERROR_UNAVAILABLE);
  w->by_peers = can_serve && !one_in(5);
  w->block =
      w->by_peers ? w->block * (1 + random_below(2)) : 1 + 2 * random_below(one_in(2) ? 4 : 9000);
  const uint64_t most = (f->has_many_sms ? 24000000 : 2400000) / ds_at_least(w->s.size, 8);
  const uint64_t blocks = random_below((uint64_t)f->ranks * (one_in(4)   ? 1
                                                             : one_in(2) ? 4
                                                                         : 60) +
                                       1);
  w->count =
      ds_at_most(blocks, most / w->block) * w->block + (one_in(4) ? 0 : random_below(w->block));
}

static void scan_serially(whole *w) {
  const distscan_description *d = &w->s.description;
  w->in = must_allocate(w->count * w->s.size), w->expected = must_allocate(w->count * w->out_size);
  if (w->coeff_size && !d->constant_coeff) w->coeffs = must_allocate(w->count * w->coeff_size);
  const bool exclusive = d->form == DISTSCAN_EXCLUSIVE;
  state sofar;
  w->s.begin(&w->s, &sofar, d->init);
  w->overflow = DISTSCAN_NO_OVERFLOW;
  for (uint64_t step = 0; step < w->count; step++) {
    const uint64_t i = d->reverse ? w->count - 1 - step : step, shown = step + exclusive;
    w->s.draw(&w->s, w->in + i * w->s.size);
    if (w->coeffs) draw_any_coeff(w, w->coeffs + i * w->coeff_size);
    if (exclusive) w->s.show(&w->s, &sofar, w->expected + i * w->out_size);
    w->s.step(&w->s, &sofar, w->in + i * w->s.size,
              w->coeffs ? w->coeffs + i * w->coeff_size : d->constant_coeff, i);
    if (!exclusive) w->s.show(&w->s, &sofar, w->expected + i * w->out_size);
    if (d->check_overflow && sofar.has_value && w->overflow == DISTSCAN_NO_OVERFLOW)
      w->overflow = d->reverse && shown < w->count ? w->count - 1 - shown : shown;
  }
  w->s.show(&w->s, &sofar, &w->total);
}

// ---- This rank's blocks of one run ----

typedef struct run {
  uint64_t first, count; // of all ranks
  uint64_t own;
} run;

static uint64_t place_of(const whole *w, const run *r, uint64_t i) {
  return r->first + (i / w->block * (uint64_t)w->f->ranks + (uint64_t)w->f->rank) * w->block +
         i % w->block;
}

static bool goes_backwards(const whole *w, const distscan_function *function) {
  return function && !w->s.description.operands;
}

static guarded_buffer open_blocks(const whole *w, const run *r, const char *all, size_t size,
                                  bool turned) {
  const guarded_buffer buffer = open_buffer(w->f, (placing){0}, DISTSCAN_UINT8, r->own * size);
  char *own = must_allocate(buffer.bytes);
  for (uint64_t i = 0; all && i < r->own; i++)
    memcpy(own + (turned ? r->own - 1 - i : i) * size, all + place_of(w, r, i) * size, size);
  load_buffer(w->f, &buffer, own, all ? buffer.bytes : 0);
  free(own);
  return buffer;
}

// A zero may have either sign.
static bool are_same(const whole *w, const void *got, const void *wanted) {
  const distscan_dtype part = ds_part_of(w->s.description.dtype);
  if (!ds_is_float(part)) return memcmp(got, wanted, w->out_size) == 0;
  const uint64_t last = w->out_size / ds_size_of(part) - 1;
  return element_at(part, got, 0) == element_at(part, wanted, 0) &&
         element_at(part, got, last) == element_at(part, wanted, last);
}

static void expect_blocks(const whole *w, const run *r, const guarded_buffer *out) {
  char *got = must_allocate(out->bytes);
  EXPECT_SUCCESS(ds_device_copy(w->f->context, got, out->values, out->bytes));
  for (uint64_t i = 0; i < r->own; i++) {
    const char *result =
        got + (goes_backwards(w, w->s.description.store) ? r->own - 1 - i : i) * w->out_size;
    if (!EXPECT(are_same(w, result, w->expected + place_of(w, r, i) * w->out_size),
                "element %" PRIu64 " of the whole is wrong", place_of(w, r, i)))
      break;
  }
  free(got);
}

static distscan_result run_blocks(const whole *w, distscan_plan *plan, run r,
                                  distscan_arguments a) {
  const distscan_description *d = &w->s.description;
  while (place_of(w, &r, r.own) < r.first + r.count) r.own++;
  const guarded_buffer in = open_blocks(w, &r, w->in, w->s.size, goes_backwards(w, d->load));
  const guarded_buffer out = open_blocks(w, &r, NULL, w->out_size, false);
  const guarded_buffer coeffs = open_blocks(w, &r, w->coeffs, w->coeff_size, false);
  const guarded_buffer *written = one_in(3) && w->s.size == w->out_size && !d->load ? &in : &out;
  const user_arrays parameters = {.in = in.values, .out = out.values, .last = r.own - 1};
  a.size = sizeof a, a.shape = &r.own, a.cyclic_block = w->block;
  a.in = d->load ? NULL : in.values, a.out = d->store ? NULL : written->values;
  a.parameters = d->load || d->store ? &parameters : NULL;
  a.coeffs = w->coeffs ? coeffs.values : NULL;
  distscan_result result = {.size = sizeof result};
  distscan_plan_info info = {.size = sizeof info};
  EXPECT_STATUS(distscan_run(plan, &a, &result),
                w->overflow == DISTSCAN_NO_OVERFLOW ? DISTSCAN_SUCCESS : DISTSCAN_ERROR_OVERFLOW);
  expect_blocks(w, &r, written);
  EXPECT(result.count == w->count && result.overflow_index == w->overflow,
         "it counts %" PRIu64 ", and overflows at %" PRIu64 ", not %" PRIu64, result.count,
         result.overflow_index, w->overflow);
  EXPECT(r.own == 0 || result.first == place_of(w, &r, 0), "its first is %" PRIu64, result.first);
  if (EXPECT_SUCCESS(distscan_describe_plan(plan, &info)))
    EXPECT((info.exchange == DISTSCAN_EXCHANGE_PEER) == (w->by_peers && r.count > 0),
           "its exchange is %d: %s", info.exchange, info.why_exchange);
  close_buffer(w->f, &in), close_buffer(w->f, &out), close_buffer(w->f, &coeffs);
  return result;
}

// In one run, or in two that hand on a carry.
static void run_whole(const whole *w, distscan_plan *plan) {
  const distscan_description *d = &w->s.description;
  const bool in_two = one_in(3) && w->overflow == DISTSCAN_NO_OVERFLOW;
  const size_t bytes = distscan_carry_size(d, 1);
  const uint64_t early = in_two ? random_below(w->count + 1) : 0, late = w->count - early;
  char *carry = must_allocate(bytes);
  if (in_two)
    run_blocks(w, plan, (run){d->reverse ? late : 0, early, 0},
               (distscan_arguments){.carry_out = carry, .carry_bytes = bytes, .count_after = late});
  const distscan_result result =
      run_blocks(w, plan, (run){d->reverse ? 0 : early, late, 0},
                 (distscan_arguments){.carry_in = in_two ? carry : NULL, .carry_bytes = bytes});
  EXPECT(are_same(w, result.total_bytes, &w->total), "the total is wrong");
  free(carry);
}

// ---- What is refused ----

static void expect_refusal(const fixture *f, distscan_description d, distscan_arguments a,
                           distscan_status status, const char *words) {
  int32_t values[8] = {0};
  now_testing("refusing %s", words);
  d.size = sizeof d, d.dtype = DISTSCAN_INT32;
  a.size = sizeof a, a.in = a.out = values;
  static const uint64_t two = 2;
  if (!a.shape) a.shape = &two;
  if (!a.cyclic_block) a.cyclic_block = 2;
  EXPECT_STATUS(distscan_run_once(f->context, &d, &a, NULL), status);
  EXPECT(strstr(distscan_last_error(), words), "got '%s'", distscan_last_error());
}

static void test_refusals(const fixture *f) {
  const distscan_status bad = DISTSCAN_ERROR_ARGUMENT;
  const distscan_arguments usual = {0};
  expect_refusal(f, (distscan_description){.segment_length = 3}, usual, bad, "segments");
  expect_refusal(f, (distscan_description){.form = DISTSCAN_OFFSETS}, usual, bad, "offsets form");
  expect_refusal(f, (distscan_description){.strategy = DISTSCAN_STRATEGY_FIXUP}, usual, bad,
                 "other than seeded");
  const distscan_description sum = {0};
  expect_refusal(f, sum, (distscan_arguments){.dimensions = 2, .shape = (uint64_t[]){2, 2}}, bad,
                 "one line");
  if (f->ranks == 1) return;
  expect_refusal(f, sum, (distscan_arguments){.cyclic_block = 3}, bad,
                 "in blocks of 3 give this rank");
  expect_refusal(f, sum, (distscan_arguments){.cyclic_block = f->rank == 1 ? 1 : 2},
                 DISTSCAN_ERROR_MISMATCH, "cyclic_block");
}

void test_cyclic(const fixture *f) {
  enum { IN_A_ROW = 6 };
  test_refusals(f);
  for (int draw = 0; draw < f->draws; draw++) {
    whole w = {.f = f, .s = draw_any_subject(draw / IN_A_ROW)};
    distscan_plan *plan = NULL;
    if (f->on_gpu && !DS_HAVE_NVRTC && w.s.draw != draw_term) continue;
    describe(&w);
    now_testing("draw %d: %s", draw, w.s.name);
    if (!EXPECT_SUCCESS(distscan_prepare(f->context, &w.s.description, &plan))) continue;
    draw_layout(&w, plan);
    now_testing("draw %d: %s of type %d, %" PRIu64 " in blocks of %" PRIu64 ", form %d, reverse %d",
                draw, w.s.name, w.s.description.dtype, w.count, w.block, w.s.description.form,
                w.s.description.reverse);
    scan_serially(&w);
    run_whole(&w, plan);
    distscan_plan_destroy(plan);
    free(w.in), free(w.coeffs), free(w.expected);
  }
}
