// An exact scan or reduce, of any form.
#ifndef DS_KERNELS_CPU_EXACT_H
#define DS_KERNELS_CPU_EXACT_H

#include "kernels/backend.h"

void ds_cpu_scan_exactly(const ds_worker *worker, const ds_params *params, bool has_results);

#endif
