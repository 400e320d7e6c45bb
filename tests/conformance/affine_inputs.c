// Uniform and affine integers: sums in closed form, and the tags that spare the scan a read.
#include <inttypes.h>
#include <stdlib.h>

#include "engine/plan.h"
#include "tests/support/trial.h"

static const distscan_dtype type_pairs[][2] = {
    {DISTSCAN_INT32, DISTSCAN_INT32},   {DISTSCAN_INT64, DISTSCAN_INT64},
    {DISTSCAN_UINT32, DISTSCAN_UINT32}, {DISTSCAN_UINT64, DISTSCAN_UINT64},
    {DISTSCAN_INT32, DISTSCAN_INT64},   {DISTSCAN_UINT32, DISTSCAN_INT64},
    {DISTSCAN_UINT32, DISTSCAN_UINT64}, {DISTSCAN_INT16, DISTSCAN_INT16},
    {DISTSCAN_INT8, DISTSCAN_INT64},    {DISTSCAN_UINT8, DISTSCAN_UINT8},
};

static trial draw_trial(const fixture *f, int draw, distscan_value *init) {
  const distscan_dtype *types = type_pairs[(size_t)draw % DS_LENGTH(type_pairs)];
  trial t = {.options = {.dtype = types[0], .out_dtype = types[1], .check_overflow = one_in(2)}};
  set_element(types[1], init, 0, (long double)random_below(1000));
  t.options.init = one_in(3) ? init : NULL;
  trial_draw_shape(f, &t);
  return t;
}

// Of any magnitude, up to `limit`.
static uint64_t draw_magnitude(long double limit) {
  return (random_bits() >> 1) % ((uint64_t)(limit / 2) + 1) >> random_below(one_in(2) ? 64 : 4);
}

static void check_closed_form(const fixture *f, int draw) {
  distscan_value init, base;
  trial t = draw_trial(f, draw, &init);
  const distscan_dtype dtype = t.options.dtype;
  uint64_t count = 0;
  for (int rank = 0; rank < f->ranks; rank++) count += t.counts[rank];
  const bool falls = one_in(2);
  const int64_t step = (int64_t)draw_magnitude(highest_of(dtype) / (long double)(count + 1));
  // A signed line starts on the far side of zero, so that its sum may turn round.
  long double start = (long double)draw_magnitude(highest_of(dtype));
  if (lowest_of(dtype) < 0 && !falls) start = -start;
  if (lowest_of(dtype) == 0 && falls) start += (long double)step * (long double)count;
  set_element(dtype, &base, 0, start);
  t.options.affine_base = &base;
  t.options.affine_stride = falls ? -step : step;
  t.in_place = false;
  now_testing("closed form %d: %" PRIu64 " of %s from %.0Lf by %" PRId64, draw, count,
              distscan_dtype_name(dtype), start, t.options.affine_stride);

  void *terms = must_allocate(count * sizeof(uint64_t));
  for (uint64_t i = 0; i < count; i++)
    set_element(dtype, terms, i, start + (long double)t.options.affine_stride * (long double)i);
  trial_open(f, &t);
  trial_run(&t, terms, serial_prefixes);
  EXPECT(!t.plan->timers[DS_PHASE_EXCHANGE].ran && !t.plan->timers[DS_PHASE_REDUCE].ran &&
             !t.plan->timers[DS_PHASE_UPLOAD].ran,
         "data was read or exchanged");
  trial_close(&t);
  free(terms);
}

static void check_refusals(const fixture *f) {
  now_testing("affine arguments");
  int32_t base = INT32_MAX - 2 * (f->ranks - 1), out = 0;
  const distscan_options good = {
      .size = sizeof good, .dtype = DISTSCAN_INT32, .affine_base = &base, .affine_stride = 2};
  EXPECT_SUCCESS(distscan_scan(f->context, NULL, &out, 1, &good, NULL));
  EXPECT_STATUS(distscan_scan(f->context, &out, &out, 1, &good, NULL), DISTSCAN_ERROR_ARGUMENT);
  distscan_options bad[] = {good, good, good, good, good};
  bad[0].op = DISTSCAN_MAX;
  bad[1].dtype = DISTSCAN_FLOAT32;
  bad[2].strategy = DISTSCAN_STRATEGY_SEEDED;
  bad[3].tile = DISTSCAN_TILE_BLELLOCH;
  bad[4].affine_base = NULL;
  for (size_t i = 0; i < DS_LENGTH(bad); i++)
    EXPECT_STATUS(distscan_scan(f->context, NULL, NULL, 0, &bad[i], NULL), DISTSCAN_ERROR_ARGUMENT);
  if (f->ranks == 1) return;

  distscan_options other = good;
  other.affine_stride = f->rank;
  EXPECT_STATUS(distscan_scan(f->context, NULL, &out, 1, &other, NULL), DISTSCAN_ERROR_MISMATCH);
  base++;
  EXPECT_STATUS(distscan_scan(f->context, NULL, &out, 1, &good, NULL), DISTSCAN_ERROR_ARGUMENT);
  EXPECT(strstr(distscan_last_error(), "leaves int32 at index"), "%s", distscan_last_error());
  base = 0;
  other = good, other.dtype = DISTSCAN_UINT32, other.affine_stride = -1;
  EXPECT_STATUS(distscan_scan(f->context, NULL, &out, 1, &other, NULL), DISTSCAN_ERROR_ARGUMENT);
}

// Long and short stretches that are uniform, affine (wrapping too) or random, and a few lone flaws.
static void draw_patchwork(distscan_dtype dtype, void *values, uint64_t count) {
  for (uint64_t at = 0; at < count;) {
    const bool varying = one_in(4), wild = one_in(4);
    const uint64_t stride = one_in(2) ? 0 : random_bits() % (wild ? UINT64_MAX : 7) - 3;
    uint64_t term = wild ? random_bits() : random_below(9);
    for (uint64_t left = 1 + random_below(one_in(8) ? count : 20000); left-- && at < count; at++)
      set_bits(dtype, values, at, varying ? random_below(9) : (term += stride));
  }
  for (uint64_t flaws = count / 9000; flaws > 0; flaws--)
    set_bits(dtype, values, random_below(count),
             UINT64_C(1) << random_below(8 * distscan_dtype_size(dtype)));
}

static void check_patchwork(const fixture *f, int draw) {
  distscan_value init;
  trial t = draw_trial(f, draw, &init);
  const distscan_op others[] = {DISTSCAN_MIN, DISTSCAN_MAX, DISTSCAN_AND,
                                DISTSCAN_OR,  DISTSCAN_XOR, DISTSCAN_PROD};
  t.options.op = one_in(2) ? DISTSCAN_SUM : others[random_below(DS_LENGTH(others))];
  t.counts[f->ranks / 2] += draw < 4 && f->has_many_sms ? 6000000 : 30000;
  now_testing("patchwork %d: %s of %s", draw, distscan_op_name(t.options.op),
              distscan_dtype_name(t.options.dtype));
  trial_open(f, &t);
  void *input = must_allocate(t.whole_count * sizeof(uint64_t));
  for (int run = 0; run < 2; run++) { // a tag that outlived its input would show
    draw_patchwork(t.options.dtype, input, t.whole_count);
    trial_run(&t, input, serial_prefixes);
  }
  trial_close(&t);
  free(input);
}

// Thirds that are uniform, affine and varying. The first two are wiped between reduce and scan.
static void check_tagged_input_is_not_read(const fixture *f) {
  enum { THIRD = 13 * 7 * 2048, COUNT = 3 * THIRD }; // a whole number of any back end's tags
  now_testing("a scan after the input is gone");
  uint32_t *host = must_allocate(COUNT * sizeof *host), *sums = must_allocate(COUNT * sizeof *sums);
  for (uint32_t i = 0; i < THIRD; i++)
    host[i] = 5, host[THIRD + i] = 7 - 3 * i, host[2 * THIRD + i] = i * i;
  const distscan_options options = {.size = sizeof options, .dtype = DISTSCAN_UINT32};
  void *values = NULL;
  distscan_plan *plan = NULL;
  ds_profile profile;
  EXPECT_SUCCESS(ds_device_allocate(f->context, COUNT * sizeof *host, &values));
  EXPECT_SUCCESS(ds_device_copy(f->context, values, host, COUNT * sizeof *host));
  ds_set_tagging(f->context, DS_TAG_ALWAYS);
  EXPECT_SUCCESS(distscan_plan_create(f->context, values, values, COUNT, &options, &plan));
  EXPECT_SUCCESS(ds_plan_reduce_alone(plan));
  EXPECT_SUCCESS(ds_device_fill(f->context, values, 0xA5, sizeof *host * 2 * THIRD));
  EXPECT_SUCCESS(ds_plan_scan_alone(plan));
  EXPECT_SUCCESS(ds_device_copy(f->context, sums, values, COUNT * sizeof *host));
  EXPECT_SUCCESS(ds_plan_profile(plan, &profile));
  for (int tag = 0; tag < DS_TAG_COUNT; tag++)
    EXPECT(profile.tagged_items[tag] == THIRD, "tag %d: %" PRIu64, tag, profile.tagged_items[tag]);
  for (uint32_t i = 0, sum = 0; i < COUNT; i++)
    if (!EXPECT(sums[i] == (sum += host[i]), "at %u: expected %u, got %u", i, sum, sums[i])) break;
  distscan_plan_destroy(plan);
  ds_device_release(f->context, values);
  free(host);
  free(sums);
}

void test_affine_inputs(const fixture *f) {
  check_refusals(f);
  for (int draw = 0; draw < f->draws; draw++) {
    check_closed_form(f, draw);
    check_patchwork(f, draw);
  }
  check_tagged_input_is_not_read(f);
}
