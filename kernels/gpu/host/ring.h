// Fits the pipeline's ring of stages to a GPU's shared memory.
#ifndef DS_KERNELS_GPU_HOST_RING_H
#define DS_KERNELS_GPU_HOST_RING_H

#include "kernels/backend.h"

// The bytes of the carry that a kernel's tiles hand on.
int ds_tile_carry_bytes(const ds_worker *worker);

// The elements that a warp takes at a time.
int ds_slice_items(const ds_worker *worker);

// Sets the kernel's threads, tile, ring and dynamic shared memory.
distscan_status ds_fit_ring(const ds_worker *worker, ds_kernel *kernel);

#endif
