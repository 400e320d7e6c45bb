#include "app/common/generate.h"

#include <inttypes.h>

#include "base/element.h"

enum { LARGEST_RANDOM = 1000, LARGEST_RANDOM_BYTE = 100, LARGEST_FLOAT16 = 65504 };

// The finaliser of SplitMix64 (Steele, Lea and Flood).
static uint64_t mix(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

static uint64_t draw(uint64_t stream, uint64_t index) {
  return mix(stream + (index + 1) * 0x9E3779B97F4A7C15);
}

uint64_t random_at(uint64_t seed, uint64_t index) { return draw(mix(seed), index); }

DS_ALWAYS_INLINE uint64_t make_integer(pattern kind, distscan_dtype dtype, uint64_t index,
                                       uint64_t random) {
  if (kind == PATTERN_ONES) return 1;
  if (kind == PATTERN_IOTA) return index;
  if (kind == PATTERN_FACTORS) return dtype == DISTSCAN_BOOL ? 1 : random | 1;
  if (dtype == DISTSCAN_BOOL) return random >> 63;
  if (kind == PATTERN_TERMS) return random;
  const uint64_t most = ds_size_of(dtype) == 1 ? LARGEST_RANDOM_BYTE : LARGEST_RANDOM;
  return ds_is_signed_integer(dtype) ? random % (2 * most + 1) - most : random % (most + 1);
}

// Box and Muller's.
static double make_normal(uint64_t random) {
  const double radius = sqrt(-2 * log((double)((random >> 11) + 1) * 0x1p-53));
  return radius * cos(2 * M_PI * (double)(mix(random) >> 11) * 0x1p-53);
}

static double make_any_finite(distscan_dtype dtype, uint64_t random) {
  distscan_value bits;
  for (;; random = mix(random)) {
    ds_put_bits(ds_size_of(dtype), &bits, 0, random);
    if (isfinite(ds_real_at(dtype, &bits, 0))) return ds_real_at(dtype, &bits, 0);
  }
}

DS_ALWAYS_INLINE double make_float(pattern kind, distscan_dtype dtype, uint64_t index,
                                   uint64_t random) {
  if (kind == PATTERN_ONES) return 1;
  if (kind == PATTERN_IOTA) return (double)index;
  if (kind == PATTERN_NORMAL) return make_normal(random);
  if (kind == PATTERN_BITS) return make_any_finite(dtype, random);
  const int bits = ds_significand_bits(dtype);
  const double step = 1 / (double)(INT64_C(1) << bits);
  const double fraction = (double)(int64_t)(random >> (64 - bits)) * step;
  const double centred = fraction - (1 - step) / 2;
  if (kind == PATTERN_FACTORS) return 1 + centred * 0x1p-12;
  return kind == PATTERN_TERMS && dtype == DISTSCAN_FLOAT16 ? centred : fraction;
}

distscan_status check_pattern(pattern kind, distscan_dtype dtype, uint64_t whole_count) {
  if (kind != PATTERN_IOTA || whole_count == 0) return DISTSCAN_SUCCESS;
  const uint64_t of_floats = dtype == DISTSCAN_FLOAT16 ? LARGEST_FLOAT16 : UINT64_MAX;
  const uint64_t most = ds_is_integer(dtype) ? ds_highest_of(dtype) : of_floats;
  if (whole_count - 1 <= most) return DISTSCAN_SUCCESS;
  return BAD_INPUT("iota cannot count past %" PRIu64 " in %s; use a wider --dtype", most,
                   distscan_dtype_name(dtype));
}

void describe_as_affine(pattern kind, distscan_value *base, distscan_options *scan) {
  generate(kind, 0, &(array_part){.dtype = scan->dtype, .values = base, .count = 1});
  scan->affine_base = base;
  scan->affine_stride = kind == PATTERN_IOTA;
}

DS_ALWAYS_INLINE void generate_as(distscan_dtype dtype, pattern kind, uint64_t stream,
                                  array_part part) {
  for (uint64_t i = 0; i < part.count; i++) {
    const uint64_t index = part.first + i, random = draw(stream, index);
    if (ds_is_float(dtype))
      ds_put_real(dtype, part.values, i, make_float(kind, dtype, index, random));
    else
      ds_put_bits(ds_size_of(dtype), part.values, i, make_integer(kind, dtype, index, random));
  }
}

#define GENERATE_AS(dtype)                                                                         \
  case dtype: generate_as(dtype, kind, mix(seed), *part); break;

// Only random numbers have an imaginary part. Factors lie near 1.
static void generate_complex(pattern kind, uint64_t stream, const array_part *part) {
  const distscan_dtype dtype = ds_part_of(part->dtype);
  for (uint64_t i = 0; i < part->count; i++) {
    const uint64_t index = part->first + i, random = draw(stream, index);
    const bool is_real = kind == PATTERN_ONES || kind == PATTERN_IOTA;
    const double imag = is_real ? 0 : make_float(kind, dtype, index, mix(random));
    ds_put_real(dtype, part->values, 2 * i, make_float(kind, dtype, index, random));
    ds_put_real(dtype, part->values, 2 * i + 1, imag - (kind == PATTERN_FACTORS));
  }
}

void generate(pattern kind, uint64_t seed, const array_part *part) {
  switch (part->dtype) {
    DS_DTYPES(GENERATE_AS)
  default: generate_complex(kind, mix(seed), part);
  }
}
