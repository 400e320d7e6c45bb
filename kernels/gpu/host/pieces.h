// How an exact scan is cut into pieces, and what lies where in the scratch memory.
#ifndef DS_KERNELS_GPU_HOST_PIECES_H
#define DS_KERNELS_GPU_HOST_PIECES_H

#include "kernels/backend.h"
#include "kernels/gpu/exact.h"

// Both are for a worker whose kernels are fitted. A launch has no place for a doubt if it is not to
// try the certified sum.
size_t ds_exact_scratch_bytes(const ds_worker *worker, const ds_params *params);
ds_exact_launch ds_lay_out_exact(const ds_worker *worker, const ds_params *params);

#endif
