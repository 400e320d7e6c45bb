// One rank's share of a sum over several. Every result is drawn from its place in the whole array,
// and each term is the difference of two, so a rank can check all its results by itself.
#ifndef APP_BENCH_SHARES_H
#define APP_BENCH_SHARES_H

#include "app/bench/case.h"

typedef struct share {
  const bench_case *c;
  uint64_t seed;
  int rank, ranks;
  uint64_t block;         // of a cyclic layout
  uint64_t first, rows;   // along the axis
  uint64_t count, before; // its elements, and those of the ranks before it
} share;

share share_of(const bench_case *c, uint64_t seed, int rank, int ranks, uint64_t block);

// Both take host memory. `keys` are int32, if the case has them.
void make_share(const share *s, void *in, void *keys);
distscan_status check_share(const share *s, const void *out);

// Of a share of one line.
uint64_t total_of_share(const share *s);

#endif
