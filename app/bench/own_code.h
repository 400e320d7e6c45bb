// The rows that are no built-in scan: a user's operator, a fused scan and a compaction.
#ifndef APP_BENCH_OWN_CODE_H
#define APP_BENCH_OWN_CODE_H

#include "app/bench/measure.h"

// The peer is CUB on a GPU, and on the CPU the same loop written by hand.
distscan_status measure_own_code(const rig *r, const bench_case *c, timing *result);

#endif
