// The ways in which a rank among many reads its shard only once: by its segments' last heads, by a
// total that the caller knows, and by a pipeline. The batch suites check the last's results.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/batch_trial.h"

// ---- Last heads ----

// Long segments, whose heads lie at the edges of tiles as often as not.
static void place_heads(batch_trial *b) {
  static const uint64_t tiles[] = {1, 4992, 6656, 8320, 9856};
  for (uint64_t heads = random_below(2 * (uint64_t)b->t.f->ranks); heads > 0; heads--) {
    const uint64_t tile = tiles[random_below(DS_LENGTH(tiles))];
    const uint64_t place = random_below(b->length) / tile * tile + random_below(3);
    if (place < b->length) b->heads[place] = true;
  }
  for (uint64_t rank = 0, end = 0; rank < (uint64_t)b->t.f->ranks; rank++) {
    const uint64_t count =
        b->t.counts[b->t.options.reverse ? b->t.f->ranks - 1 - (int)rank : (int)rank];
    end += count;
    if (count > 0 && one_in(2))
      b->heads[end - 1 - random_below(one_in(2) ? count / 9 + 1 : 1)] = true;
  }
}

static void check_long_segments(const fixture *f, int draw, uint64_t most) {
  batch_trial b = {.t.options = {.op = DISTSCAN_LINEAR,
                                 .dtype = DISTSCAN_UINT32,
                                 .out_dtype = DISTSCAN_UINT32,
                                 .form = (distscan_form)random_below(2),
                                 .reverse = one_in(2),
                                 .outer = 1,
                                 .inner = draw % 4 == 3 ? 1 + random_below(70) : 1}};
  distscan_options *o = &b.t.options;
  if (draw % 4 == 0) o->key_dtype = DISTSCAN_INT32;
  if (draw % 4 == 1) o->flag_dtype = DISTSCAN_BOOL;
  if (draw % 4 > 1 || one_in(4)) o->segment_length = 1 + random_below(most / o->inner);
  for (int rank = 0; rank < f->ranks; rank++)
    b.t.counts[rank] =
        rank > 0 && one_in(4) ? random_below(2) : (most - random_below(most / 8)) / o->inner;
  b.t.in_place = one_in(2);
  batch_open(f, &b);
  now_testing("draw %d: form %d, reverse %d, period %" PRIu64 ", [%" PRIu64 "][%" PRIu64 "]", draw,
              o->form, o->reverse, o->segment_length, b.length, o->inner);
  if (draw % 4 < 2) place_heads(&b);
  for (uint64_t i = 0; i < b.scans * b.length; i++) {
    const uint64_t bits = random_bits();
    ((uint32_t *)b.terms)[i] = (uint32_t)bits,
               ((uint32_t *)b.coeffs)[i] = (uint32_t)(bits >> 32) | 1;
  }
  batch_expect(&b);
  batch_check(&b);
  batch_close(&b);
}

// clang-format off
DISTSCAN_SOURCE(counting_source,
  typedef struct counters { uint8_t *reads; } counters;
  static int32_t count_read(const counters *given, uint64_t i) { return ++given->reads[i] > 0; }
);
// clang-format on
DISTSCAN_LOAD(counting, count_read, int32_t, counters);

// A load counts how often each element is read.
static void expect_few_rereads(const fixture *f, distscan_description d, uint64_t count) {
  const guarded_buffer reads = open_buffer(f, (placing){0}, DISTSCAN_UINT8, count);
  const guarded_buffer flags = open_buffer(f, (placing){0}, DISTSCAN_BOOL, count);
  const guarded_buffer out = open_buffer(f, (placing){0}, DISTSCAN_INT32, count);
  uint8_t *bytes = must_allocate(count);
  load_buffer(f, &reads, bytes, count);
  for (uint64_t i = 0; i < count; i += 1000) bytes[i] = 1;
  load_buffer(f, &flags, bytes, count);
  d.size = sizeof d, d.dtype = DISTSCAN_INT32, d.source = counting_source, d.load = &counting;
  const distscan_arguments a = {.size = sizeof a,
                                .shape = &count,
                                .out = out.values,
                                .keys = d.flag_dtype ? flags.values : NULL,
                                .parameters = &(counters){(uint8_t *)reads.values}};
  EXPECT_SUCCESS(distscan_run_once(f->context, &d, &a, NULL));
  EXPECT_SUCCESS(ds_device_copy(f->context, bytes, reads.values, count));
  uint64_t all = 0;
  for (uint64_t i = 0; i < count; i++) all += bytes[i];
  // On a GPU, blocks that start before the last head is known may go some way.
  EXPECT(all >= count && all < count + count / 4, "%" PRIu64 " reads of %" PRIu64, all, count);
  free(bytes), close_buffer(f, &reads), close_buffer(f, &flags), close_buffer(f, &out);
}

// The shards have enough tiles for a GPU to search them.
void test_last_heads(const fixture *f) {
  const uint64_t most = f->has_many_sms ? 6500000 : f->on_gpu ? 200000 : 700000;
  for (int draw = 0; draw < f->draws; draw++)
    check_long_segments(f, draw, f->on_gpu ? most : most * 2 / (uint64_t)f->ranks);
  if (f->on_gpu && !DS_HAVE_NVRTC) {
    if (f->rank == 0) puts("skipped: counting reads, for want of NVRTC");
    return;
  }
  for (int reverse = 0; reverse < 2; reverse++) {
    now_testing("counting reads, reverse %d", reverse);
    expect_few_rereads(f, (distscan_description){.flag_dtype = DISTSCAN_BOOL, .reverse = reverse},
                       most);
    expect_few_rereads(f, (distscan_description){.segment_length = 999, .reverse = reverse}, most);
  }
}

// ---- Totals that the caller knows ----

enum { MOST_LINES = 70 };

// clang-format off
DISTSCAN_SOURCE(map_source,
  typedef struct pair { uint32_t scale, shift; } pair;
  static pair compose(pair left, pair right) {
    const pair both = {left.scale * right.scale, left.shift * right.scale + right.shift};
    return both;
  }
);
// clang-format on
DISTSCAN_JOIN(composing, compose, pair);

// As 64-bit sums, or as maps.
static uint64_t joined(const distscan_description *d, uint64_t left, uint64_t right) {
  pair both[2];
  memcpy(&both[0], &left, sizeof left), memcpy(&both[1], &right, sizeof right);
  both[0] = compose(both[0], both[1]);
  if (!d->join) return left + right;
  memcpy(&left, both, sizeof left);
  return left;
}

static void choose_operator(const fixture *f, int draw, distscan_description *d) {
  if (draw % 2 && (!f->on_gpu || DS_HAVE_NVRTC))
    d->join = &composing, d->source = map_source;
  else
    d->dtype = DISTSCAN_UINT64;
}

static void check_known_totals(const fixture *f, int draw) {
  uint64_t init = random_bits() | 1;
  distscan_description d = {.size = sizeof d, .init = &init, .reverse = one_in(2)};
  choose_operator(f, draw, &d);
  const uint64_t lines = one_in(2) ? 1 : 2 + random_below(MOST_LINES - 1);
  uint64_t running[MOST_LINES], totals[MOST_LINES], shape[] = {0, lines}, *in = NULL,
                                                    *expected = NULL;
  const int own_place = d.reverse ? f->ranks - 1 - f->rank : f->rank;
  bool is_given = false;
  for (uint64_t line = 0; line < lines; line++) running[line] = init;
  for (int place = 0; place < f->ranks; place++) {
    const uint64_t rows = one_in(4) ? 0 : random_below(20000 / lines), gives = random_below(4);
    const bool is_own = place == own_place;
    if (is_own) {
      shape[0] = rows, is_given = gives;
      in = must_allocate(rows * lines * 8), expected = must_allocate(rows * lines * 8);
    }
    for (uint64_t k = 0; k < rows * lines; k++) {
      const uint64_t term = random_bits() | 1, line = k % lines;
      const uint64_t i = (d.reverse ? rows - 1 - k / lines : k / lines) * lines + line;
      running[line] = joined(&d, running[line], term);
      if (!is_own) continue;
      in[i] = term, expected[i] = running[line];
      totals[line] = k < lines ? term : joined(&d, totals[line], term);
    }
  }
  now_testing("draw %d: [%" PRIu64 "][%" PRIu64 "], reverse %d", draw, shape[0], lines, d.reverse);
  const distscan_arguments a = {.size = sizeof a,
                                .dimensions = 2,
                                .shape = shape,
                                .in = in,
                                .out = in,
                                .shard_totals = is_given ? totals : NULL,
                                .check_shard_totals = one_in(2)};
  EXPECT_SUCCESS(distscan_run_once(f->context, &d, &a, NULL));
  EXPECT(in && memcmp(in, expected, shape[0] * lines * sizeof *in) == 0, "the output is wrong");
  free(in), free(expected);
}

// Each rank has 1 and 2, and the first says that they come to `claim`.
static distscan_status run_with_claim(const fixture *f, distscan_description d, float claim,
                                      bool checks, float *last) {
  float values[] = {1, 2};
  d.size = sizeof d, d.dtype = DISTSCAN_FLOAT32;
  const distscan_arguments a = {.size = sizeof a,
                                .shape = &(const uint64_t){2},
                                .in = values,
                                .out = values,
                                .shard_totals = f->rank == 0 ? &claim : NULL,
                                .check_shard_totals = checks};
  const distscan_status status = distscan_run_once(f->context, &d, &a, NULL);
  *last = values[1];
  return status;
}

void test_shard_totals(const fixture *f) {
  for (int draw = 0; draw < f->draws; draw++) check_known_totals(f, draw);
  now_testing("a wrong total");
  const distscan_description sum = {0};
  float last = 0;
  EXPECT_SUCCESS(run_with_claim(f, sum, 100, false, &last));
  EXPECT(last == (float)(f->rank ? 100 + 3 * f->rank : 3), "it was not trusted: got %g", last);
  EXPECT_SUCCESS(run_with_claim(f, sum, 3.0001F, true, &last));
  EXPECT_STATUS(run_with_claim(f, sum, 3.01F, true, &last), DISTSCAN_ERROR_ARGUMENT);
  EXPECT(strstr(distscan_last_error(), "shard_totals[0] is not"), "got '%s'",
         distscan_last_error());
  const distscan_description refused[] = {{.segment_length = 2},
                                          {.exact = 1},
                                          {.op = DISTSCAN_LINEAR, .constant_coeff = &last},
                                          {.strategy = DISTSCAN_STRATEGY_FIXUP}};
  for (size_t i = 0; i < DS_LENGTH(refused); i++) {
    EXPECT_STATUS(run_with_claim(f, refused[i], 3, false, &last), DISTSCAN_ERROR_ARGUMENT);
    EXPECT(strstr(distscan_last_error(), "shard_totals"), "got '%s'", distscan_last_error());
  }
}

// ---- What a context that is left to itself chooses ----

// Planning touches no array.
static distscan_plan_info plan_for(distscan_context *context, distscan_strategy strategy,
                                   uint64_t rows, uint64_t columns, distscan_status wanted) {
  static int32_t any;
  const distscan_options o = {
      .size = sizeof o, .dtype = DISTSCAN_INT32, .inner = columns, .strategy = strategy};
  distscan_plan *plan = NULL;
  distscan_plan_info info = {.size = sizeof info};
  now_testing("[%" PRIu64 "][%" PRIu64 "], strategy %d", rows, columns, strategy);
  EXPECT_STATUS(distscan_plan_create(context, &any, &any, rows, &o, &plan), wanted);
  if (plan && EXPECT_SUCCESS(distscan_describe_plan(plan, &info)))
    EXPECT(*info.why_exchange, "it gives no reason");
  distscan_plan_destroy(plan);
  return info;
}

// On the CPU, with 2 ranks or more.
void test_choices(const fixture *f) {
  const distscan_status fine = DISTSCAN_SUCCESS;
  const distscan_strategy pipelined = DISTSCAN_STRATEGY_PIPELINED,
                          seeded = DISTSCAN_STRATEGY_SEEDED;
  distscan_config config = f->config;
  config.exchange = DISTSCAN_EXCHANGE_AUTO;
  distscan_context *context = NULL;
  if (!EXPECT_SUCCESS(create_context(f, &config, &context))) return;
  EXPECT((plan_for(context, 0, 9, 1, fine).exchange == DISTSCAN_EXCHANGE_TREE) == (f->ranks > 8),
         "one total takes the tree from 9 ranks on");
  EXPECT((plan_for(context, 0, 9, 9000, fine).exchange == DISTSCAN_EXCHANGE_TREE) == (f->ranks > 5),
         "many take it from 6 on");
  EXPECT(plan_for(f->context, 0, 9, 9000, fine).exchange == DISTSCAN_EXCHANGE_MPI, "MPI stays");

  EXPECT(plan_for(context, 0, 1 << 20, 16384, fine).strategy == pipelined, "it is large");
  EXPECT(plan_for(context, 0, 4, 1024, fine).strategy == seeded, "it is small");
  EXPECT(plan_for(context, 0, 1 << 26, 3, fine).strategy == seeded, "it has one band");
  EXPECT(plan_for(context, f->rank ? 0 : seeded, 1 << 20, 16384, fine).strategy == seeded,
         "one rank asked for it");
  EXPECT(plan_for(f->context, 0, 1 << 20, 16384, fine).strategy == seeded, "it needs MPI_Exscan");
  EXPECT(plan_for(f->context, pipelined, 4, 3, fine).strategy == pipelined, "it was asked for");
  plan_for(context, pipelined, 4, 1, DISTSCAN_ERROR_ARGUMENT);
  plan_for(context, f->rank ? 0 : pipelined, 4, 3, DISTSCAN_ERROR_MISMATCH);
  distscan_context_destroy(context);
}
