// The ways to write one line's output that have no step from one element to the next.
#ifndef DS_KERNELS_CPU_FINISH_H
#define DS_KERNELS_CPU_FINISH_H

#include "kernels/backend.h"

distscan_status ds_cpu_fixup(const ds_worker *worker, const ds_params *params);
void ds_cpu_write_closed_form(const ds_worker *worker, const ds_params *params);

// Checks a sum whose output is already there.
void ds_cpu_check_output(const ds_worker *worker, const ds_params *params);

#endif
