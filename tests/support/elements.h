// Elements as long double, which holds every value of every type exactly. Shares no code with the
// product.
#ifndef TESTS_SUPPORT_ELEMENTS_H
#define TESTS_SUPPORT_ELEMENTS_H

#include <math.h>
#include <stdbool.h>

#include "distscan_types.h"

// On x86, to pass a long double to a function costs more than any of these do.
#define INLINED static inline __attribute__((always_inline))

long double lowest_of(distscan_dtype dtype);
long double highest_of(distscan_dtype dtype);

// Of the two 16-bit floats. The second gives the nearest, or of two the even one.
double decode_half(distscan_dtype dtype, int bits);
uint16_t encode_half(distscan_dtype dtype, double value);

typedef struct integer_type {
  int bits;
  bool is_signed;
} integer_type;

// No bits for a float.
static inline integer_type integer_type_of(distscan_dtype dtype) {
  static const integer_type types[DISTSCAN_BFLOAT16 + 1] = {
      [DISTSCAN_BOOL] = {1, false},    [DISTSCAN_INT8] = {8, true},
      [DISTSCAN_INT16] = {16, true},   [DISTSCAN_INT32] = {32, true},
      [DISTSCAN_INT64] = {64, true},   [DISTSCAN_UINT8] = {8, false},
      [DISTSCAN_UINT16] = {16, false}, [DISTSCAN_UINT32] = {32, false},
      [DISTSCAN_UINT64] = {64, false}};
  return types[dtype];
}

INLINED long double element_at(distscan_dtype dtype, const void *values, uint64_t i) {
  switch (dtype) {
  case DISTSCAN_BOOL: return ((const uint8_t *)values)[i] != 0;
  case DISTSCAN_INT8: return ((const int8_t *)values)[i];
  case DISTSCAN_INT16: return ((const int16_t *)values)[i];
  case DISTSCAN_INT32: return ((const int32_t *)values)[i];
  case DISTSCAN_INT64: return ((const int64_t *)values)[i];
  case DISTSCAN_UINT8: return ((const uint8_t *)values)[i];
  case DISTSCAN_UINT16: return ((const uint16_t *)values)[i];
  case DISTSCAN_UINT32: return ((const uint32_t *)values)[i];
  case DISTSCAN_UINT64: return ((const uint64_t *)values)[i];
  case DISTSCAN_FLOAT32: return ((const float *)values)[i];
  case DISTSCAN_FLOAT64: return ((const double *)values)[i];
  default: return decode_half(dtype, ((const uint16_t *)values)[i]);
  }
}

// An integer in two's complement, and an element from the low bits of that.
INLINED uint64_t bits_of(long double integer) {
  const double near = (double)integer; // which x86 truncates far sooner
  if (near == integer && fabs(near) < 0x1p63) return (uint64_t)(int64_t)near;
  return integer < 0 ? (uint64_t)(int64_t)integer : (uint64_t)integer;
}

INLINED void set_bits(distscan_dtype dtype, void *values, uint64_t i, uint64_t bits) {
  switch (integer_type_of(dtype).bits) {
  case 1: ((uint8_t *)values)[i] = bits % 2; break;
  case 8: ((uint8_t *)values)[i] = (uint8_t)bits; break;
  case 16: ((uint16_t *)values)[i] = (uint16_t)bits; break;
  case 32: ((uint32_t *)values)[i] = (uint32_t)bits; break;
  default: ((uint64_t *)values)[i] = bits;
  }
}

// An integer out of range wraps.
INLINED void set_element(distscan_dtype dtype, void *values, uint64_t i, long double value) {
  if (integer_type_of(dtype).bits)
    set_bits(dtype, values, i, bits_of(value));
  else if (dtype == DISTSCAN_FLOAT32)
    ((float *)values)[i] = (float)value;
  else if (dtype == DISTSCAN_FLOAT64)
    ((double *)values)[i] = (double)value;
  else
    ((uint16_t *)values)[i] = encode_half(dtype, (double)value);
}

#endif
