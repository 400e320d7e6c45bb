#include "tests/support/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/element.h"
#include "engine/scan.h"

// The guard after a buffer is short, so that compute-sanitizer sees reads past the end too.
enum { GUARD_BEFORE = 256, GUARD_AFTER = 8, POISON = 0xA5 };

static uint64_t draw_count(const fixture *f) {
  // Multiples of these are the edges of every kernel's slices and tiles, and of the CPU's blocks.
  static const uint64_t edges[] = {448,  704,  832,  1024, 3328, 3584, 4992,
                                   6656, 7168, 7936, 8192, 9856, 39936};
  const uint64_t kind = random_below(100);
  if (kind < 15) return 0;
  if (kind < 35) return 1 + random_below(70);
  if (kind < 70)
    return edges[random_below(DS_LENGTH(edges))] * (1 + random_below(one_in(4) ? 34 : 4)) +
           random_below(3) - 1;
  if (kind < 97) return random_below(100000);
  const bool is_slow = !f->has_many_sms && (f->on_gpu || f->tile || f->chain); // lane by lane
  if (is_slow) return random_below(300000);
  // Enough for GPU blocks to lap their rings, and for the CPU to bypass its cache.
  return random_below((f->on_gpu ? 12000000 : 4000000) / (uint64_t)f->ranks);
}

placing draw_placing(void) {
  const bool on_host = one_in(5);
  return (placing){on_host, one_in(2) ? 0 : random_below(33)};
}

void trial_draw_shape(const fixture *f, trial *t) {
  for (int rank = 0; rank < f->ranks; rank++) t->counts[rank] = draw_count(f);
  t->options.form = (distscan_form)random_below(3);
  t->in_placing = draw_placing();
  t->out_placing = draw_placing();
  t->in_place = one_in(3) &&
                distscan_dtype_size(t->options.dtype) == distscan_dtype_size(t->options.out_dtype);
}

void trial_draw_split(const fixture *f, trial *t, uint64_t whole_count) {
  memset(t->counts, 0, sizeof t->counts);
  for (uint64_t left = whole_count, some = 0; left > 0; left -= some) {
    some = 1 + random_below((left + 1) / 2);
    t->counts[random_below((uint64_t)f->ranks)] += some;
  }
}

static size_t extent(const guarded_buffer *buffer) {
  return (size_t)(buffer->values - buffer->allocation) + buffer->bytes + GUARD_AFTER;
}

guarded_buffer open_buffer(const fixture *f, placing where, distscan_dtype dtype, uint64_t count) {
  const size_t size = distscan_dtype_size(dtype), lead = GUARD_BEFORE + where.skew * size;
  void *allocation = NULL;
  if (where.on_host)
    allocation = must_allocate(lead + count * size + GUARD_AFTER);
  else if (!EXPECT_SUCCESS(
               ds_device_allocate(f->context, lead + count * size + GUARD_AFTER, &allocation)))
    abort();
  return (guarded_buffer){where, allocation, (char *)allocation + lead, count * size};
}

void close_buffer(const fixture *f, const guarded_buffer *buffer) {
  if (buffer->where.on_host)
    free(buffer->allocation);
  else
    ds_device_release(f->context, buffer->allocation);
}

void load_buffer(const fixture *f, const guarded_buffer *buffer, const void *values, size_t bytes) {
  char *image = must_allocate(extent(buffer));
  memset(image, POISON, extent(buffer));
  if (bytes) memcpy(image + (buffer->values - buffer->allocation), values, bytes);
  EXPECT_SUCCESS(ds_device_copy(f->context, buffer->allocation, image, extent(buffer)));
  free(image);
}

// The one that an exact sum gives on every device.
static bool is_the_quiet_nan(distscan_dtype dtype, const void *value) {
  distscan_value nan;
  ds_put_real(dtype, &nan, 0, NAN);
  return memcmp(value, &nan, distscan_dtype_size(dtype)) == 0;
}

// Only logsumexp has results that no choice of input makes exact.
static bool same_element(const trial *t, distscan_dtype dtype, const void *left,
                         const void *right) {
  if (memcmp(left, right, distscan_dtype_size(dtype)) == 0) return true;
  const long double got = element_at(dtype, left, 0), expected = element_at(dtype, right, 0);
  if (isnan(got) && isnan(expected)) return !t->options.exact || is_the_quiet_nan(dtype, left);
  if (t->options.op == DISTSCAN_LINEAR) return got == expected; // grouping decides a zero's sign
  const long double roundoff = 1 / (long double)(UINT64_C(1) << ds_significand_bits(dtype));
  const long double of_terms = dtype == DISTSCAN_FLOAT64 ? 1e-11L : 2e-6L;
  return t->options.op == DISTSCAN_LOGSUMEXP && isfinite(expected) &&
         fabsl(got - expected) <= of_terms + 4 * roundoff * fabsl(expected);
}

bool expect_element(const trial *t, const char *what, uint64_t index, distscan_dtype dtype,
                    const void *got, const void *expected) {
  return EXPECT(same_element(t, dtype, got, expected),
                "%s at %" PRIu64 ": expected %.21Lg, got %.21Lg", what, index,
                element_at(dtype, expected, 0), element_at(dtype, got, 0));
}

static bool is_poison(const char *bytes, size_t count) {
  while (count > 0 && bytes[count - 1] == (char)POISON) count--;
  return count == 0;
}

void expect_buffer(const trial *t, const char *what, const guarded_buffer *buffer,
                   distscan_dtype dtype, const char *expected) {
  const size_t size = distscan_dtype_size(dtype),
               lead = (size_t)(buffer->values - buffer->allocation);
  char *image = must_allocate(extent(buffer));
  EXPECT_SUCCESS(ds_device_copy(t->f->context, image, buffer->allocation, extent(buffer)));
  EXPECT(is_poison(image, lead), "bytes before the %s were written", what);
  EXPECT(is_poison(image + lead + buffer->bytes, GUARD_AFTER), "bytes after the %s were written",
         what);
  if (memcmp(image + lead, expected, buffer->bytes) != 0)
    for (size_t at = 0; at < buffer->bytes; at += size)
      if (!expect_element(t, what, t->first + at / size, dtype, image + lead + at, expected + at))
        break;
  free(image);
}

// Half of all trials run in the built-in shape.
static void draw_method(const fixture *f, distscan_options *options) {
  const bool defers =
      f->strategy == DISTSCAN_STRATEGY_FIXUP && !options->check_overflow && one_in(2);
  options->strategy = defers ? DISTSCAN_STRATEGY_DEFERRED : f->strategy;
  if (ds_is_float(options->dtype) &&
      (options->op == DISTSCAN_PROD || options->op == DISTSCAN_LOGSUMEXP))
    options->strategy = DISTSCAN_STRATEGY_SEEDED;
  options->tile = f->tile;
  options->chain = f->chain;
  options->block_size = 0;
  ds_tuning *tuning = ds_tuning_of(f->context);
  tuning->count = 0;
  if (!f->on_gpu) ds_set_cpu_lanes(f->context, one_in(2) ? 32 : 64);
  if (one_in(2)) return;
  if (f->tile || f->chain) {
    options->block_size = 32 << random_below(6);
    return;
  }
  const int steps = (int)random_below(7), most = ds_device_of(f->context)->block_shared_bytes >> 15;
  // As many as the shared memory of a small GPU has room for.
  ds_shape shape = {.threads =
                        DS_MIN_RING_THREADS + DS_RING_THREAD_STEP * (steps < most ? steps : most)};
  if (one_in(3)) { // the only way to reshape a heavy operator
    options->block_size = shape.threads;
    return;
  }
  shape.stages = 2 + (int)random_below(DS_MAX_STAGES - 1);
  shape.loads = 1 + (int)random_below(4);
  *tuning = (ds_tuning){{{(int)distscan_dtype_size(options->dtype),
                          (int)distscan_dtype_size(options->out_dtype), shape}},
                        1};
}

void trial_place(const fixture *f, trial *t) {
  t->f = f;
  t->count = t->counts[f->rank];
  t->first = t->whole_count = 0;
  for (int rank = 0; rank < f->ranks; rank++) {
    if (rank < f->rank) t->first += t->counts[rank];
    t->whole_count += t->counts[rank];
  }
}

void trial_open(const fixture *f, trial *t) {
  trial_place(f, t);
  t->options.size = sizeof t->options;
  if (!t->options.affine_base) draw_method(f, &t->options);
  if (!t->keeps_direction)
    t->options.reverse = !t->options.affine_base && !f->tile && !f->chain && one_in(3);
  t->out = open_buffer(f, t->out_placing, t->options.out_dtype,
                       t->count + (t->options.form == DISTSCAN_OFFSETS));
  t->in = t->in_place ? t->out : open_buffer(f, t->in_placing, t->options.dtype, t->count);
  t->has_run = false;
  const void *in = t->options.affine_base ? NULL : t->in.values;
  const distscan_description description = ds_description_in(&t->options);
  const distscan_arguments arguments = {
      .size = sizeof arguments, .shape = &t->count, .in = in, .out = t->out.values};
  EXPECT_SUCCESS(t->custom_op ? ds_create_plan(f->context, DISTSCAN_SUCCESS, &description,
                                               t->custom_op, &arguments, &t->plan)
                              : distscan_plan_create(f->context, in, t->out.values, t->count,
                                                     &t->options, &t->plan));
}

void trial_close(trial *t) {
  distscan_plan_destroy(t->plan);
  if (!t->in_place) close_buffer(t->f, &t->in);
  close_buffer(t->f, &t->out);
}

// A copy of `count` elements from `first` on, as they lie in memory.
static char *in_memory(const trial *t, distscan_dtype dtype, const void *values, uint64_t first,
                       uint64_t count) {
  const size_t size = distscan_dtype_size(dtype);
  char *copy = must_allocate(count * size);
  if (!t->options.reverse) return memcpy(copy, (const char *)values + first * size, count * size);
  for (uint64_t i = 0; i < count; i++)
    memcpy(copy + (count - 1 - i) * size, (const char *)values + (first + i) * size, size);
  return copy;
}

// A deferred offset is applied before the wait or after it.
static distscan_status run_plan(const trial *t, distscan_result *result) {
  const bool deferred = t->options.strategy == DISTSCAN_STRATEGY_DEFERRED, early = one_in(2);
  EXPECT_SUCCESS(distscan_start(t->plan));
  if (deferred && early) EXPECT_SUCCESS(distscan_apply_offset(t->plan));
  const distscan_status status = distscan_wait(t->plan, result);
  if (deferred && !early) EXPECT_SUCCESS(distscan_apply_offset(t->plan));
  return status;
}

static distscan_status run_one_call(const trial *t, distscan_result *result) {
  return distscan_scan(t->f->context, t->options.affine_base ? NULL : t->in.values, t->out.values,
                       t->count, &t->options, result);
}

// Which output holds the prefix of so many elements; the count, if none does.
static uint64_t index_of_prefix(const trial *t, uint64_t prefix) {
  const distscan_form form = t->options.form;
  if (!t->options.reverse) return prefix - (form == DISTSCAN_INCLUSIVE);
  if (form != DISTSCAN_EXCLUSIVE) return t->whole_count - prefix;
  return prefix == t->whole_count ? prefix : t->whole_count - 1 - prefix;
}

static void check_run(trial *t, distscan_status (*run)(const trial *, distscan_result *),
                      const void *whole_input, const void *prefixes, uint64_t first_overflow) {
  const distscan_options *options = &t->options;
  const size_t out_size = distscan_dtype_size(options->out_dtype);
  const uint64_t before = options->reverse ? t->whole_count - t->first - t->count : t->first;
  char *input = in_memory(t, options->dtype, whole_input, before, t->count);
  char *output = in_memory(t, options->out_dtype, prefixes,
                           before + (options->form == DISTSCAN_INCLUSIVE), t->out.bytes / out_size);
  if (!t->in_place) load_buffer(t->f, &t->out, NULL, 0);
  load_buffer(t->f, &t->in, input, t->count * distscan_dtype_size(options->dtype));

  const bool overflows = options->check_overflow && first_overflow != DISTSCAN_NO_OVERFLOW;
  distscan_result result = {.size = sizeof result};
  EXPECT_STATUS(run(t, &result), overflows ? DISTSCAN_ERROR_OVERFLOW : DISTSCAN_SUCCESS);
  const uint64_t overflow_index =
      overflows ? index_of_prefix(t, first_overflow) : DISTSCAN_NO_OVERFLOW;
  EXPECT(result.overflow_index == overflow_index,
         "overflow index: expected %" PRIu64 ", got %" PRIu64, overflow_index,
         result.overflow_index);
  EXPECT(result.first == t->first && result.count == t->whole_count, "the shard is misplaced");

  expect_element(t, "offset", t->first, options->out_dtype, &result.offset,
                 (const char *)prefixes + before * out_size);
  expect_element(t, "total", t->whole_count, options->out_dtype, &result.total,
                 (const char *)prefixes + t->whole_count * out_size);
  expect_buffer(t, options->reverse ? "reversed output" : "output", &t->out, options->out_dtype,
                output);
  if (!t->in_place) expect_buffer(t, "input", &t->in, options->dtype, input);
  free(input);
  free(output);
}

// distscan_scan sends other messages than a plan, but runs the same kernels, so short arrays do.
void trial_check(trial *t, const void *whole_input, const void *prefixes, uint64_t first_overflow) {
  check_run(t, run_plan, whole_input, prefixes, first_overflow);
  const bool has_one_call = !t->custom_op && t->options.strategy != DISTSCAN_STRATEGY_DEFERRED;
  if (has_one_call && !t->has_run && t->whole_count < 50000)
    check_run(t, run_one_call, whole_input, prefixes, first_overflow);
  t->has_run = true;
}

void trial_run(trial *t, const void *whole_input, reference_scan *reference) {
  void *prefixes = must_allocate((t->whole_count + 1) * sizeof(uint64_t));
  const uint64_t first_overflow = reference(&t->options, whole_input, t->whole_count, prefixes);
  trial_check(t, whole_input, prefixes, first_overflow);
  free(prefixes);
}
