// Seeded random draws over types, operator, form, init, checking, sizes, splits and placement.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tests/support/batch_trial.h"
#include "tests/support/inputs.h"

static const distscan_dtype type_pairs[][2] = {
    {DISTSCAN_INT32, DISTSCAN_INT32},      {DISTSCAN_INT64, DISTSCAN_INT64},
    {DISTSCAN_UINT32, DISTSCAN_UINT32},    {DISTSCAN_UINT64, DISTSCAN_UINT64},
    {DISTSCAN_FLOAT32, DISTSCAN_FLOAT32},  {DISTSCAN_FLOAT64, DISTSCAN_FLOAT64},
    {DISTSCAN_INT32, DISTSCAN_INT64},      {DISTSCAN_UINT32, DISTSCAN_INT64},
    {DISTSCAN_UINT32, DISTSCAN_UINT64},    {DISTSCAN_FLOAT32, DISTSCAN_FLOAT64},
    {DISTSCAN_BOOL, DISTSCAN_INT32},       {DISTSCAN_INT16, DISTSCAN_INT64},
    {DISTSCAN_BFLOAT16, DISTSCAN_FLOAT32},
};

static void check_draw(const fixture *f, size_t draw, distscan_options options, int runs) {
  const distscan_dtype out = options.out_dtype;
  distscan_value init;
  set_element(out, &init, 0, small_integer(out, options.op == DISTSCAN_PROD ? 3 : 1000));
  trial t = {.options = options};
  t.options.check_overflow = one_in(2);
  t.options.init = one_in(3) ? &init : NULL;
  trial_draw_shape(f, &t);
  now_testing("draw %zu: %s of %s to %s, skip_nan %d, form %d, %" PRIu64 " elements here", draw,
              distscan_op_name(options.op), distscan_dtype_name(options.dtype),
              distscan_dtype_name(out), options.skip_nan, t.options.form, t.counts[f->rank]);
  trial_open(f, &t);
  void *input = must_allocate(t.whole_count * sizeof(uint64_t));
  for (int run = 0; run < runs; run++) { // new input, so that state left by the first run shows
    draw_input(&t, input);
    trial_run(&t, input, serial_prefixes);
  }
  free(input);
  trial_close(&t);
}

// What every tile and chain serves.
void test_random_scans(const fixture *f) {
  static const distscan_op ops[] = {DISTSCAN_SUM, DISTSCAN_MIN, DISTSCAN_SUM, DISTSCAN_MAX};
  for (size_t draw = 0; draw < (size_t)f->draws; draw++) {
    const distscan_dtype *types = type_pairs[draw % DS_LENGTH(type_pairs)];
    const distscan_op op = ops[draw / DS_LENGTH(type_pairs) % DS_LENGTH(ops)];
    check_draw(f, draw, (distscan_options){.dtype = types[0], .out_dtype = types[1], .op = op}, 2);
  }
}

// The manual's rule, stated apart from the library's.
static bool has_meaning(const distscan_options *o) {
  const bool real = isinf(highest_of(o->dtype));
  const bool holds = real ? o->dtype == o->out_dtype ||
                                (isinf(highest_of(o->out_dtype)) &&
                                 distscan_dtype_size(o->dtype) < distscan_dtype_size(o->out_dtype))
                          : isfinite(highest_of(o->out_dtype)) &&
                                lowest_of(o->out_dtype) <= lowest_of(o->dtype) &&
                                highest_of(o->out_dtype) >= highest_of(o->dtype);
  switch (o->op) {
  case DISTSCAN_LINEAR:
  case DISTSCAN_SUM: return holds && o->out_dtype != DISTSCAN_BOOL;
  case DISTSCAN_AND:
  case DISTSCAN_OR:
  case DISTSCAN_XOR: return holds && !real;
  case DISTSCAN_FILL:
  case DISTSCAN_LOGSUMEXP: return holds && real;
  default: return holds;
  }
}

static void check_combination(const fixture *f, distscan_options options, bool in_batches,
                              size_t *draw) {
  if (!has_meaning(&options)) {
    now_testing("%s of %s to %s", distscan_op_name(options.op), distscan_dtype_name(options.dtype),
                distscan_dtype_name(options.out_dtype));
    EXPECT_STATUS(distscan_scan(f->context, NULL, NULL, 0, &options, NULL),
                  DISTSCAN_ERROR_ARGUMENT);
    return;
  }
  for (; options.skip_nan <= ds_is_float(options.dtype); options.skip_nan++) {
    if (random_below(100) >= (uint64_t)f->draws) continue;
    if (in_batches)
      check_batch_draw(f, ++*draw, options);
    else if (options.op != DISTSCAN_LINEAR) // which only a batch trial has coefficients for
      check_draw(f, ++*draw, options, 1);
  }
}

// Every operator, on every pair of types. Of those with a meaning, DRAWS in 100 are scanned.
// generic.c has the operators and types that come after these.
static void check_combinations(const fixture *f, bool in_batches) {
  distscan_options o = {.size = sizeof o};
  size_t draw = 0;
  for (o.op = 0; o.op < DISTSCAN_ARGMIN; o.op++)
    for (o.dtype = 1; o.dtype < DISTSCAN_COMPLEX64; o.dtype++)
      for (o.out_dtype = 1; o.out_dtype < DISTSCAN_COMPLEX64; o.out_dtype++)
        check_combination(f, o, in_batches, &draw);
}

void test_combinations(const fixture *f) { check_combinations(f, false); }
void test_batch_combinations(const fixture *f) { check_combinations(f, true); }

// Every pair of types over a few tiles, which is as much as racecheck has time for.
void test_small(const fixture *f) {
  for (size_t draw = 0; draw < (size_t)f->draws; draw++) {
    const distscan_dtype *types = type_pairs[draw % DS_LENGTH(type_pairs)];
    trial t = {.options = {.dtype = types[0], .out_dtype = types[1], .check_overflow = 1}};
    t.options.op = (distscan_op)(draw % 3);
    trial_draw_shape(f, &t);
    // The first has more tiles than any GPU has blocks, so that a block takes a second one.
    for (int rank = 0; rank < f->ranks; rank++)
      t.counts[rank] = draw ? 2500 + random_below(4000) : 700001;
    now_testing("small draw %zu", draw);
    trial_open(f, &t);
    void *input = must_allocate(t.whole_count * sizeof(uint64_t));
    draw_input(&t, input);
    trial_run(&t, input, serial_prefixes);
    free(input);
    trial_close(&t);
  }
}
