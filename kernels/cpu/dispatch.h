// The CPU's kernels: each hands its work to the code for its method and direction.
#ifndef DS_KERNELS_CPU_DISPATCH_H
#define DS_KERNELS_CPU_DISPATCH_H

#include "kernels/backend.h"

distscan_status ds_cpu_prepare(ds_worker *worker);
ds_scratch_bytes ds_cpu_scratch_for(const ds_worker *worker, const ds_params *params);
ds_route ds_cpu_route(const ds_worker *worker, const ds_params *params);
distscan_status ds_cpu_reduce(const ds_worker *worker, const ds_params *params);
distscan_status ds_cpu_scan(const ds_worker *worker, const ds_params *params);

#endif
