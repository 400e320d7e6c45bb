// A double as its bits, and back.
#ifndef DS_BASE_BITS_H
#define DS_BASE_BITS_H

#include <stdint.h>
#include <string.h>

#include "base/inline.h"

DS_INLINE uint64_t ds_bits_of_double(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

DS_INLINE double ds_double_of_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

#endif
