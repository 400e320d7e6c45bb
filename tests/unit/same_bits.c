// Usage: same_bits DRAWS
// Random scans that are large enough for threads, of numbers that round, give the same bits on 1, 2
// and 5. It needs no MPI, so that ThreadSanitizer can run it.
#include <distscan_core.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/element.h"
#include "tests/support/expect.h"

enum { MOST_ITEMS = 1400000, ROOM = 2 * 16 * MOST_ITEMS, EXIT_SKIPPED = 77 };

static uint64_t below(uint64_t limit) { return (uint64_t)lrand48() % limit; }

DISTSCAN_SOURCE(
    source, static double blend(double left, double right) { return left + right; });
DISTSCAN_JOIN(blending, blend, double);

typedef struct draw {
  distscan_description description;
  uint64_t shape[3];
  size_t in_size, out_size;
  bool in_place;
} draw;

static char *in, *keys, *coeffs, *expected, *got;

// Some have values that the fast loops refuse, or that never wash out.
static void draw_values(distscan_dtype dtype, bool near_one, uint64_t count, void *values) {
  static const double odd[] = {0x1p-140, -0x1p120, 0x1p-1060, 0x1p400, 0, INFINITY, NAN};
  const uint64_t kinds = below(3) ? 0 : 1 + below(DS_LENGTH(odd));
  if (ds_is_complex(dtype))
    dtype = dtype == DISTSCAN_COMPLEX64 ? DISTSCAN_FLOAT32 : DISTSCAN_FLOAT64, count *= 2;
  for (uint64_t i = 0; i < count; i++) {
    const double value = near_one ? 1 + (drand48() - 0.5) / 64 : drand48() - 0.5;
    if (ds_is_float(dtype))
      ds_put_real(dtype, values, i, kinds && !below(100000) ? odd[below(kinds)] : value);
    else
      ds_put_bits(ds_size_of(dtype), values, i, (uint64_t)mrand48() | near_one);
  }
}

static void draw_description(distscan_description *d, int number) {
  static const distscan_dtype common[] = {DISTSCAN_FLOAT32, DISTSCAN_FLOAT64};
  static const double half = 0.5;
  const distscan_op op = (distscan_op)(number % 16 <= DISTSCAN_ARGMAX ? number % 16 : 0);
  do {
    *d = (distscan_description){
        .size = sizeof *d,
        .op = op,
        .dtype = below(3) ? (distscan_dtype)(1 + below(DISTSCAN_COMPLEX128)) : common[below(2)],
        .form = (distscan_form)below(3),
        .reverse = !below(3),
        .skip_nan = !below(5),
        .check_overflow = !below(6),
        .exact = number % 16 == 12,
        .strategy = below(6) ? 0 : DISTSCAN_STRATEGY_FIXUP,
        .key_dtype = below(4) ? 0 : DISTSCAN_UINT8,
        .segment_length = below(4) ? 0 : 1 + below(UINT64_C(2) << below(19))};
    if (op >= DISTSCAN_ARGMIN) d->out_dtype = DISTSCAN_INT64;
    if (number % 16 == 13) d->dtype = 0, d->source = source, d->join = &blending, d->init = &half;
  } while (distscan_check_description(d));
}

static draw draw_scan(int number) {
  static const uint64_t extents[] = {1, 1, 1, 1, 1, 2, 3, 7, 40, 129, 5000};
  draw d = {.shape = {extents[below(DS_LENGTH(extents))], 0, extents[below(DS_LENGTH(extents))]}};
  draw_description(&d.description, number);
  if (d.shape[0] * d.shape[2] > MOST_ITEMS / 4) d.shape[0] = 1;
  d.shape[1] = (MOST_ITEMS / 2 + below(MOST_ITEMS / 2)) / d.shape[0] / d.shape[2];
  if (d.shape[0] * d.shape[2] > 1) d.description.strategy = 0;
  const distscan_dtype dtype = d.description.join ? DISTSCAN_FLOAT64 : d.description.dtype;
  d.in_size = ds_size_of(dtype);
  d.out_size = d.description.out_dtype ? sizeof(int64_t) : d.in_size;
  d.in_place = d.in_size == d.out_size && d.description.form != DISTSCAN_OFFSETS && !below(3);

  const uint64_t count = d.shape[0] * d.shape[1] * d.shape[2], gap = UINT64_C(2) << below(20);
  draw_values(dtype, d.description.op == DISTSCAN_PROD, count, in);
  if (d.description.op == DISTSCAN_LINEAR) draw_values(dtype, true, count, coeffs);
  for (uint64_t i = 0, key = 0; i < count && d.description.key_dtype; i++)
    keys[i] = (char)(key += !below(gap));
  return d;
}

static size_t out_bytes(const draw *d) {
  const uint64_t rows = d->shape[1] + (d->description.form == DISTSCAN_OFFSETS);
  return d->shape[0] * rows * d->shape[2] * d->out_size;
}

static distscan_result run(distscan_context *context, const draw *d, int threads, char *out) {
  memset(out, threads, out_bytes(d));
  if (d->in_place) memcpy(out, in, out_bytes(d));
  const distscan_arguments arguments = {.size = sizeof arguments,
                                        .dimensions = 3,
                                        .axis = 1,
                                        .shape = d->shape,
                                        .in = d->in_place ? out : in,
                                        .out = out,
                                        .keys = d->description.key_dtype ? keys : NULL,
                                        .coeffs =
                                            d->description.op == DISTSCAN_LINEAR ? coeffs : NULL};
  distscan_result result = {.size = sizeof result};
  EXPECT_SUCCESS(distscan_context_set_threads(context, threads));
  const distscan_status status = distscan_run_once(context, &d->description, &arguments, &result);
  if (status != DISTSCAN_ERROR_OVERFLOW) EXPECT_SUCCESS(status);
  return result;
}

static void compare(distscan_context *context, int number) {
  const draw d = draw_scan(number);
  const distscan_result alone = run(context, &d, 1, expected);
  for (int threads = 2; threads <= 5; threads += 3) {
    const distscan_result shared = run(context, &d, threads, got);
    size_t same = memcmp(got, expected, out_bytes(&d)) == 0 ? out_bytes(&d) : 0;
    while (same < out_bytes(&d) && got[same] == expected[same]) same++;
    EXPECT(same == out_bytes(&d) && shared.overflow_index == alone.overflow_index &&
               memcmp(shared.total_bytes, alone.total_bytes, d.out_size) == 0,
           "draw %d, op %d of dtype %d, %" PRIu64 " x %" PRIu64 " x %" PRIu64
           ": %d threads differ from byte %zu on",
           number, d.description.op, d.description.dtype, d.shape[0], d.shape[1], d.shape[2],
           threads, same);
  }
}

static void compact(distscan_context *context, size_t size, int threads, char *out) {
  const uint64_t count = MOST_ITEMS, gap = 1 + below(5);
  uint64_t kept = 0;
  draw_values(DISTSCAN_UINT32, false, count * size / 4, in);
  for (uint64_t i = 0; i < count; i++) {
    keys[i] = (char)!below(gap);
    if (keys[i]) memcpy(expected + kept++ * size, in + i * size, size);
  }
  distscan_kept found = {.size = sizeof found};
  EXPECT_SUCCESS(distscan_context_set_threads(context, threads));
  EXPECT_SUCCESS(distscan_compact(context, in, keys, out, count, size, NULL, &found));
  EXPECT(found.own == kept && memcmp(out, expected, kept * size) == 0,
         "%d threads compact %zu bytes wrongly", threads, size);
}

int main(int argc, char **argv) {
  const distscan_config config = {.size = sizeof config, .backend = DISTSCAN_BACKEND_CPU};
  distscan_context *context = NULL;
  if (distscan_context_create_local(&config, &context)) {
    printf("skipped: %s\n", distscan_last_error());
    return strstr(distscan_last_error(), "DISTSCAN_KERNELS is 'avx") ? EXIT_SKIPPED : EXIT_FAILURE;
  }
  char *arrays = calloc(5, ROOM);
  if (!arrays || argc < 2) abort();
  in = arrays, keys = in + ROOM, coeffs = keys + ROOM, expected = coeffs + ROOM;
  got = expected + ROOM + 16; // and alignment does not matter either
  srand48(1);
  for (int number = 0; number < strtol(argv[1], NULL, 10); number++) compare(context, number);
  for (size_t size = 1; size <= 12; size += 3 + size / 4)
    compact(context, size, 2, got), compact(context, size, 5, in);
  distscan_context_destroy(context);
  free(arrays);
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
