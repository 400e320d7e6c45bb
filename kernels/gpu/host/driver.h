// The few functions of the CUDA driver that its runtime does not offer in every version.
#ifndef DS_KERNELS_GPU_HOST_DRIVER_H
#define DS_KERNELS_GPU_HOST_DRIVER_H

#include <cuda.h>

#include "distscan_types.h"

// clang-format off
#define DS_DRIVER_FUNCTIONS(X)                                                                     \
  X(CtxGetCurrent) X(CtxSetCurrent) X(GetErrorString) X(KernelGetAttribute) X(KernelGetFunction)   \
  X(KernelSetAttribute) X(LaunchKernel) X(LibraryGetKernel) X(LibraryLoadData)
// clang-format on

#define DS_DECLARE_DRIVER_FUNCTION(name) __typeof__(cu##name) *(name);
extern struct ds_driver { DS_DRIVER_FUNCTIONS(DS_DECLARE_DRIVER_FUNCTION) } ds_driver;

// Fills the table, once the runtime has started.
distscan_status ds_open_driver(void);

distscan_status ds_driver_check(CUresult result, const char *action);

#endif
