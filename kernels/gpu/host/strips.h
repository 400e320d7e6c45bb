// Shares out a batch among the blocks of the column scan.
#ifndef DS_KERNELS_GPU_HOST_STRIPS_H
#define DS_KERNELS_GPU_HOST_STRIPS_H

#include "kernels/backend.h"

// Both are for a worker whose scan is the column scan.
ds_strips ds_strips_for(const ds_worker *worker, const ds_params *params);
// The most totals of pieces that any batch of so many scans can have.
uint64_t ds_most_piece_totals(const ds_worker *worker, uint64_t scans);

static inline bool ds_is_in_strips(const ds_kernel *kernel) {
  return kernel->kind == DS_KIND_COLUMNS || kernel->kind == DS_KIND_COLUMNS_CONVERTING;
}

#endif
