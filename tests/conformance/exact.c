// Exact sums through the library, in any split and placing, against the verifier's long sum.
// cli/test_exact.py holds both to Python's fractions.
#include <inttypes.h>
#include <stdlib.h>

#include "app/common/generate.h"
#include "app/verify/long_sum.h"
#include "base/element.h"
#include "tests/support/batch_trial.h"

static const distscan_dtype type_pairs[][2] = {
    {DISTSCAN_FLOAT32, DISTSCAN_FLOAT32},  {DISTSCAN_FLOAT64, DISTSCAN_FLOAT64},
    {DISTSCAN_FLOAT16, DISTSCAN_FLOAT16},  {DISTSCAN_BFLOAT16, DISTSCAN_BFLOAT16},
    {DISTSCAN_FLOAT32, DISTSCAN_FLOAT64},  {DISTSCAN_FLOAT16, DISTSCAN_FLOAT32},
    {DISTSCAN_BFLOAT16, DISTSCAN_FLOAT64},
};

// Mostly terms of similar sizes, which the fast ways serve, and a few anywhere that are not.
static void draw_terms(const trial *t, void *values) {
  static const pattern kinds[] = {PATTERN_RANDOM, PATTERN_NORMAL, PATTERN_NORMAL, PATTERN_BITS};
  const distscan_dtype dtype = t->options.dtype;
  const uint64_t count = t->whole_count;
  generate(kinds[random_below(DS_LENGTH(kinds))], random_bits(),
           &(array_part){dtype, values, 0, count});
  if (one_in(4)) // every size in turn
    for (uint64_t i = 0; i < count; i++)
      ds_put_real(dtype, values, i,
                  ldexp(ds_real_at(dtype, values, i), (int)(i * 45 / count) - 30));
  for (uint64_t strays = count && one_in(2) ? 1 + random_below(3) : 0; strays > 0; strays--) {
    const double specials[] = {NAN, INFINITY, -INFINITY, -0.0};
    const uint64_t at = one_in(4) ? (one_in(2) ? 0 : count - 1) : random_below(count);
    if (one_in(5))
      ds_put_real(dtype, values, at, specials[random_below(DS_LENGTH(specials))]);
    else if (one_in(2))
      ds_put_real(dtype, values, at,
                  ldexp(ds_real_at(dtype, values, at), (int)random_below(120) - 80));
    else
      ds_put_bits(ds_size_of(dtype), values, at, random_bits());
  }
}

// In five parts, the sums are -0, +0 again and again, a hair each side of a tie, infinite, and NaN.
static void draw_close_calls(const trial *t, void *values) {
  const distscan_dtype dtype = t->options.dtype;
  const uint64_t part = t->whole_count / 10 * 2;
  for (uint64_t i = 0; i < t->whole_count; i++) {
    double term = i < part ? -0.0 : i % 2 ? -1 : 1;
    if (i == 2 * part + 1) term = ldexp(1, -ds_significand_bits(t->options.out_dtype));
    if (i > 2 * part + 1) term = (i + 1) / 2 % 2 ? 0x1p-70 : -0x1p-70;
    if (i >= 3 * part) term = i < 4 * part ? INFINITY : -INFINITY;
    ds_put_real(dtype, values, i, term);
  }
}

static void check_draw(const fixture *f, size_t draw, uint64_t count) {
  const distscan_dtype *types = type_pairs[draw % DS_LENGTH(type_pairs)];
  distscan_value init;
  generate(one_in(4) ? PATTERN_BITS : PATTERN_NORMAL, random_bits(),
           &(array_part){types[1], &init, 0, 1});
  trial t = {
      .options = {.dtype = types[0], .out_dtype = types[1], .exact = 1, .skip_nan = one_in(3)}};
  t.options.init = one_in(3) ? &init : NULL;
  trial_draw_shape(f, &t);
  if (count) trial_draw_split(f, &t, count);
  trial_open(f, &t);
  now_testing("draw %zu: %s to %s, form %d, reverse %d, %" PRIu64 " elements here", draw,
              distscan_dtype_name(types[0]), distscan_dtype_name(types[1]), t.options.form,
              t.options.reverse, t.count);
  void *input = must_allocate(t.whole_count * sizeof(double));
  void *prefixes = must_allocate((t.whole_count + 1) * sizeof(double));
  for (int run = 0; run < 2; run++) { // new input, so that state left by the first run shows
    (run == 1 && draw % 3 == 0 ? draw_close_calls : draw_terms)(&t, input);
    long_sum sum = {0};
    if (t.options.init) long_sum_add(&sum, ds_real_at(types[1], &init, 0));
    for (uint64_t i = 0; i <= t.whole_count; i++) {
      ds_put_real(types[1], prefixes, i, long_sum_round(&sum, types[1]));
      const double term = i < t.whole_count ? ds_real_at(types[0], input, i) : 0;
      long_sum_add(&sum, t.options.skip_nan && isnan(term) ? 0 : term);
    }
    trial_check(&t, input, prefixes, DISTSCAN_NO_OVERFLOW);
  }
  free(input);
  free(prefixes);
  trial_close(&t);
}

static void check_refusals(const fixture *f) {
  now_testing("what exact refuses");
  distscan_options o = {.size = sizeof o, .dtype = DISTSCAN_FLOAT64, .exact = 1};
  for (o.strategy = DISTSCAN_STRATEGY_FIXUP; o.strategy <= DISTSCAN_STRATEGY_DEFERRED; o.strategy++)
    EXPECT_STATUS(distscan_scan(f->context, NULL, NULL, 0, &o, NULL), DISTSCAN_ERROR_ARGUMENT);
  o.strategy = DISTSCAN_STRATEGY_DEFAULT, o.exact = f->rank == 0;
  EXPECT_STATUS(distscan_scan(f->context, NULL, NULL, 0, &o, NULL),
                f->ranks > 1 ? DISTSCAN_ERROR_MISMATCH : DISTSCAN_SUCCESS);
}

void test_exact(const fixture *f) {
  check_refusals(f);
  for (size_t draw = 0; draw < (size_t)f->draws; draw++) {
    const distscan_dtype *types = type_pairs[draw % DS_LENGTH(type_pairs)];
    // The first few have tiles enough for every block of a GPU to take several.
    check_draw(f, draw, f->has_many_sms && draw < 4 && f->draws > 20 ? 6000000 : 0);
    check_batch_draw(
        f, draw,
        (distscan_options){
            .dtype = types[0], .out_dtype = types[1], .exact = 1, .skip_nan = one_in(3)});
  }
}
