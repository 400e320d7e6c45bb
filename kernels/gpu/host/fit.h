// Makes a worker's kernels ready for its GPU, and says what memory they need.
#ifndef DS_KERNELS_GPU_HOST_FIT_H
#define DS_KERNELS_GPU_HOST_FIT_H

#include "kernels/backend.h"

distscan_status ds_cuda_prepare(ds_worker *worker);
ds_scratch_bytes ds_cuda_scratch_for(const ds_worker *worker, const ds_params *params);
ds_route ds_cuda_route(const ds_worker *worker, const ds_params *params);

#endif
