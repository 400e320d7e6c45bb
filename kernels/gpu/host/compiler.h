// Compiles a kernel with NVRTC, from the headers that the library holds, through the cache.
#ifndef DS_KERNELS_GPU_HOST_COMPILER_H
#define DS_KERNELS_GPU_HOST_COMPILER_H

#include "kernels/gpu/host/cache.h"
#include "kernels/gpu/host/source.h"

// As in 1300 for 13.0. Fails, and says what to install, if NVRTC cannot be used.
distscan_status ds_compiler_version(int *version);

// Needs no GPU. The blob starts with the kernel's symbol.
distscan_status ds_compile_kernel(ds_kind kind, const ds_operator *op, ds_target target,
                                  ds_blob *blob, ds_origin *origin);

// Where the code starts in such a blob.
static inline size_t ds_code_offset(const char *symbol) { return (strlen(symbol) / 16 + 1) * 16; }

#endif
