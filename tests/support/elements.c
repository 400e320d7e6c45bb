#include "tests/support/elements.h"

#include <float.h>

_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold 64-bit integers");

// A 16-bit float's sizes in the order of their bits, up to infinity's, which has the size that it
// would with an exponent like any other.
static const double *sizes_of_half(distscan_dtype dtype, int *infinity) {
  static double tables[2][1 << 15];
  const bool is_ieee = dtype == DISTSCAN_FLOAT16;
  const int per_binade = is_ieee ? 1024 : 128;
  double *sizes = tables[is_ieee], step = is_ieee ? 0x1p-24 : 0x1p-133;
  *infinity = (1 << 15) - per_binade;
  for (int bits = 1; sizes[*infinity] == 0; bits++) {
    sizes[bits] = sizes[bits - 1] + step;
    if (bits % per_binade == 0 && bits > per_binade) step *= 2;
  }
  return sizes;
}

double decode_half(distscan_dtype dtype, int bits) {
  int infinity = 0;
  const double *sizes = sizes_of_half(dtype, &infinity);
  if (bits % 0x8000 > infinity) return NAN;
  const double size = bits % 0x8000 == infinity ? INFINITY : sizes[bits % 0x8000];
  return bits < 0x8000 ? size : -size;
}

uint16_t encode_half(distscan_dtype dtype, double value) {
  if (isnan(value)) return 0x7FFF;
  int infinity = 0;
  const double *sizes = sizes_of_half(dtype, &infinity), size = fabs(value);
  // Those of a binade lie evenly apart, and the subnormal ones as those of the first do.
  const int per_binade = (1 << 15) - infinity, least = dtype == DISTSCAN_FLOAT16 ? -14 : -126;
  if (size >= sizes[infinity]) return (uint16_t)(infinity + (signbit(value) ? 0x8000 : 0));
  const int first = size < sizes[per_binade] ? 0 : (ilogb(size) - least + 1) * per_binade;
  const int below = first + (int)((size - sizes[first]) / (sizes[first + 1] - sizes[first]));
  const int above = below + 1;
  const double middle = (sizes[below] + sizes[above]) / 2;
  const bool up = size > middle || (size == middle && above % 2 == 0);
  return (uint16_t)((up ? above : below) + (signbit(value) ? 0x8000 : 0));
}

long double highest_of(distscan_dtype dtype) {
  const integer_type type = integer_type_of(dtype);
  return type.bits ? (long double)(UINT64_MAX >> (64 - type.bits + type.is_signed)) : INFINITY;
}

long double lowest_of(distscan_dtype dtype) {
  const integer_type type = integer_type_of(dtype);
  return type.bits && !type.is_signed ? 0 : -highest_of(dtype) - 1;
}
