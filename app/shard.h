// One rank's part of an array, in host memory. The command deals the parts out evenly.
#ifndef APP_SHARD_H
#define APP_SHARD_H

#include "app/world.h"

typedef struct shard {
  distscan_dtype dtype;
  void *values; // with room for one more, which the offsets form needs
  uint64_t first, count, whole_count;
} shard;

enum { MOST_DIMENSIONS = 64 }; // as in NumPy

typedef struct array_shape {
  int dimensions;
  uint64_t extents[MOST_DIMENSIONS];
} array_shape;

// Where the part of `rank` starts, on a multiple of `grain`; for the rank after the last,
// `whole_count`.
uint64_t shard_start(uint64_t whole_count, uint64_t grain, int rank);

// This rank's part of `whole_count` elements, with no values yet.
shard shard_of(distscan_dtype dtype, uint64_t whole_count, uint64_t grain);

// Local. Gives a part its values.
distscan_status shard_allocate(shard *part);

// Local. Aligned, with its pages already mapped, so that no later phase is timed with their faults.
// Release it with free.
distscan_status allocate_elements(distscan_dtype dtype, uint64_t count, void **values);

// One message holds under 2^31 bytes, so large parts move in pieces of this many elements.
enum { PIECE_ITEMS = 1 << 20 };

static inline uint64_t next_piece(uint64_t left) { return left < PIECE_ITEMS ? left : PIECE_ITEMS; }

#endif
