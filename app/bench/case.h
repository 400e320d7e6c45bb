// One piece of work for a benchmark to time.
#ifndef APP_BENCH_CASE_H
#define APP_BENCH_CASE_H

#include "app/common/generate.h"

typedef enum work {
  WORK_SCAN,
  WORK_OFFSETS,
  WORK_CLOSED_FORM,
  WORK_REDUCE,
  WORK_FIXUP,
  WORK_SEEDED,        // what a middle rank runs: a reduce, then a scan
  WORK_SCAN_FIXUP,    // the same for fixup: a scan, then a fixup
  WORK_DEFERRED,      // and for deferred: the scan alone
  WORK_USER_OPERATOR, // from here on, see own_code.h
  WORK_FUSED,
  WORK_COMPACT,
  WORK_THREAD_RANKS, // from here on, see ranks.h
  WORK_ALL_RANKS
} work;

// How a sum over several ranks is given to them.
typedef enum ranks_layout {
  LAYOUT_LINE,
  LAYOUT_KEYS,
  LAYOUT_KNOWN_TOTAL,
  LAYOUT_BATCH,
  LAYOUT_CYCLIC
} ranks_layout;

// An array that is read beside the input.
typedef enum side_kind { SIDE_NONE, SIDE_KEYS, SIDE_FLAGS, SIDE_COEFFS } side_kind;

enum { MEAN_SEGMENT = 100 }; // elements from one head to the next

typedef struct bench_case {
  const char *name;
  work kind;
  distscan_op op;
  distscan_dtype dtype, out_dtype;
  uint64_t count; // of all its elements; at most the rig's
  pattern input;
  side_kind side;
  uint64_t segment_length, outer, inner;
  distscan_tile tile;
  distscan_chain chain;
  int block_size;
  bool checked; // for overflow
  bool reverse, exact;
  bool constant; // the coefficient of `linear`
  bool skewed;   // the output starts one element past an aligned address
  bool tags, without_peer;

  // Over several ranks:
  bool has_middle; // of three, which has nearly all the elements
  int ranks;
  ranks_layout layout;
  distscan_exchange exchange;
  distscan_strategy strategy;
  int delay_microseconds; // of each message between peers
} bench_case;

#endif
