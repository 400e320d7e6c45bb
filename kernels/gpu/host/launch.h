// Launches an operator's kernels. The functions of backend.h's table.
#ifndef DS_KERNELS_GPU_HOST_LAUNCH_H
#define DS_KERNELS_GPU_HOST_LAUNCH_H

#include "kernels/backend.h"

distscan_status ds_cuda_reduce(const ds_worker *worker, const ds_params *params);
distscan_status ds_cuda_scan(const ds_worker *worker, const ds_params *params);
distscan_status ds_cuda_fixup(const ds_worker *worker, const ds_params *params);
distscan_status ds_cuda_meet(const ds_worker *worker, const ds_waves *waves);
distscan_status ds_cuda_fold(const ds_worker *worker, const ds_fold *fold);
distscan_status ds_cuda_load(const ds_worker *worker, void *carries, const void *values,
                             uint64_t count);
distscan_status ds_cuda_store(const ds_worker *worker, const void *carries, void *values,
                              uint64_t count);
distscan_status ds_cuda_search(const ds_search *search, void *stream);
distscan_status ds_cuda_pack(const ds_packing *packing, void *stream);

#endif
