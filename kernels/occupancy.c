#include "kernels/occupancy.h"

#include <limits.h>

static int round_up(int value, int granule) { return (value + granule - 1) / granule * granule; }

static int how_many_fit(int available, int each) { return each > 0 ? available / each : INT_MAX; }

static void apply_limit(ds_occupancy *occupancy, const char *name, int blocks) {
  if (blocks >= occupancy->blocks) return;
  occupancy->blocks = blocks;
  occupancy->limiter = name;
}

ds_occupancy ds_occupancy_of(const ds_sm *sm, int threads, int registers, int shared_bytes) {
  const int warps = round_up(threads, sm->lanes) / sm->lanes;
  const int sm_warps = sm->threads / sm->lanes;
  ds_occupancy occupancy = {.blocks = sm_warps / warps, .limiter = "threads"};

  const int block_shared = round_up(shared_bytes + sm->shared_reserved, sm->shared_granule);
  apply_limit(&occupancy, "shared", how_many_fit(sm->shared_bytes, block_shared));
  if (registers > 0) {
    const int warp_registers = round_up(registers * sm->lanes, sm->register_granule);
    const int partition_warps = sm->registers / sm->register_partitions / warp_registers;
    apply_limit(&occupancy, "registers", partition_warps * sm->register_partitions / warps);
  }
  apply_limit(&occupancy, "blocks", sm->blocks);

  occupancy.fraction = (double)(occupancy.blocks * warps) / sm_warps;
  return occupancy;
}
