// Times one piece of work on one rank, beside a copy and the peer, and checks every result.
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "app/world.h"

typedef enum work { WORK_SCAN, WORK_OFFSETS, WORK_REDUCE, WORK_FIXUP } work;

typedef struct bench_case {
  const char *name;
  work kind;
  distscan_op op;
  distscan_dtype dtype, out_dtype;
  bool checked; // for overflow
} bench_case;

// Medians. The copy moves as many bytes, read plus written, as the work does.
typedef struct timing {
  double seconds, copy_seconds, peer_seconds; // the last is NaN where there is no peer
  uint64_t bytes;
} timing;

// Buffers for `count` elements of any type, on the host and in the context's own memory.
typedef struct rig {
  distscan_context *context;
  uint64_t count, seed;
  void *host_in, *host_out, *host_again;
  void *in, *out;
} rig;

// Close it whether or not it succeeds.
distscan_status rig_open(distscan_context *context, uint64_t count, uint64_t seed, rig *r);
void rig_close(rig *r);

distscan_status measure(const rig *r, const bench_case *c, timing *result);

#endif
