// The two 16-bit floats, which C11 lacks. Every conversion to them rounds once, to nearest even.
#ifndef DS_BASE_HALF_H
#define DS_BASE_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/inline.h"

enum { DS_FLOAT16_FRACTION_BITS = 10, DS_BFLOAT16_FRACTION_BITS = 7 };

DS_INLINE float ds_float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

DS_INLINE float ds_from_bfloat16(uint16_t bits) { return ds_float_of_bits((uint32_t)bits << 16); }

#ifdef __CUDACC__ // a GPU has instructions for these, which its platform.cuh gives

__device__ inline float ds_from_float16(uint16_t bits);
__device__ inline double ds_widen_float16(uint16_t bits);
__device__ inline double ds_widen_bfloat16(uint16_t bits);
__device__ inline uint16_t ds_to_float16(float value);
__device__ inline uint16_t ds_to_float16(double value);
__device__ inline uint16_t ds_to_bfloat16(float value);
__device__ inline uint16_t ds_to_bfloat16(double value);

// Each becomes a float or a double, whichever its taker wants, in one instruction.
struct ds_float16_number {
  __device__ explicit ds_float16_number(uint16_t bits) : bits(bits) {}
  __device__ operator float() const { return ds_from_float16(bits); }
  __device__ operator double() const { return ds_widen_float16(bits); }
  const uint16_t bits;
};
struct ds_bfloat16_number {
  __device__ explicit ds_bfloat16_number(uint16_t bits) : bits(bits) {}
  __device__ operator float() const { return ds_from_bfloat16(bits); }
  __device__ operator double() const { return ds_widen_bfloat16(bits); }
  const uint16_t bits;
};

#else

#define ds_float16_number ds_from_float16
#define ds_bfloat16_number ds_from_bfloat16

DS_INLINE float ds_from_float16(uint16_t bits) {
  const uint32_t exponent = bits & 0x7C00, moved = (bits & 0x7FFFU) << 13;
  // No step makes a subnormal float, which some processors take 150 cycles over.
  const uint32_t normal = exponent == 0x7C00 ? moved | 0x7F800000 : moved + ((127 - 15) << 23);
  const float size = exponent ? ds_float_of_bits(normal) : (float)(bits & 0x3FF) * 0x1p-24F;
  return bits & 0x8000 ? -size : size;
}

DS_INLINE uint16_t ds_round_to_16_bits(double value, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1, infinity = (2 * bias + 1) << fraction_bits;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  const int sign = (int)(bits >> 48 & 0x8000), own_exponent = (int)(bits >> 52 & 0x7FF) - 1023;
  if (own_exponent > bias)
    return (uint16_t)(sign | infinity | (isnan(value) ? 1 << (fraction_bits - 1) : 0));

  // Beside a number whose last place is the result's, the adder does the rounding.
  const int exponent = own_exponent > -bias ? own_exponent : 1 - bias;
  double sum;
  bits = (uint64_t)(exponent + 1023 + 52 - fraction_bits) << 52;
  memcpy(&sum, &bits, sizeof sum);
  sum += fabs(value);
  memcpy(&bits, &sum, sizeof bits);
  // The significand's leading one, and any carry out of it, add to the exponent.
  return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + (uint16_t)bits));
}

DS_INLINE uint16_t ds_to_float16(double value) {
  return ds_round_to_16_bits(value, DS_FLOAT16_FRACTION_BITS);
}
DS_INLINE uint16_t ds_to_bfloat16(double value) {
  return ds_round_to_16_bits(value, DS_BFLOAT16_FRACTION_BITS);
}

#endif

#endif
