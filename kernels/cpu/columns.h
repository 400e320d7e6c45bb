// The CPU's kernel for segments, batches and `linear`. It takes a strip of columns at a time.
#ifndef DS_KERNELS_CPU_COLUMNS_H
#define DS_KERNELS_CPU_COLUMNS_H

#include "kernels/backend.h"

size_t ds_cpu_columns_scratch(const ds_worker *worker, const ds_params *params);

// With no output, it is the reduce.
distscan_status ds_cpu_scan_columns(const ds_worker *worker, const ds_params *given);

#endif
