// Times one piece of work on one rank, beside a copy and the peer, and checks every result.
#ifndef APP_BENCH_MEASURE_H
#define APP_BENCH_MEASURE_H

#include "app/bench/case.h"
#include "app/common/world.h"
#include "engine/private.h"

// Medians. The copy moves as many bytes, read plus written, as the work does; for a closed form
// and for a middle rank's work, as a plain scan does.
typedef struct timing {
  double seconds, copy_seconds, peer_seconds; // the last is NaN where there is no peer
  uint64_t bytes;
  distscan_exchange exchange; // these two as they ran, over several ranks
  distscan_strategy strategy;
} timing;

// Buffers on the host and in the context's own memory.
typedef struct rig {
  distscan_context *context;
  uint64_t seed;
  bool is_slow; // it has a CPU, and so fewer rounds
  void *host_in, *host_out, *first_out;
  void *in, *out;
  size_t side_start; // in the inputs, past the longest
} rig;

// What its arrays must hold.
typedef struct rig_size {
  uint64_t count; // elements of any type
  bool with_sides;
  uint64_t least_words; // of 8 bytes, in the input and in the output
} rig_size;

// Close it whether or not it succeeds.
distscan_status rig_open(distscan_context *context, rig_size size, uint64_t seed, rig *r);
void rig_close(rig *r);

distscan_status measure(const rig *r, const bench_case *c, timing *result);

// They take turns in every round, so that drift in the clocks treats them alike.
typedef enum contender { COPY, PEER, OURS, CONTENDERS } contender;

// Runs one of them once. Gives NaN for a peer that is absent.
typedef distscan_status timed_run(void *state, contender which, double *seconds);
distscan_status time_contenders(const rig *r, timed_run *run, void *state, uint64_t bytes,
                                timing *result);

// Gives the case's scan this shape from now on, in place of any tuning; zeros for the built-in one.
void use_shape(const rig *r, const bench_case *c, ds_shape shape);

typedef struct shape_timing {
  ds_shape wanted;
  ds_kernel_report kernel; // as it was fitted
  double seconds;          // 0 if it does not fit, or is fitted like an earlier one
} shape_timing;

// Verifies the first shape in full. Each of the others must reach the same total.
distscan_status measure_shapes(const rig *r, const bench_case *c, shape_timing *shapes, int count);

// The GPU's peak rate of additions, in the carry of a sum of `dtype`.
distscan_status measure_add_rate(const rig *r, distscan_dtype dtype, double *adds_per_second);

#endif
