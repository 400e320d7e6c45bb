// Compaction on the CPU.
#ifndef DS_KERNELS_CPU_SELECT_H
#define DS_KERNELS_CPU_SELECT_H

#include "kernels/backend.h"

void ds_cpu_select(const ds_worker *worker, const ds_params *params);

#endif
