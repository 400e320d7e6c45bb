// --verify accepts a right scan, and finds one wrong element wherever it is.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/verify/verify.h"
#include "tests/support/harness.h"
#include "tests/support/reference.h"

enum { SHARD = 50 };

// The smallest error that it promises to find, near enough.
static long double spoiled(const distscan_options *options, long double value) {
  const distscan_dtype dtype = options->dtype;
  if (!isfinite(value) || value == highest_of(dtype)) return 0;
  if (!ds_is_float(dtype)) return value + 1;
  const int finest = options->op == DISTSCAN_LOGSUMEXP && dtype != DISTSCAN_FLOAT64 ? 14 : 38;
  return value + fmaxl(value, 1) * ldexpl(1, -(int)fmin(ds_significand_bits(dtype) - 2, finest));
}

static void mirror(char *values, uint64_t count, size_t size) {
  for (char *low = values, *high = values + (count - 1) * size, swap[8]; low < high;
       low += size, high -= size) {
    memcpy(swap, low, size);
    memcpy(low, high, size);
    memcpy(high, swap, size);
  }
}

// `out` is the whole output, of which the claim has this rank's part.
static void expect_each_error_found(const claim *scan, void *out, uint64_t count) {
  const distscan_dtype dtype = scan->options->dtype;
  for (uint64_t wrong = 0; wrong < count; wrong++) {
    const long double right = element_at(dtype, out, wrong);
    set_element(dtype, out, wrong, spoiled(scan->options, right));
    char place[40];
    snprintf(place, sizeof place, "element %d is", (int)wrong);
    EXPECT_STATUS(verify(MPI_COMM_WORLD, scan), DISTSCAN_ERROR_FAILED);
    EXPECT(strstr(distscan_last_error(), place), "expected '%s' in '%s'", place,
           distscan_last_error());
    set_element(dtype, out, wrong, right);
  }
}

static void check_verifier(const fixture *f, const distscan_options *options) {
  const distscan_dtype dtype = options->dtype;
  const size_t size = distscan_dtype_size(dtype);
  const uint64_t whole = SHARD * (uint64_t)f->ranks, first = SHARD * (uint64_t)f->rank;
  char *in = must_allocate(whole * size), *prefixes = must_allocate((whole + 1) * size);
  const bool near_one = ds_is_float(dtype) && options->op == DISTSCAN_PROD;
  for (uint64_t i = 0; i < whole; i++)
    set_element(dtype, in, i, (1 + random_below(1000)) / (near_one ? 5000.L : 1) + near_one * 0.9L);
  if (options->skip_nan && ds_is_float(dtype)) set_element(dtype, in, random_below(whole), NAN);
  distscan_options with_array = *options; // the reference takes no constant
  char *coeffs = must_allocate(whole * size);
  for (uint64_t i = 0; options->constant_coeff && i < whole; i++)
    memcpy(coeffs + i * size, options->constant_coeff, size);
  with_array.coeffs = coeffs;
  serial_prefixes(&with_array, in, whole, prefixes);
  distscan_value total;
  memcpy(&total, prefixes + whole * size, size);
  char *out = prefixes + (options->form == DISTSCAN_INCLUSIVE) * size;
  if (options->reverse) {
    mirror(in, whole, size);
    mirror(out, whole + (options->form == DISTSCAN_OFFSETS), size);
  }
  const claim scan = {options,
                      in + first * size,
                      out + first * size,
                      first,
                      SHARD,
                      .total = &total,
                      .threads = (int)random_below(4)};
  EXPECT_SUCCESS(verify(MPI_COMM_WORLD, &scan));

  expect_each_error_found(&scan, out, whole + (options->form == DISTSCAN_OFFSETS));
  set_element(dtype, &total, 0, spoiled(options, element_at(dtype, &total, 0)));
  EXPECT_STATUS(verify(MPI_COMM_WORLD, &scan), DISTSCAN_ERROR_FAILED);
  free(in);
  free(coeffs);
  free(prefixes);
}

// Two columns, in segments of keys and of a length; the second rank's shard starts inside one.
static void segments_and_columns_are_checked(const fixture *f) {
  now_testing("segments in columns");
  const int32_t keys[6][2] = {{1, 1}, {1, 2}, {1, 2}, {1, 3}, {1, 3}, {2, 3}};
  const int64_t in[6][2] = {{1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 5}, {6, 6}};
  int64_t out[6][2] = {{1, 1}, {3, 2}, {6, 5}, {10, 4}, {5, 5}, {6, 11}};
  const uint64_t first = f->rank == 0 ? 0 : 3;
  const distscan_options options = {.dtype = DISTSCAN_INT64,
                                    .out_dtype = DISTSCAN_INT64,
                                    .keys = keys[first],
                                    .key_dtype = DISTSCAN_INT32,
                                    .segment_length = 4,
                                    .inner = 2};
  const claim scan = {&options, in[first], out[first], first, .count = f->rank < 2 ? 3 : 0};
  EXPECT_SUCCESS(verify(MPI_COMM_WORLD, &scan));
  expect_each_error_found(&scan, out, 12);
}

static void wrapping_passes_only_when_asked(void) {
  const int32_t in[] = {INT32_MAX, 1}, out[] = {INT32_MAX, INT32_MIN};
  distscan_options options = {.dtype = DISTSCAN_INT32, .out_dtype = DISTSCAN_INT32};
  const claim scan = {.options = &options, .in = in, .out = out, .count = 2};
  EXPECT_SUCCESS(verify(MPI_COMM_SELF, &scan));
  options.check_overflow = 1;
  EXPECT_STATUS(verify(MPI_COMM_SELF, &scan), DISTSCAN_ERROR_FAILED);
}

static void special_floats_must_match(void) {
  const distscan_options options = {.dtype = DISTSCAN_FLOAT64, .out_dtype = DISTSCAN_FLOAT64};
  const double pairs[][2] = {
      {1, NAN}, {NAN, 1}, {1, INFINITY}, {INFINITY, 1}, {INFINITY, -INFINITY}, {-0.0, 0.0}};
  for (size_t i = 0; i < DS_LENGTH(pairs); i++) {
    now_testing("%g taken for %g", pairs[i][1], pairs[i][0]);
    claim scan = {.options = &options, .in = &pairs[i][0], .out = &pairs[i][0], .count = 1};
    EXPECT_SUCCESS(verify(MPI_COMM_SELF, &scan));
    scan.out = &pairs[i][1];
    EXPECT_STATUS(verify(MPI_COMM_SELF, &scan), DISTSCAN_ERROR_FAILED);
  }
}

// One term on one rank: 4097 roundoffs, with nothing more for the output or a fixup.
static void float64_sums_get_their_bound_and_no_more(void) {
  now_testing("the bound of a float64 sum");
  const distscan_options options = {.dtype = DISTSCAN_FLOAT64, .out_dtype = DISTSCAN_FLOAT64};
  const double one = 1, within = 1 + 4096 * 0x1p-53, beyond = 1 + 4098 * 0x1p-53;
  claim scan = {.options = &options, .in = &one, .out = &within, .count = 1, .rounded_twice = true};
  EXPECT_SUCCESS(verify(MPI_COMM_SELF, &scan));
  scan.out = &beyond;
  EXPECT_STATUS(verify(MPI_COMM_SELF, &scan), DISTSCAN_ERROR_FAILED);
}

// Every rank checks a scan of its own.
static void expect_generic_errors_found(distscan_options options, const void *in, void *out) {
  const size_t size = distscan_dtype_size(options.out_dtype);
  const claim scan = {&options, in, out, 0, 3, .threads = 1};
  now_testing("%s of %s", distscan_op_name(options.op), distscan_dtype_name(options.dtype));
  EXPECT_SUCCESS(verify(MPI_COMM_SELF, &scan));
  for (size_t at = sizeof(uint64_t) - 1; at < 3 * size; at += sizeof(uint64_t)) {
    ((char *)out)[at - 3] ^= 1;
    EXPECT_STATUS(verify(MPI_COMM_SELF, &scan), DISTSCAN_ERROR_FAILED);
    ((char *)out)[at - 3] ^= 1;
  }
}

static void generic_scans_are_checked(void) {
  distscan_options options = {.dtype = DISTSCAN_COMPLEX128, .out_dtype = DISTSCAN_COMPLEX128};
  const double terms[] = {1, 2, 3, 4, 5, 6};
  expect_generic_errors_found(options, terms, (double[]){1, 2, 4, 6, 9, 12});
  options.op = DISTSCAN_PROD;
  expect_generic_errors_found(options, terms, (double[]){1, 2, -5, 10, -85, 20});
  options = (distscan_options){
      .dtype = DISTSCAN_INT8, .out_dtype = DISTSCAN_INT64, .op = DISTSCAN_ARGMIN};
  expect_generic_errors_found(options, (int8_t[]){3, -1, -1}, (int64_t[]){0, 1, 1});
}

void test_verifier(const fixture *f) {
  for (distscan_dtype dtype = DISTSCAN_INT32; dtype < DISTSCAN_COMPLEX64; dtype++) {
    for (distscan_op op = 0; op < DISTSCAN_ARGMIN; op++) {
      for (distscan_form form = 0; form <= DISTSCAN_OFFSETS && !ds_check_types(op, dtype, dtype);
           form++) {
        now_testing("%s of %s, form %d", distscan_op_name(op), distscan_dtype_name(dtype), form);
        distscan_value coeff;
        set_element(dtype, &coeff, 0, ds_is_float(dtype) ? 0.5 : 1);
        check_verifier(
            f, &(distscan_options){.dtype = dtype,
                                   .out_dtype = dtype,
                                   .op = op,
                                   .form = form,
                                   .reverse = one_in(2),
                                   .skip_nan = one_in(2),
                                   .constant_coeff = op == DISTSCAN_LINEAR ? &coeff : NULL});
      }
    }
  }
  segments_and_columns_are_checked(f);
  wrapping_passes_only_when_asked();
  generic_scans_are_checked();
  special_floats_must_match();
  float64_sums_get_their_bound_and_no_more();
}
