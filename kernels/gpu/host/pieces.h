// How an exact scan is cut into pieces, and where their totals lie in the scratch memory.
#ifndef DS_KERNELS_GPU_HOST_PIECES_H
#define DS_KERNELS_GPU_HOST_PIECES_H

#include "kernels/backend.h"
#include "kernels/gpu/exact.h"

// Both are for a worker whose kernels are fitted, and so many scans of `count` rows.
uint64_t ds_count_pieces(const ds_worker *worker, uint64_t scans, uint64_t count);
size_t ds_exact_scratch_bytes(const ds_worker *worker, uint64_t scans, uint64_t count);
ds_exact_launch ds_lay_out_exact(const ds_worker *worker, const ds_params *params);

#endif
