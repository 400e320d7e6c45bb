// The rows of distscan bench.
#ifndef APP_BENCH_SUITE_H
#define APP_BENCH_SUITE_H

#include "app/bench/measure.h"
#include "app/options/options.h"

enum { MAX_CASES = 512 };

typedef struct suite {
  bench_case cases[MAX_CASES];
  timing timings[MAX_CASES]; // all zeros for one that could not run
  int count;
} suite;

// Those of all the ranks come last, in the order of their exchanges.
distscan_status choose_suite(const options *o, bool on_gpu, suite *s);

#endif
