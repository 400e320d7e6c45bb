// NVIDIA's CUB, as the peer that `distscan bench` measures against. Never part of the library.
#ifndef APP_BENCH_PEER_H
#define APP_BENCH_PEER_H

#include <stdbool.h>

#include "distscan_types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define PEER_MAX_ELEMENTS INT32_MAX

typedef struct peer_scan {
  distscan_op op;
  distscan_dtype dtype; // of input and output
  const void *in;
  const void *keys, *flags, *coeffs; // at most one: of int32, bool and dtype
  void *out;
  uint64_t count;
  void *scratch;
  size_t scratch_bytes;
} peer_scan;

static inline bool peer_serves(distscan_op op, distscan_dtype dtype) {
  if (op == DISTSCAN_SUM) return dtype != DISTSCAN_BOOL;
  return (op == DISTSCAN_PROD || op == DISTSCAN_MIN || op == DISTSCAN_MAX) &&
         distscan_dtype_size(dtype) >= 4;
}

static inline bool peer_serves_with_side(distscan_op op, distscan_dtype dtype) {
  return (op == DISTSCAN_SUM || op == DISTSCAN_LINEAR) && distscan_dtype_size(dtype) >= 4;
}

// Enqueues an inclusive scan on the default stream or, with no scratch, sets scratch_bytes.
// Returns NULL, or the reason that it failed.
const char *peer_inclusive_scan(peer_scan *scan);

// The same for the work of functions.h, whose second array is the `coeffs`; and for a compaction of
// 32-bit values, which puts their number after the output.
typedef enum peer_work { PEER_USER_OPERATOR, PEER_FUSED, PEER_COMPACT } peer_work;
const char *peer_run(peer_work work, peer_scan *scan);

#ifdef __cplusplus
}
#endif
#endif
