// The verifier's scan: a serial loop in wider arithmetic, which shares no operator with the
// library.
#ifndef APP_VERIFY_SERIAL_H
#define APP_VERIFY_SERIAL_H

#include "base/element.h"
#include "distscan_core.h"

__extension__ typedef __int128 wide_integer;

// What the loop knows after some elements.
typedef struct tally {
  // Exact, but for a product far out of any type's range, which keeps only its low 64 bits.
  wide_integer integer;  // also the index of an extreme, which is `real`
  long double real;      // for logsumexp, the largest term
  long double magnitude; // a sum's, or a recurrence's: of the sizes of its finite terms
  long double rest;      // logsumexp is real + log(1 + rest); and a complex number real + rest i
  int64_t exponent;      // a product is real * 2^exponent
  uint64_t count;        // elements, not counting init
  bool filled;
} tally;

DS_ALWAYS_INLINE wide_integer integer_at(distscan_dtype dtype, const void *values, uint64_t i) {
  const uint64_t bits = ds_integer_at(dtype, values, i);
  return ds_is_signed_integer(dtype) ? (wide_integer)(int64_t)bits : (wide_integer)bits;
}

DS_ALWAYS_INLINE wide_integer next_integer(distscan_op op, wide_integer sofar, wide_integer term) {
  switch (op) {
  case DISTSCAN_SUM: return sofar + term;
  case DISTSCAN_MIN: return term < sofar ? term : sofar;
  case DISTSCAN_MAX: return term > sofar ? term : sofar;
  case DISTSCAN_AND: return sofar & term;
  case DISTSCAN_OR: return sofar | term;
  case DISTSCAN_XOR: return sofar ^ term;
  default:
    return __builtin_mul_overflow(sofar, term, &term) ? ((wide_integer)1 << 100) + (uint64_t)term
                                                      : term;
  }
}

DS_ALWAYS_INLINE long double next_choice(const distscan_options *options, long double sofar,
                                         long double term) {
  const distscan_op op = options->op;
  const bool skips = options->skip_nan || op == DISTSCAN_FILL;
  if (isnan(term)) return skips ? sofar : term;
  if (op == DISTSCAN_FILL || (skips && isnan(sofar))) return term;
  return (op == DISTSCAN_MIN ? term < sofar : term > sofar) ? term : sofar;
}

DS_ALWAYS_INLINE void multiply(tally *sofar, const tally *next) {
  sofar->real *= next->real;
  sofar->exponent += next->exponent;
  const long double size = fabsl(sofar->real);
  if ((size > 0x1p-4000L && size < 0x1p4000L) || !isfinite(size)) return;
  int exponent = 0;
  sofar->real = frexpl(sofar->real, &exponent);
  sofar->exponent += exponent;
}

DS_ALWAYS_INLINE void add_logs(tally *sofar, const tally *next) {
  if (next->real > sofar->real) { // seldom, but its errors would add up
    sofar->rest = next->rest + (1 + sofar->rest) * expl(sofar->real - next->real);
    sofar->real = next->real;
  } else {
    const double gap = next->real == sofar->real ? 0 : (double)(sofar->real - next->real);
    sofar->rest += (1 + next->rest) * exp(-gap);
  }
}

// `next` must be filled.
DS_ALWAYS_INLINE void append(const distscan_options *options, tally *sofar, const tally *next) {
  if (!sofar->filled) {
    *sofar = *next;
    return;
  }
  if (!ds_is_float(options->dtype)) {
    sofar->integer = next_integer(options->op, sofar->integer, next->integer);
  } else if (options->op == DISTSCAN_SUM) {
    sofar->real += next->real;
    sofar->magnitude += next->magnitude;
  } else if (options->op == DISTSCAN_PROD) {
    multiply(sofar, next);
  } else if (options->op == DISTSCAN_LOGSUMEXP) {
    add_logs(sofar, next);
  } else {
    sofar->real = next_choice(options, sofar->real, next->real);
  }
  sofar->count += next->count;
}

// What an exclusive scan writes before it has seen anything.
DS_ALWAYS_INLINE tally start_of(const distscan_options *options) {
  const bool is_signed = ds_is_signed_integer(options->out_dtype);
  const wide_integer highest = ds_highest_of(options->out_dtype);
  switch (options->op) {
  case DISTSCAN_MIN: return (tally){.integer = highest, .real = INFINITY};
  case DISTSCAN_LOGSUMEXP:
  case DISTSCAN_MAX: return (tally){.integer = is_signed ? -highest - 1 : 0, .real = -INFINITY};
  case DISTSCAN_AND: return (tally){.integer = is_signed ? -1 : highest};
  case DISTSCAN_FILL: return (tally){.real = NAN};
  case DISTSCAN_ARGMIN:
  case DISTSCAN_ARGMAX: return (tally){.integer = -1};
  case DISTSCAN_PROD: return (tally){.integer = 1, .real = 1};
  default: return (tally){0};
  }
}

DS_ALWAYS_INLINE tally tally_of(distscan_dtype dtype, const void *values, uint64_t i) {
  if (!ds_is_float(dtype)) return (tally){.integer = integer_at(dtype, values, i), .filled = true};
  const double real = ds_real_at(dtype, values, i);
  return (tally){.real = real, .magnitude = isfinite(real) ? fabs(real) : 0, .filled = true};
}

DS_ALWAYS_INLINE tally term_of(const distscan_options *options, const void *in, uint64_t i) {
  tally term = tally_of(options->dtype, in, i);
  if (options->skip_nan && ds_accumulates(options->op) && isnan(term.real))
    term.real = start_of(options).real;
  term.count = 1;
  return term;
}

DS_ALWAYS_INLINE long double real_of(distscan_op op, const tally *sofar) {
  if (op == DISTSCAN_LOGSUMEXP) return sofar->real + log1p((double)sofar->rest);
  if (sofar->exponent == 0) return sofar->real;
  // Past these, the result is out of any type's range.
  const int64_t at_most = sofar->exponent < 8000 ? sofar->exponent : 8000;
  return ldexpl(sofar->real, at_most > -8000 ? (int)at_most : -8000);
}

#endif
