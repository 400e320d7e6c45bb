// Times a sum over several ranks by the clock: from a barrier until the slowest has its results.
#ifndef APP_BENCH_RANKS_H
#define APP_BENCH_RANKS_H

#include "app/bench/measure.h"

// The ranks are threads, which share the rig and its device. The copy is of all their bytes.
distscan_status measure_thread_ranks(const rig *r, const bench_case *c, timing *result);

// Collective over the rig's context, which has the case's exchange. Each rank copies its own bytes.
distscan_status measure_all_ranks(const rig *r, const bench_case *c, timing *result);

// The most that one of so many ranks needs of its rig.
uint64_t most_of_a_rank(uint64_t count, int ranks);

#endif
