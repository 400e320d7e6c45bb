#ifndef DS_KERNELS_CPU_EXACT_H
#define DS_KERNELS_CPU_EXACT_H

#include "kernels/backend.h"

// An exact scan or reduce, of any form.
size_t ds_cpu_exact_scratch(const ds_params *params);
distscan_status ds_cpu_scan_exactly(const ds_worker *worker, const ds_params *params);

#endif
