#include "app/generate.h"

enum { LARGEST_RANDOM = 1000 };

// The finaliser of SplitMix64 (Steele, Lea and Flood).
static uint64_t mix(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

static uint64_t make_integer(pattern kind, bool is_signed, uint64_t index, uint64_t random) {
  if (kind == PATTERN_ONES) return 1;
  if (kind == PATTERN_IOTA) return index;
  if (kind == PATTERN_RANDOM_BITS) return random;
  return is_signed ? random % (2 * LARGEST_RANDOM + 1) - LARGEST_RANDOM
                   : random % (LARGEST_RANDOM + 1);
}

static double make_float(pattern kind, int mantissa_bits, uint64_t index, uint64_t random) {
  if (kind == PATTERN_ONES) return 1;
  if (kind == PATTERN_IOTA) return (double)index;
  return (double)(int64_t)(random >> (64 - mantissa_bits)) / (double)(INT64_C(1) << mantissa_bits);
}

distscan_status check_pattern(pattern kind, distscan_dtype dtype, uint64_t whole_count) {
  const bool narrow = dtype == DISTSCAN_INT32 || dtype == DISTSCAN_UINT32;
  const int value_bits = dtype == DISTSCAN_INT32 ? 31 : 32;
  if (kind == PATTERN_IOTA && narrow && whole_count > UINT64_C(1) << value_bits)
    return BAD_INPUT("iota cannot count past 2^%d in %s; use a wider --dtype", value_bits,
                     distscan_dtype_name(dtype));
  return DISTSCAN_SUCCESS;
}

void describe_as_affine(pattern kind, distscan_value *base, distscan_options *scan) {
  generate(kind, 0, &(shard){.dtype = scan->dtype, .values = base, .count = 1});
  scan->affine_base = base;
  scan->affine_stride = kind == PATTERN_IOTA;
}

void generate(pattern kind, uint64_t seed, const shard *part) {
  const shard own = *part; // stores cannot alias a copy
  const bool is_signed = ds_is_signed_integer(own.dtype);
  const bool narrow = distscan_dtype_size(own.dtype) == sizeof(uint32_t);
  const uint64_t stream = mix(seed);
  for (uint64_t i = 0; i < own.count; i++) {
    const uint64_t index = own.first + i, random = mix(stream + (index + 1) * 0x9E3779B97F4A7C15);
    if (own.dtype == DISTSCAN_FLOAT32)
      ((float *)own.values)[i] = (float)make_float(kind, 24, index, random);
    else if (own.dtype == DISTSCAN_FLOAT64)
      ((double *)own.values)[i] = make_float(kind, 53, index, random);
    else if (narrow)
      ((uint32_t *)own.values)[i] = (uint32_t)make_integer(kind, is_signed, index, random);
    else
      ((uint64_t *)own.values)[i] = make_integer(kind, is_signed, index, random);
  }
}
