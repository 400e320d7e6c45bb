#include "tests/reference.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold 64-bit integers");

long double element_at(distscan_dtype dtype, const void *values, uint64_t i) {
  switch (dtype) {
  case DISTSCAN_INT32: return ((const int32_t *)values)[i];
  case DISTSCAN_INT64: return ((const int64_t *)values)[i];
  case DISTSCAN_UINT32: return ((const uint32_t *)values)[i];
  case DISTSCAN_UINT64: return ((const uint64_t *)values)[i];
  case DISTSCAN_FLOAT32: return ((const float *)values)[i];
  default: return ((const double *)values)[i];
  }
}

static uint64_t bits_of(long double integer) {
  return integer < 0 ? (uint64_t)(int64_t)integer : (uint64_t)integer;
}

static void set_bits(distscan_dtype dtype, void *values, uint64_t i, uint64_t bits) {
  if (dtype == DISTSCAN_INT32 || dtype == DISTSCAN_UINT32)
    ((uint32_t *)values)[i] = (uint32_t)bits;
  else
    ((uint64_t *)values)[i] = bits;
}

void set_element(distscan_dtype dtype, void *values, uint64_t i, long double value) {
  if (dtype == DISTSCAN_FLOAT32)
    ((float *)values)[i] = (float)value;
  else if (dtype == DISTSCAN_FLOAT64)
    ((double *)values)[i] = (double)value;
  else
    set_bits(dtype, values, i, bits_of(value));
}

long double lowest_of(distscan_dtype dtype) {
  if (dtype == DISTSCAN_INT32) return INT32_MIN;
  if (dtype == DISTSCAN_INT64) return INT64_MIN;
  return dtype == DISTSCAN_UINT32 || dtype == DISTSCAN_UINT64 ? 0 : -INFINITY;
}

long double highest_of(distscan_dtype dtype) {
  switch (dtype) {
  case DISTSCAN_INT32: return INT32_MAX;
  case DISTSCAN_INT64: return INT64_MAX;
  case DISTSCAN_UINT32: return UINT32_MAX;
  case DISTSCAN_UINT64: return UINT64_MAX;
  default: return INFINITY;
  }
}

static uint64_t integer_sums(const distscan_options *options, const void *in, uint64_t count,
                             void *prefixes) {
  const distscan_dtype out = options->out_dtype;
  long double exact = options->init ? element_at(out, options->init, 0) : 0; // until it overflows
  uint64_t wrapped = bits_of(exact), overflow = DISTSCAN_NO_OVERFLOW;
  set_bits(out, prefixes, 0, wrapped);
  for (uint64_t i = 0; i < count; i++) {
    const long double term = element_at(options->dtype, in, i);
    exact += term;
    wrapped += bits_of(term);
    set_bits(out, prefixes, i + 1, wrapped);
    if (overflow == DISTSCAN_NO_OVERFLOW && (exact < lowest_of(out) || exact > highest_of(out)))
      overflow = i + 1;
  }
  return overflow;
}

static void bitwise_prefixes(const distscan_options *options, const void *in, uint64_t count,
                             void *prefixes) {
  uint64_t bits = options->op == DISTSCAN_AND ? UINT64_MAX : 0;
  if (options->init) bits = bits_of(element_at(options->dtype, options->init, 0));
  set_bits(options->dtype, prefixes, 0, bits);
  for (uint64_t i = 0; i < count; i++) {
    const uint64_t term = bits_of(element_at(options->dtype, in, i));
    if (options->op == DISTSCAN_AND) bits &= term;
    if (options->op == DISTSCAN_OR) bits |= term;
    if (options->op == DISTSCAN_XOR) bits ^= term;
    set_bits(options->dtype, prefixes, i + 1, bits);
  }
}

static long double next_prefix(const distscan_options *options, long double prefix,
                               long double term) {
  const distscan_op op = options->op;
  if (op == DISTSCAN_SUM) return (double)prefix + (double)term;
  if (op == DISTSCAN_FILL || (options->skip_nan && (isnan(prefix) || isnan(term))))
    return isnan(term) ? prefix : term;
  if (isnan(prefix) || isnan(term)) return NAN;
  const bool replaces = op == DISTSCAN_MIN ? term < prefix : term > prefix;
  return replaces ? term : prefix;
}

uint64_t serial_prefixes(const distscan_options *options, const void *in, uint64_t count,
                         void *prefixes) {
  const distscan_dtype out = options->out_dtype;
  const distscan_op op = options->op;
  if (op == DISTSCAN_SUM && isfinite(highest_of(out)))
    return integer_sums(options, in, count, prefixes);
  if (op == DISTSCAN_AND || op == DISTSCAN_OR || op == DISTSCAN_XOR) {
    bitwise_prefixes(options, in, count, prefixes);
    return DISTSCAN_NO_OVERFLOW;
  }

  long double prefix = op == DISTSCAN_FILL ? NAN : 0;
  if (op == DISTSCAN_MIN) prefix = highest_of(out);
  if (op == DISTSCAN_MAX) prefix = lowest_of(out);
  if (options->init) prefix = element_at(out, options->init, 0);
  set_element(out, prefixes, 0, prefix);
  for (uint64_t i = 0; i < count; i++) {
    long double term = element_at(options->dtype, in, i);
    if (op == DISTSCAN_SUM && options->skip_nan && isnan(term)) term = 0;
    prefix = i == 0 && !options->init ? term : next_prefix(options, prefix, term);
    set_element(out, prefixes, i + 1, prefix);
  }
  return DISTSCAN_NO_OVERFLOW;
}
