// One element of an array whose type is known only at run time. These always inline, so a loop
// that is given a constant type asks for it once.
#ifndef DS_BASE_ELEMENT_H
#define DS_BASE_ELEMENT_H

#include <string.h>

#include "base/half.h"
#include "base/names.h"

#define DS_ALWAYS_INLINE static inline __attribute__((always_inline, unused))

// Of an integer type: also the size of its lowest value. 0 if it has no sign.
static inline uint64_t ds_sign_bit_of(distscan_dtype dtype) {
  return ds_is_signed_integer(dtype) ? ds_highest_of(dtype) + 1 : 0;
}

DS_ALWAYS_INLINE uint64_t ds_bits_at(size_t size, const void *values, uint64_t i) {
  switch (size) {
  case 1: return ((const uint8_t *)values)[i];
  case 2: return ((const uint16_t *)values)[i];
  case 4: return ((const uint32_t *)values)[i];
  default: return ((const uint64_t *)values)[i];
  }
}

// Keeps the low bits.
DS_ALWAYS_INLINE void ds_put_bits(size_t size, void *values, uint64_t i, uint64_t bits) {
  switch (size) {
  case 1: ((uint8_t *)values)[i] = (uint8_t)bits; break;
  case 2: ((uint16_t *)values)[i] = (uint16_t)bits; break;
  case 4: ((uint32_t *)values)[i] = (uint32_t)bits; break;
  default: ((uint64_t *)values)[i] = bits;
  }
}

// Of any size. The two may be the same.
DS_ALWAYS_INLINE void ds_copy_element(size_t size, void *to, uint64_t to_index, const void *from,
                                      uint64_t from_index) {
  if (size <= sizeof(uint64_t))
    ds_put_bits(size, to, to_index, ds_bits_at(size, from, from_index));
  else
    memmove((char *)to + to_index * size, (const char *)from + from_index * size, size);
}

// Extended to 64 bits by its sign, if it has one.
DS_ALWAYS_INLINE uint64_t ds_integer_at(distscan_dtype dtype, const void *values, uint64_t i) {
  switch (dtype) {
  case DISTSCAN_BOOL: return ((const uint8_t *)values)[i] != 0;
  case DISTSCAN_INT8: return (uint64_t)(int64_t)((const int8_t *)values)[i];
  case DISTSCAN_INT16: return (uint64_t)(int64_t)((const int16_t *)values)[i];
  case DISTSCAN_INT32: return (uint64_t)(int64_t)((const int32_t *)values)[i];
  default: return ds_bits_at(ds_size_of(dtype), values, i);
  }
}

DS_ALWAYS_INLINE double ds_real_at(distscan_dtype dtype, const void *values, uint64_t i) {
  switch (dtype) {
  case DISTSCAN_FLOAT16: return ds_from_float16(((const uint16_t *)values)[i]);
  case DISTSCAN_BFLOAT16: return ds_from_bfloat16(((const uint16_t *)values)[i]);
  case DISTSCAN_FLOAT32: return ((const float *)values)[i];
  default: return ((const double *)values)[i];
  }
}

DS_ALWAYS_INLINE void ds_put_real(distscan_dtype dtype, void *values, uint64_t i, double value) {
  switch (dtype) {
  case DISTSCAN_FLOAT16: ((uint16_t *)values)[i] = ds_to_float16(value); break;
  case DISTSCAN_BFLOAT16: ((uint16_t *)values)[i] = ds_to_bfloat16(value); break;
  case DISTSCAN_FLOAT32: ((float *)values)[i] = (float)value; break;
  default: ((double *)values)[i] = value;
  }
}

#endif
