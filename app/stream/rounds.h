// How an array is dealt out, so that no rank holds more of it than --memory allows.
//
// In each round, the ranks take neighbouring chunks of rows. Where even a few rows are too much,
// the columns, which are scans of their own, go through the rounds a strip at a time.
#ifndef APP_STREAM_ROUNDS_H
#define APP_STREAM_ROUNDS_H

#include "app/common/parts.h"

// One chunk each to read, to scan and to write.
enum { OVERLAPPED_SLOTS = 3 };

// How far the rounds have come.
typedef struct headway {
  uint64_t strips;      // in all; 0 before the first round
  uint64_t strip, rows; // the one that is next, and how many of its rows are done
} headway;

typedef struct demand {
  uint64_t rows, row_items;
  bool reverse;
  uint64_t slot_bytes, other_bytes; // for each element of a chunk: in every slot, and once
  uint64_t carry_bytes;             // for each column
  uint64_t least_items;             // that are worth reading at a time
  uint64_t memory;                  // the most that the chunks may take
  bool fill_memory;                 // rather than use as much of it as is fastest
  headway done;                     // by an earlier run
} demand;

typedef struct schedule {
  uint64_t rows, row_items;
  bool reverse;
  int slots;
  uint64_t most_rows, most_width; // of a chunk
  uint64_t strips, rounds_in_strip;
  headway done;        // before round 0
  uint64_t peer_block; // 0, or the chunks of a round are one multiple of this, but for the last
} schedule;

// All are local.
bool fits_one_round(const demand *need);
schedule plan_rounds(const demand *need, bool overlapped, bool on_gpu);

void deal_in_blocks(schedule *s, uint64_t peer_block);

uint64_t count_rounds(const schedule *s);
uint64_t count_items(const schedule *s);
headway headway_before(const schedule *s, uint64_t round);

// Whether any round goes on from another.
static inline bool needs_carry(const schedule *s) {
  return s->rounds_in_strip > 1 || s->done.rows > 0;
}

// This rank's. The rounds go in the order of the scan.
chunk chunk_in_round(const schedule *s, uint64_t round);

// Its cyclic_block; 0 without peers.
uint64_t block_in_round(const schedule *s, uint64_t round);

// The rows of a strip that later rounds take.
uint64_t rows_after(const schedule *s, uint64_t round);

#endif
