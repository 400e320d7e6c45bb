// What a thread that scans strips keeps in its room.
#ifndef DS_KERNELS_CPU_ROOM_H
#define DS_KERNELS_CPU_ROOM_H

#include "kernels/cpu/driver.h"
#include "kernels/cpu/simd/isa.h"

// A block stays in L1 from one loop to the next. It is whole rows or part of one, so that its
// elements are consecutive in memory. But the generic loops cost a call for each column, so their
// blocks are narrow, and in a piece for each row.
enum { DS_BLOCK_ITEMS = DS_MAX_LANE_COLUMNS, DS_GENERIC_BLOCK_ITEMS = 1024, DS_GENERIC_WIDTH = 64 };

typedef struct ds_strip_room {
  ds_lane_carries lanes[2];
  // A block's input as its tags give it, or its broadcast coefficients; and its arrays as a loop
  // takes or gives them.
  uint64_t rebuilt[DS_BLOCK_ITEMS], values[DS_BLOCK_ITEMS], coeffs[DS_BLOCK_ITEMS];
  bool heads[DS_BLOCK_ITEMS + DS_CACHE_LINE],
      overflows[DS_BLOCK_ITEMS]; // a vector reads past heads
  // For a user's functions: a chunk's terms, and a block's results.
  char terms[DS_CHUNK_BYTES], results[DS_GENERIC_BLOCK_ITEMS * DISTSCAN_MAX_VALUE_SIZE];
} ds_strip_room;

_Static_assert(sizeof(ds_strip_room) <= DS_KERNEL_ROOM_BYTES, "raise DS_TEAM_ROOM_BYTES");
_Static_assert(DS_BLOCK_ITEMS * sizeof(ds_carry) <= DS_CHUNK_CARRY_BYTES, "a strip is too wide");

#endif
