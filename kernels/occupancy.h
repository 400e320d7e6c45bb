// Theoretical occupancy: how many blocks of a kernel fit on one SM, and what stops one more.
#ifndef DS_KERNELS_OCCUPANCY_H
#define DS_KERNELS_OCCUPANCY_H

typedef struct ds_sm {
  int lanes, threads, blocks;
  int registers, register_partitions, register_granule; // a warp's come from one partition
  int shared_bytes, shared_granule, shared_reserved;    // the system reserves some in every block
} ds_sm;

typedef struct ds_occupancy {
  int blocks;
  double fraction;     // of the warps that the SM can hold
  const char *limiter; // "threads", "shared", "registers" or "blocks"; in a tie, the first
} ds_occupancy;

// For blocks of `threads` threads, each with `registers`, that use `shared_bytes` together.
ds_occupancy ds_occupancy_of(const ds_sm *sm, int threads, int registers, int shared_bytes);

#endif
