// The grid of a worker whose kernels are fitted.
#ifndef DS_KERNELS_GPU_HOST_GRID_H
#define DS_KERNELS_GPU_HOST_GRID_H

#include "kernels/backend.h"

// One block a tile, up to as many as can be resident together.
static inline uint64_t ds_resident_blocks(const ds_worker *worker, ds_kernel_id id,
                                          uint64_t count) {
  const ds_kernel *kernel = &worker->kernels[id];
  const uint64_t tiles = ds_divide_up(count, kernel->code.tile_items);
  const uint64_t room = (uint64_t)kernel->occupancy.blocks * (uint64_t)worker->device->sm_count;
  return tiles < room ? tiles : room;
}

#endif
