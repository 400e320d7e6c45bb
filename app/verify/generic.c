#include "app/verify/generic.h"

#include <inttypes.h>
#include <stdio.h>

#include "app/common/number.h"
#include "app/verify/match.h"

static long double size_of(const tally *z) { return fabsl(z->real) + fabsl(z->rest); }

tally complex_at(distscan_dtype dtype, const void *values, uint64_t i) {
  tally z = {.real = ds_real_at(ds_part_of(dtype), values, 2 * i),
             .rest = ds_real_at(ds_part_of(dtype), values, 2 * i + 1),
             .filled = true};
  z.magnitude = size_of(&z);
  return z;
}

// Its exponent is kept apart, so that no product of factors leaves the range.
static void multiply_complex(tally *z, const tally *by) {
  const long double real = z->real * by->real - z->rest * by->rest;
  z->rest = z->real * by->rest + z->rest * by->real, z->real = real;
  z->exponent += by->exponent;
  int exponent = 0;
  if (isfinite(size_of(z))) frexpl(size_of(z), &exponent);
  z->real = ldexpl(z->real, -exponent), z->rest = ldexpl(z->rest, -exponent);
  z->exponent += exponent;
}

static tally unscaled(tally z) {
  const int exponent = (int)fmax(-8000, fmin((double)z.exponent, 8000));
  z.real = ldexpl(z.real, exponent), z.rest = ldexpl(z.rest, exponent), z.exponent = 0;
  return z;
}

static void extend_extreme(distscan_op op, tally *best, const tally *next) {
  const bool is_beaten = isnan(next->real) || (op == DISTSCAN_ARGMIN ? next->real < best->real
                                                                     : next->real > best->real);
  if (next->filled && (!best->filled || (is_beaten && !isnan(best->real)))) *best = *next;
}

void extend_generic(const distscan_options *options, tally *sofar, const tally *slope,
                    const tally *next) {
  if (ds_locates(options->op)) {
    extend_extreme(options->op, sofar, next);
  } else if (options->op == DISTSCAN_PROD) {
    if (!sofar->filled) *sofar = (tally){.real = 1, .filled = true};
    multiply_complex(sofar, next);
  } else {
    if (options->op == DISTSCAN_LINEAR) {
      const tally factor = unscaled(*slope);
      multiply_complex(sofar, slope);
      *sofar = unscaled(*sofar), sofar->magnitude *= hypotl(factor.real, factor.rest);
    }
    sofar->real += next->real, sofar->rest += next->rest;
    sofar->magnitude += next->magnitude + DBL_MIN; // a step may underflow
  }
  sofar->count += next->count;
}

void take_generic(const claim *scan, uint64_t i, uint64_t row, tally *sofar, tally *slope) {
  const distscan_options *options = scan->options;
  tally term, coeff = {0};
  if (ds_locates(options->op)) {
    term = (tally){.integer = row, .real = exact_number_at(options->dtype, scan->in, i)};
    term.filled = !(options->skip_nan && isnan(term.real));
  } else {
    term = complex_at(options->dtype, scan->in, i);
    if (options->skip_nan && isnan(size_of(&term))) term = start_of(options);
  }
  if (options->op == DISTSCAN_LINEAR) {
    coeff = complex_at(ds_coeff_dtype_of(options),
                       options->coeffs ? options->coeffs : options->constant_coeff,
                       options->coeffs ? i : 0);
    multiply_complex(slope, &coeff);
  }
  term.count = 1;
  extend_generic(options, sofar, &coeff, &term);
}

// Errors are measured against the size of the whole number, as docs/usage.md states them.
static bool is_near(const claim *scan, int ranks, const tally *wanted, const tally *got) {
  const distscan_op op = scan->options->op;
  const float_range out = range_of(ds_part_of(scan->options->out_dtype));
  const long double scale = op == DISTSCAN_PROD ? size_of(wanted) : wanted->magnitude;
  const long double bound = 8 * ((long double)wanted->count + ranks) * 0x1p-53L * scale +
                            2 * out.roundoff * size_of(wanted) + 2 * out.least;
  // Which part of an infinite number is NaN depends on the grouping.
  if (!isfinite(size_of(got))) return !(scale + bound <= out.most);
  return fabsl(got->real - wanted->real) + fabsl(got->rest - wanted->rest) <= bound;
}

distscan_status check_complex(const claim *scan, int ranks, const tally *expected,
                              const void *values, uint64_t i, uint64_t index) {
  const distscan_dtype dtype = scan->options->out_dtype;
  const tally wanted = unscaled(*expected), got = complex_at(dtype, values, i);
  if (is_near(scan, ranks, &wanted, &got)) return DISTSCAN_SUCCESS;
  char what[40] = "the total";
  if (index != THE_TOTAL) snprintf(what, sizeof what, "element %" PRIu64, index);
  return RUN_FAILED(
      "verification failed: %s is %s, but a serial loop gives %s", what,
      format_number(dtype, (const char *)values + i * ds_size_of(dtype)).text,
      format_number(DISTSCAN_COMPLEX128, (double[]){(double)wanted.real, (double)wanted.rest})
          .text);
}
