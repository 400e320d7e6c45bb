// Seeded random draws of segments, batches and `linear`, with every operator and type.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tests/support/batch_trial.h"
#include "tests/support/inputs.h"

static void draw_batch(const fixture *f, trial *t) {
  static const uint64_t extents[] = {2, 3, 5, 16, 31, 32, 33, 64, 100, 257, 1024, 1025, 2100};
  distscan_options *o = &t->options;
  o->outer = one_in(2) ? 1 : extents[random_below(one_in(3) ? DS_LENGTH(extents) : 3)];
  o->inner =
      o->outer > 1 && one_in(2) ? 1 : extents[random_below(o->outer > 5 ? 7 : DS_LENGTH(extents))];
  if (one_in(40)) o->outer = 1, o->inner = 70001; // more scans than one message holds
  const uint64_t scans = o->outer * o->inner;
  for (int rank = 0; rank < f->ranks; rank++)
    if (t->counts[rank] * scans > 100000)
      t->counts[rank] = t->counts[rank] * (one_in(4) ? 8 : 1) / scans % (4000000 / scans) + 1;
}

static void draw_segments(distscan_options *o) {
  static const distscan_dtype sizes[] = {DISTSCAN_UINT8, DISTSCAN_INT16, DISTSCAN_INT32,
                                         DISTSCAN_UINT64};
  static const uint64_t periods[] = {1, 2, 3, 31, 44, 64, 1408, 5000, 9856, 70000};
  const uint64_t kind = random_below(7);
  if (kind < 3)
    o->key_dtype = sizes[random_below(4)];
  else if (kind < 5)
    o->flag_dtype = one_in(2) ? DISTSCAN_BOOL : sizes[random_below(4)];
  if (kind >= 5 || one_in(5)) o->segment_length = periods[random_below(DS_LENGTH(periods))];
  if (o->form == DISTSCAN_OFFSETS) o->form = DISTSCAN_EXCLUSIVE;
}

// From every other element to none at all, and often exactly between two ranks.
static void draw_heads(batch_trial *b) {
  static const uint64_t gaps[] = {2, 9, 100, 3000, 100000, UINT64_MAX};
  const distscan_options *o = &b->t.options;
  const uint64_t gap = gaps[random_below(DS_LENGTH(gaps))];
  for (uint64_t i = 0; i < b->scans * b->length; i++) b->heads[i] |= one_in(gap);
  for (uint64_t scan = 0; scan < b->scans; scan++) {
    uint64_t edge = 0;
    for (int rank = 0; rank < b->t.f->ranks; edge += b->t.counts[rank++])
      if (edge > 0 && edge < b->length && one_in(3))
        b->heads[scan * b->length + (o->reverse ? b->length - edge : edge)] = true;
  }
}

// Every segment overflows in its last step, which an exclusive scan never shows. Perhaps one step
// at the edge of a rank does too.
static void draw_brimming_sums(batch_trial *b) {
  const distscan_options *o = &b->t.options;
  const uint64_t all = b->scans * b->length, edge = b->t.counts[o->reverse ? b->t.f->ranks - 1 : 0];
  const uint64_t stray = one_in(2) ? random_below(b->scans) * b->length + edge - 1 : UINT64_MAX;
  for (uint64_t i = 0; i < all; i++) {
    const bool is_first = i % b->length == 0 || b->heads[i];
    const bool is_last = (i + 1) % b->length == 0 || b->heads[i + 1] || i == stray;
    set_element(o->dtype, b->terms, i, is_first ? highest_of(o->dtype) : is_last);
  }
}

// Signed powers of two, whose product since the last head stays within `reach` octaves of 1: so
// every part of the recurrence is exact.
static void draw_real_coeffs(batch_trial *b, int stride, int reach) {
  const distscan_dtype out = b->t.options.out_dtype;
  const uint64_t zeros = one_in(2) ? 5000 : UINT64_MAX;
  int exponent = 0;
  for (uint64_t i = 0; i < b->scans * b->length; i++) {
    if (i % b->length == 0 || b->heads[i]) exponent = 0;
    int step = (int)small_integer(out, (uint64_t)stride);
    if (exponent + step > reach || exponent + step < -stride) step = -step;
    if (exponent + step > reach || exponent + step < -stride) step = 0;
    exponent += step;
    set_element(out, b->coeffs, i, one_in(zeros) ? 0 : ldexp(one_in(2) ? 1 : -1, step));
  }
}

// If `wild`, init alone is carried, often far beyond the range of any type and back.
static void draw_real_recurrence(batch_trial *b, bool wild) {
  const distscan_options *o = &b->t.options;
  for (uint64_t i = 0; i < b->scans * b->length; i++) {
    set_element(o->dtype, b->terms, i, wild ? 0 : small_integer(o->dtype, one_in(9) ? 1 : 3));
    if (o->skip_nan && one_in(9)) set_element(o->dtype, b->terms, i, NAN);
  }
  int stride = o->out_dtype == DISTSCAN_FLOAT64 ? 900 : 120;
  if (o->out_dtype == DISTSCAN_FLOAT16) stride = 14;
  draw_real_coeffs(b, wild ? stride : 2, wild ? 3000 : 4);
}

// If `wild`, it soon overflows.
static void draw_integer_recurrence(batch_trial *b, bool wild) {
  const distscan_dtype dtype = b->t.options.dtype, out = b->t.options.out_dtype;
  const uint64_t all = b->scans * b->length;
  for (uint64_t i = 0; i < all; i++) {
    const bool is_zero = !wild && distscan_dtype_size(out) < 4 && !one_in(all / 9 + 1);
    set_element(dtype, b->terms, i, is_zero ? 0 : small_integer(dtype, one_in(9) ? 1 : 3));
    const uint64_t sign = lowest_of(out) < 0 && one_in(2) ? UINT64_MAX : 1;
    const uint64_t unit = one_in(all / 20 + 1) ? 2 * sign : sign;
    set_bits(out, b->coeffs, i, wild ? random_bits() | 1 : unit);
  }
}

static void draw_recurrence(batch_trial *b) {
  const distscan_options *o = &b->t.options;
  const distscan_dtype out = o->out_dtype;
  const bool wild = one_in(3) && !o->constant_coeff;
  (ds_is_float(out) ? draw_real_recurrence : draw_integer_recurrence)(b, wild);
  for (uint64_t i = 0; o->constant_coeff && i < b->scans * b->length; i++)
    set_element(out, b->coeffs, i, element_at(out, o->constant_coeff, 0));
}

static void draw_terms(batch_trial *b) {
  const distscan_options *o = &b->t.options;
  trial as_one = b->t;
  as_one.whole_count = b->scans * b->length;
  if (o->op == DISTSCAN_LINEAR)
    draw_recurrence(b);
  else if (o->op == DISTSCAN_SUM && !ds_is_float(o->dtype) && o->dtype == o->out_dtype &&
           !o->init && one_in(2))
    draw_brimming_sums(b);
  else
    draw_input(&as_one, b->terms);
}

void check_batch_draw(const fixture *f, size_t draw, distscan_options options) {
  const distscan_dtype out = options.out_dtype;
  const bool linear = options.op == DISTSCAN_LINEAR;
  distscan_value init, coeff;
  set_element(out, &init, 0, small_integer(out, options.op == DISTSCAN_PROD || linear ? 3 : 100));
  set_element(out, &coeff, 0, small_integer(out, ds_is_float(out) ? 1 : 3));
  batch_trial b = {.t.options = options};
  distscan_options *o = &b.t.options;
  o->check_overflow = !one_in(3);
  o->reverse = one_in(2);
  o->init = one_in(linear ? 2 : 3) ? &init : NULL;
  o->constant_coeff = linear && one_in(3) ? &coeff : NULL;
  o->block_size = one_in(4) ? DS_MIN_RING_THREADS + DS_RING_THREAD_STEP * (int)random_below(5) : 0;
  o->outer = o->inner = 1;
  trial_draw_shape(f, &b.t);
  if (one_in(2)) draw_batch(f, &b.t);
  if (one_in(2) || (o->outer * o->inner == 1 && !linear)) draw_segments(o);

  batch_open(f, &b);
  now_testing("draw %zu: %s of %s to %s, form %d, reverse %d, keys %d, flags %d, period %" PRIu64
              ", [%" PRIu64 "][%" PRIu64 " of %" PRIu64 "][%" PRIu64 "]",
              draw, distscan_op_name(o->op), distscan_dtype_name(o->dtype),
              distscan_dtype_name(out), o->form, o->reverse, o->key_dtype, o->flag_dtype,
              o->segment_length, o->outer, b.t.count, b.length, o->inner);
  if (o->key_dtype || o->flag_dtype) draw_heads(&b);
  draw_terms(&b);
  batch_expect(&b);
  batch_check(&b);
  batch_close(&b);
}

// The commonest work, often enough to meet every shape.
void test_batch_draws(const fixture *f) {
  static const distscan_options works[] = {
      {.op = DISTSCAN_SUM, .dtype = DISTSCAN_INT32, .out_dtype = DISTSCAN_INT32},
      {.op = DISTSCAN_LINEAR, .dtype = DISTSCAN_FLOAT32, .out_dtype = DISTSCAN_FLOAT32},
      {.op = DISTSCAN_SUM, .dtype = DISTSCAN_UINT64, .out_dtype = DISTSCAN_UINT64},
      {.op = DISTSCAN_LINEAR, .dtype = DISTSCAN_INT32, .out_dtype = DISTSCAN_INT32},
      {.op = DISTSCAN_SUM, .dtype = DISTSCAN_FLOAT32, .out_dtype = DISTSCAN_FLOAT32},
      {.op = DISTSCAN_LINEAR, .dtype = DISTSCAN_FLOAT64, .out_dtype = DISTSCAN_FLOAT64},
      {.op = DISTSCAN_SUM, .dtype = DISTSCAN_INT32, .out_dtype = DISTSCAN_INT64},
      {.op = DISTSCAN_SUM, .dtype = DISTSCAN_INT8, .out_dtype = DISTSCAN_INT8},
      {.op = DISTSCAN_FILL, .dtype = DISTSCAN_FLOAT64, .out_dtype = DISTSCAN_FLOAT64}};
  for (size_t draw = 0; draw < (size_t)f->draws; draw++)
    check_batch_draw(f, draw, works[draw % DS_LENGTH(works)]);
}
