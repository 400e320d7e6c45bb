// A count, kept within a bound.
#ifndef DS_BASE_BOUNDS_H
#define DS_BASE_BOUNDS_H

#include <stdint.h>

static inline uint64_t ds_at_most(uint64_t count, uint64_t most) {
  return count < most ? count : most;
}

static inline uint64_t ds_at_least(uint64_t count, uint64_t least) {
  return count > least ? count : least;
}

#endif
