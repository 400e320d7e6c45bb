// The grid of a worker whose kernels are fitted.
#ifndef DS_KERNELS_GPU_HOST_GRID_H
#define DS_KERNELS_GPU_HOST_GRID_H

#include "kernels/backend.h"

static inline uint64_t ds_tiles_in(const ds_kernel *kernel, uint64_t count) {
  return ds_divide_up(count, kernel->tile_items);
}

// One block a tile, up to as many as the whole GPU holds. No kernel needs them all at once.
static inline uint64_t ds_resident_blocks(const ds_worker *worker, ds_kernel_id id,
                                          uint64_t count) {
  const ds_kernel *kernel = &worker->kernels[id];
  const uint64_t tiles = ds_tiles_in(kernel, count);
  const uint64_t room = (uint64_t)kernel->occupancy.blocks * (uint64_t)worker->device->sm_count;
  return tiles < room ? tiles : room;
}

// This decides how a reduce groups its operands, so it depends on the length alone.
static inline uint64_t ds_reduce_blocks(const ds_kernel *reduce, uint64_t count) {
  const uint64_t tiles = ds_tiles_in(reduce, count);
  return tiles < DS_MAX_REDUCE_BLOCKS ? tiles : DS_MAX_REDUCE_BLOCKS;
}

#endif
