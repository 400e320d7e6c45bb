// Which kinds of kernel serve a worker's method.
#ifndef DS_KERNELS_GPU_HOST_CHOOSE_H
#define DS_KERNELS_GPU_HOST_CHOOSE_H

#include "kernels/backend.h"

// DS_NO_KIND for each step that the method does not have.
void ds_choose_kernels(const ds_worker *worker, ds_kind kinds[DS_KERNEL_COUNT]);

#endif
