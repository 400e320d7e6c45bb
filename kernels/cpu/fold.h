// The CPU's work on arrays of carries. The functions of backend.h's table.
#ifndef DS_KERNELS_CPU_FOLD_H
#define DS_KERNELS_CPU_FOLD_H

#include "kernels/backend.h"

distscan_status ds_cpu_fold(const ds_worker *worker, const ds_fold *fold);
distscan_status ds_cpu_load(const ds_worker *worker, void *carries, const void *values,
                            uint64_t count);
distscan_status ds_cpu_store(const ds_worker *worker, const void *carries, void *values,
                             uint64_t count);

#endif
