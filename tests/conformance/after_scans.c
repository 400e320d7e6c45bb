// Compaction, partitions and groups.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/elements.h"
#include "tests/support/harness.h"

typedef struct shard {
  uint64_t first, count, whole;
} shard;

static shard draw_shard(const fixture *f, uint64_t most) {
  shard own = {0};
  for (int rank = 0; rank < f->ranks; rank++) {
    const uint64_t count = one_in(5) ? 0 : random_below(one_in(4) ? 40 : most);
    if (rank == f->rank) own.first = own.whole, own.count = count;
    own.whole += count;
  }
  return own;
}

// Gives memory to release, in which the copy starts at `skew`.
static char *copy_to_device(const fixture *f, const void *from, size_t bytes, size_t skew) {
  char *copy = NULL;
  EXPECT_SUCCESS(ds_device_allocate(f->context, bytes + skew + 1, (void **)&copy));
  EXPECT_SUCCESS(ds_device_copy(f->context, copy + skew, from, bytes));
  return copy;
}

static void draw_compaction(const fixture *f, int draw) {
  static const size_t sizes[] = {4, 1, 8, 2, 12, 16, 7, 200};
  static const uint64_t chances[] = {1, 2, 2, 50, UINT64_MAX};
  const size_t size = sizes[(size_t)draw % DS_LENGTH(sizes)];
  const shard own = draw_shard(f, (f->has_many_sms && draw % 3 == 0 ? 20000000 : 400000) / size);
  const uint64_t chance = chances[random_below(DS_LENGTH(chances))];
  const size_t bytes = own.count * size, skew = one_in(3) ? size : 0, mark_skew = one_in(4);
  const bool in_place = one_in(3), on_device = !one_in(4);
  now_testing("compaction %d: %" PRIu64 " elements of %zu bytes", draw, own.count, size);
  char *in = must_allocate(bytes + 1), *wanted = must_allocate(bytes + 1);
  char *got = must_allocate(bytes + 1), *keep = must_allocate(own.count + 1);
  distscan_kept expected = {0}, kept = {.size = sizeof kept};
  for (uint64_t i = 0; i < own.whole; i++) {
    const uint64_t bits = random_bits(), at = i - own.first;
    const bool is_kept = one_in(chance);
    expected.count += is_kept, expected.first += is_kept && i < own.first;
    if (at >= own.count) continue;
    for (size_t k = 0; k < size; k++) in[at * size + k] = (char)((bits >> k % 8 * 8) + k / 8);
    keep[at] = (char)(is_kept << bits % 8);
    if (is_kept) memcpy(wanted + expected.own++ * size, in + at * size, size);
  }
  char *copies[] = {copy_to_device(f, in, bytes, skew), copy_to_device(f, got, bytes, size),
                    copy_to_device(f, keep, own.count, mark_skew)};
  char *from = on_device ? copies[0] + skew : in;
  char *to = in_place ? from : on_device ? copies[1] + size - skew : got;
  if (EXPECT_SUCCESS(distscan_compact(f->context, from, on_device ? copies[2] + mark_skew : keep,
                                      to, own.count, size, NULL, &kept)) &&
      EXPECT(kept.own == expected.own && kept.first == expected.first &&
                 kept.count == expected.count,
             "it kept %" PRIu64 " from %" PRIu64 " of %" PRIu64 ", not %" PRIu64 " from %" PRIu64
             " of %" PRIu64,
             kept.own, kept.first, kept.count, expected.own, expected.first, expected.count)) {
    if (to != got) EXPECT_SUCCESS(ds_device_copy(f->context, got, to, bytes));
    EXPECT(memcmp(got, wanted, kept.own * size) == 0, "the kept elements differ");
  }
  for (size_t i = 0; i < DS_LENGTH(copies); i++) ds_device_release(f->context, copies[i]);
  free(in), free(wanted), free(got), free(keep);
}

// Weights are whole numbers or eighths, so the reference is exact.
static void draw_partition(const fixture *f, int draw) {
  static const distscan_dtype dtypes[] = {DISTSCAN_INT64, DISTSCAN_FLOAT64, DISTSCAN_INT32,
                                          DISTSCAN_FLOAT32, DISTSCAN_UINT64};
  static const uint64_t chances[] = {1, 2, 100, UINT64_MAX}; // of a weight that may not be 0
  const distscan_dtype dtype = dtypes[(size_t)draw % DS_LENGTH(dtypes)];
  const shard own = draw_shard(f, 20000);
  const uint64_t parts = 1 + random_below(one_in(2) ? 8 : 1500);
  const uint64_t chance = chances[random_below(DS_LENGTH(chances))];
  const uint64_t most = dtype == DISTSCAN_UINT64 ? UINT64_MAX / (own.whole + 1) : 4;
  now_testing("partition %d: %" PRIu64 " weights in %" PRIu64 " parts", draw, own.whole, parts);
  uint64_t *whole = must_allocate((own.whole + 1) * sizeof *whole), total = 0;
  uint64_t *bounds = must_allocate((parts + 1) * sizeof *bounds);
  void *weights = must_allocate((own.count + 1) * sizeof(uint64_t));
  for (uint64_t i = 0; i < own.whole; i++)
    total += whole[i] = one_in(chance) ? random_below(most) : 0;
  for (uint64_t i = 0; i < own.count; i++)
    set_element(dtype, weights, i, whole[own.first + i] / (ds_is_float(dtype) ? 8.0L : 1));
  char *copy = copy_to_device(f, weights, own.count * ds_size_of(dtype), 0);
  bool is_right = EXPECT_SUCCESS(distscan_partition(f->context, one_in(2) ? copy : weights, dtype,
                                                    own.count, parts, NULL, bounds)) &&
                  EXPECT(bounds[0] == 0 && bounds[parts] == own.whole, "the ends are wrong");
  for (uint64_t part = 0; is_right && part < parts; part++)
    is_right = EXPECT(bounds[part] <= bounds[part + 1], "bound %" PRIu64 " is out of order", part);
  for (uint64_t i = 0, before = 0; is_right && i < own.whole; before += whole[i++]) {
    uint64_t part = total ? (uint64_t)((__uint128_t)parts * before / total) : parts * i / own.whole;
    if (part == parts) part--;
    is_right = EXPECT(bounds[part] <= i && i < bounds[part + 1],
                      "element %" PRIu64 " is not in part %" PRIu64, i, part);
  }
  ds_device_release(f->context, copy);
  free(whole), free(bounds), free(weights);
}

static void expect_refusal(distscan_status got, distscan_status wanted, const char *words) {
  if (EXPECT_STATUS(got, wanted))
    EXPECT(strstr(distscan_last_error(), words), "'%s' lacks '%s'", distscan_last_error(), words);
}

static void refuse_weights(const fixture *f) {
  now_testing("weights that one rank gets wrong");
  const bool is_odd_one = f->rank == f->ranks - 1;
  uint64_t bounds[4];
  static const struct {
    double weight;
    const char *words;
  } cases[] = {{-1, "negative"}, {NAN, "NaN"}, {INFINITY, "infinity"}};
  for (size_t i = 0; i < DS_LENGTH(cases); i++)
    expect_refusal(distscan_partition(f->context, (double[]){5, is_odd_one ? cases[i].weight : 1},
                                      DISTSCAN_FLOAT64, 2, 2, NULL, bounds),
                   DISTSCAN_ERROR_ARGUMENT, cases[i].words);
  const int64_t huge[] = {INT64_MAX, 1};
  expect_refusal(distscan_partition(f->context, huge, DISTSCAN_INT64, 2, 2, NULL, bounds),
                 DISTSCAN_ERROR_OVERFLOW, "overflows");
  expect_refusal(distscan_partition(f->context, huge, DISTSCAN_INT64, 1, !is_odd_one, NULL, bounds),
                 DISTSCAN_ERROR_ARGUMENT, "parts cannot be 0");
  if (f->ranks > 1)
    expect_refusal(
        distscan_partition(f->context, huge, DISTSCAN_INT64, 1, 2 + is_odd_one, NULL, bounds),
        DISTSCAN_ERROR_MISMATCH, "parts differs");
}

static void refuse_compaction(const fixture *f) {
  now_testing("a compaction that one rank gets wrong");
  const bool is_odd_one = f->rank == f->ranks - 1;
  int32_t values[3] = {0};
  const bool keep[2] = {true, true};
  distscan_kept kept = {.size = sizeof kept};
  expect_refusal(distscan_compact(f->context, values, keep, values, 2, !is_odd_one, NULL, &kept),
                 DISTSCAN_ERROR_ARGUMENT, "element_size cannot be 0");
  expect_refusal(
      distscan_compact(f->context, values, is_odd_one ? NULL : keep, values, 2, 4, NULL, &kept),
      DISTSCAN_ERROR_ARGUMENT, "marks is NULL");
  expect_refusal(distscan_compact(f->context, values, keep, values + is_odd_one, 2, 4, NULL, &kept),
                 DISTSCAN_ERROR_ARGUMENT, "overlap");
}

// generic.c draws groups at random. Here each rank has the keys 7, its own and 7.
static void check_groups(const fixture *f) {
  now_testing("groups that are exact, that overflow and that are refused");
  const int64_t keys[] = {7, INT64_MIN + f->rank, 7};
  double values[] = {1e100, 5, f->rank == f->ranks - 1 ? -1e100 * f->ranks : 1};
  distscan_description sum = {.size = sizeof sum, .dtype = DISTSCAN_FLOAT64, .exact = 1};
  distscan_arguments a = {.size = sizeof a, .shape = (uint64_t[]){3}, .in = values, .out = values};
  if (f->ranks <= 2 &&
      EXPECT_SUCCESS(distscan_scan_groups(f->context, &sum, &a, keys, DISTSCAN_INT64, NULL)))
    EXPECT(values[1] == 5 && values[2] == (f->rank == f->ranks - 1 ? f->rank : 1e100),
           "got %g and %g", values[1], values[2]);

  int8_t small[] = {100, 100, 100};
  distscan_result result = {.size = sizeof result};
  sum = (distscan_description){.size = sizeof sum, .dtype = DISTSCAN_INT8, .check_overflow = 1};
  a.in = a.out = small;
  expect_refusal(distscan_scan_groups(f->context, &sum, &a, keys, DISTSCAN_INT64, &result),
                 DISTSCAN_ERROR_OVERFLOW, "at index 2");
  expect_refusal(distscan_scan_groups(f->context, &sum, &a, keys, DISTSCAN_FLOAT64, NULL),
                 DISTSCAN_ERROR_ARGUMENT, "integer");
  expect_refusal(
      distscan_scan_groups(f->context, &sum, &a, f->rank ? keys : NULL, DISTSCAN_INT64, NULL),
      DISTSCAN_ERROR_ARGUMENT, "groups is NULL");
  sum.segment_length = 2;
  expect_refusal(distscan_scan_groups(f->context, &sum, &a, keys, DISTSCAN_INT64, NULL),
                 DISTSCAN_ERROR_ARGUMENT, "segments");
}

void test_compaction(const fixture *f) {
  for (int draw = 0; draw < f->draws; draw++) draw_compaction(f, draw);
  refuse_compaction(f);
}

void test_after_scans(const fixture *f) {
  test_compaction(f);
  for (int draw = 0; draw < f->draws; draw++) draw_partition(f, draw);
  refuse_weights(f);
  check_groups(f);
}
