// Seeded random draws over types, operator, form, init, checking, sizes, splits and placement.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tests/trial.h"

static const distscan_dtype type_pairs[][2] = {
    {DISTSCAN_INT32, DISTSCAN_INT32},     {DISTSCAN_INT64, DISTSCAN_INT64},
    {DISTSCAN_UINT32, DISTSCAN_UINT32},   {DISTSCAN_UINT64, DISTSCAN_UINT64},
    {DISTSCAN_FLOAT32, DISTSCAN_FLOAT32}, {DISTSCAN_FLOAT64, DISTSCAN_FLOAT64},
    {DISTSCAN_INT32, DISTSCAN_INT64},     {DISTSCAN_UINT32, DISTSCAN_INT64},
    {DISTSCAN_UINT32, DISTSCAN_UINT64},   {DISTSCAN_FLOAT32, DISTSCAN_FLOAT64},
};

static double small_integer(distscan_dtype dtype, uint64_t most) {
  return lowest_of(dtype) < 0 ? (double)random_below(2 * most + 1) - (double)most
                              : (double)random_below(most + 1);
}

static void sprinkle(distscan_dtype dtype, void *values, uint64_t count, long double value) {
  if (count > 0) set_element(dtype, values, random_below(count), value);
}

static void draw_integer_terms(distscan_dtype dtype, void *values, uint64_t count) {
  if (one_in(3)) { // overflows at once, and all along
    uint32_t *words = values;
    for (uint64_t i = 0; i < count * distscan_dtype_size(dtype) / sizeof *words; i++)
      words[i] = (uint32_t)random_bits();
    return;
  }
  for (uint64_t i = 0; i < count; i++) set_element(dtype, values, i, small_integer(dtype, 50));
  // Spikes overflow anywhere, or nowhere, or only within a shard taken alone.
  for (uint64_t spikes = random_below(5); spikes > 0; spikes--)
    sprinkle(dtype, values, count,
             truncl(0.6L * (one_in(2) ? lowest_of(dtype) : highest_of(dtype))));
}

// Every partial sum is exact in a double, so any grouping must give the reference's bits. Where
// fixup rounds twice, they are exact in a float too.
static void draw_float_terms(const trial *t, void *values) {
  const distscan_dtype dtype = t->options.dtype;
  const bool rounds_twice =
      t->options.out_dtype == DISTSCAN_FLOAT32 && t->f->strategy == DISTSCAN_STRATEGY_FIXUP;
  const uint64_t zeros = one_in(4) ? random_below(t->whole_count + 1) : 0;
  for (uint64_t i = 0; i < t->whole_count; i++)
    set_element(dtype, values, i,
                i < zeros ? -0.0 : small_integer(dtype, rounds_twice ? 8 : 1 << 23) / 8);
}

// A noisy trend, so that the extreme keeps changing to the end.
static void draw_trend(const trial *t, void *values) {
  const distscan_dtype dtype = t->options.dtype;
  const long double slope = t->options.op == DISTSCAN_MIN ? -1 : 1;
  // It crosses the point where signed and unsigned order part.
  const long double middle = lowest_of(dtype) < 0 ? 0 : (highest_of(dtype) + 1) / 2;
  const uint64_t crossing = random_below(t->whole_count + 1);
  const bool zeros = ds_is_float(dtype) && one_in(4); // equal, yet told apart: the first must stay
  for (uint64_t i = 0; i < t->whole_count; i++) {
    const long double trend = middle + slope * ((long double)i - (long double)crossing);
    set_element(dtype, values, i,
                zeros ? copysign(0, small_integer(dtype, 9)) : trend + small_integer(dtype, 40));
  }
}

// `and` and `or` settle for good once every bit has been met, so few of their terms change any.
static void draw_bits(const trial *t, void *values) {
  const size_t bytes = t->whole_count * distscan_dtype_size(t->options.dtype);
  unsigned char *at = memset(values, t->options.op == DISTSCAN_AND ? 0xFF : 0, bytes);
  for (uint64_t flips = t->options.op == DISTSCAN_XOR ? bytes / 4 : 40; bytes && flips; flips--)
    at[random_below(bytes)] ^= (unsigned char)(1 << random_below(8));
}

// From single NaNs to gaps that span tiles and ranks, at the start too.
static void draw_gaps(const trial *t, void *values) {
  for (uint64_t at = one_in(2) ? 0 : random_below(99); at < t->whole_count;
       at += 1 + random_below(one_in(2) ? 5 : 3000))
    for (uint64_t left = 1 + random_below(one_in(20) ? t->whole_count / 2 + 1 : 9);
         left-- && at < t->whole_count; at++)
      set_element(t->options.dtype, values, at, NAN);
}

static void draw_input(const trial *t, void *values) {
  const distscan_dtype dtype = t->options.dtype;
  if (ds_is_bitwise(t->options.op))
    draw_bits(t, values);
  else if (t->options.op != DISTSCAN_SUM)
    draw_trend(t, values);
  else if (ds_is_float(dtype))
    draw_float_terms(t, values);
  else
    draw_integer_terms(dtype, values, t->whole_count);
  if (!ds_is_float(dtype)) return;
  if (t->options.skip_nan || t->options.op == DISTSCAN_FILL) draw_gaps(t, values);
  const long double specials[] = {NAN, INFINITY, -INFINITY};
  for (size_t i = 0; i < DS_LENGTH(specials); i++)
    if (one_in(8)) sprinkle(dtype, values, t->whole_count, specials[i]);
}

// In place of a plain sum, min or max: one of the operators that only the default scan serves.
static void draw_other_operator(distscan_options *options) {
  const bool widens = options->dtype != options->out_dtype;
  if (!ds_is_float(options->dtype)) {
    if (!widens) options->op = DISTSCAN_AND + (distscan_op)random_below(3);
    return;
  }
  static const distscan_op ops[] = {DISTSCAN_SUM, DISTSCAN_MIN, DISTSCAN_MAX, DISTSCAN_FILL};
  options->op = ops[widens ? 0 : random_below(DS_LENGTH(ops))];
  options->skip_nan = options->op != DISTSCAN_FILL;
}

void test_random_scans(const fixture *f) {
  static const distscan_op ops[] = {DISTSCAN_SUM, DISTSCAN_MIN, DISTSCAN_SUM, DISTSCAN_MAX};
  for (size_t draw = 0; draw < (size_t)f->draws; draw++) {
    const distscan_dtype *types = type_pairs[draw % DS_LENGTH(type_pairs)];
    const size_t round = draw / DS_LENGTH(type_pairs) % (DS_LENGTH(ops) + 2);
    distscan_value init;
    set_element(types[1], &init, 0, small_integer(types[1], 1000));
    trial t = {
        .options = {.dtype = types[0], .out_dtype = types[1], .op = ops[round % DS_LENGTH(ops)]}};
    if (round >= DS_LENGTH(ops) && !f->tile && !f->chain) draw_other_operator(&t.options);
    t.options.check_overflow = one_in(2);
    t.options.init = one_in(3) ? &init : NULL;
    trial_draw_shape(f, &t);
    now_testing("draw %zu: %s of %s to %s, form %d, %" PRIu64 " elements here", draw,
                distscan_op_name(t.options.op), distscan_dtype_name(types[0]),
                distscan_dtype_name(types[1]), t.options.form, t.counts[f->rank]);
    trial_open(f, &t);
    void *input = must_allocate(t.whole_count * sizeof(uint64_t));
    for (int run = 0; run < 2; run++) { // new input, so that state left by the first run shows
      draw_input(&t, input);
      trial_run(&t, input, serial_prefixes);
    }
    free(input);
    trial_close(&t);
  }
}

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
