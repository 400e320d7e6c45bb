// A kernel's code on a GPU, whether it was built ahead or is compiled on demand.
#ifndef DS_KERNELS_GPU_HOST_CODE_H
#define DS_KERNELS_GPU_HOST_CODE_H

#include "kernels/backend.h"

// Sets the kernel's kind, name, entry, registers and static memory, and lets a launch ask for all
// the shared memory that is left if it has a ring. Loads the code now, so that no launch has to.
distscan_status ds_load_kernel(const ds_device *device, ds_kind kind, const ds_operator *op,
                               ds_kernel *kernel);

// Every kernel takes one argument.
distscan_status ds_launch_kernel(const ds_kernel *kernel, uint64_t blocks, const void *argument,
                                 void *stream);

#endif
