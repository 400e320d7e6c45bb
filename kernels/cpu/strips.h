// The CPU's kernel for every operator but an exact sum. It takes a strip of columns, or one line, a
// block at a time: by the vector loops where they serve, and else by the operator's row loop.
#ifndef DS_KERNELS_CPU_STRIPS_H
#define DS_KERNELS_CPU_STRIPS_H

#include "kernels/backend.h"

size_t ds_cpu_strips_scratch(const ds_worker *worker, const ds_params *params);

void ds_cpu_scan_strips(const ds_worker *worker, const ds_params *params, bool has_results);

#endif
