#include "kernels/gpu/host/code.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/error.h"
#include "kernels/gpu/host/check.h"
#include "kernels/gpu/host/compiler.h"
#include "kernels/gpu/host/driver.h"
#include "kernels/gpu/host/source.h"

static distscan_status load_built(const ds_device *device, ds_kernel *kernel) {
  struct cudaFuncAttributes attributes;
  const distscan_status status =
      ds_cuda_check(cudaFuncGetAttributes(&attributes, kernel->entry), "load a kernel");
  if (status) return status;
  kernel->registers = attributes.numRegs;
  kernel->local_bytes = (int)attributes.localSizeBytes;
  kernel->shared_bytes = (int)attributes.sharedSizeBytes;
  if (!ds_has_ring(kernel->kind)) return DISTSCAN_SUCCESS;
  return ds_cuda_check(cudaFuncSetAttribute(kernel->entry,
                                            cudaFuncAttributeMaxDynamicSharedMemorySize,
                                            device->block_shared_bytes - kernel->shared_bytes),
                       "give the scan its shared memory");
}

// ---- Compiled kernels stay loaded until the process ends ----

typedef struct compiled {
  const struct compiled *next;
  const char *op;  // its name; NULL for none
  uint64_t digest; // of the user's code in it
  int ordinal;
  ds_kernel kernel;
} compiled;

static const compiled *loaded;
static pthread_mutex_t loaded_lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t digest_of(ds_kind kind, const ds_operator *op) {
  return ds_user_code_in(kind, op) ? op->user->digest : 0;
}

// The caller holds the lock.
static bool find_loaded(const ds_device *device, const ds_operator *op, ds_kernel *kernel) {
  const compiled *at = loaded;
  while (at && (at->kernel.kind != kernel->kind || at->ordinal != device->ordinal ||
                at->digest != digest_of(kernel->kind, op) || (op && strcmp(at->op, op->name) != 0)))
    at = at->next;
  if (at) *kernel = at->kernel;
  return at;
}

static CUresult load_code(const ds_device *device, const char *blob, ds_kernel *kernel) {
  CUlibrary library = NULL;
  CUkernel entry = NULL;
  const CUdevice gpu = device->ordinal;
  CUresult result = ds_driver.LibraryLoadData(&library, blob + ds_code_offset(blob), NULL, NULL, 0,
                                              NULL, NULL, 0);
  if (!result) result = ds_driver.LibraryGetKernel(&entry, library, blob);
  if (!result) result = ds_driver.KernelGetFunction(&(CUfunction){NULL}, entry);
  const struct {
    CUfunction_attribute which;
    int *value;
  } facts[] = {{CU_FUNC_ATTRIBUTE_NUM_REGS, &kernel->registers},
               {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &kernel->local_bytes},
               {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &kernel->shared_bytes}};
  for (size_t i = 0; i < DS_LENGTH(facts) && !result; i++)
    result = ds_driver.KernelGetAttribute(facts[i].value, facts[i].which, entry, gpu);
  if (!result && ds_has_ring(kernel->kind))
    result =
        ds_driver.KernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     device->block_shared_bytes - kernel->shared_bytes, entry, gpu);
  kernel->entry = entry, kernel->is_compiled = true;
  return result;
}

// Likewise.
static distscan_status add_loaded(const ds_device *device, const ds_operator *op, const char *blob,
                                  ds_kernel *kernel) {
  const distscan_status status = ds_driver_check(load_code(device, blob, kernel), "load a kernel");
  if (status) return status;
  compiled *added = malloc(sizeof *added);
  if (!added) return DS_OUT_OF_MEMORY();
  *added = (compiled){loaded, op ? op->name : NULL, digest_of(kernel->kind, op), device->ordinal,
                      *kernel};
  loaded = added;
  return DISTSCAN_SUCCESS;
}

// Threads that miss together may each compile, but they load one copy. On an H100, four copies of a
// scan that run side by side take 1.8 times as long as one does on four streams.
static distscan_status load_compiled(const ds_device *device, const ds_operator *op,
                                     ds_kernel *kernel) {
  pthread_mutex_lock(&loaded_lock);
  const bool is_loaded = find_loaded(device, op, kernel);
  pthread_mutex_unlock(&loaded_lock);
  if (is_loaded) return DISTSCAN_SUCCESS;
  ds_blob blob = {0};
  distscan_status status =
      ds_compile_kernel(kernel->kind, op, device->target, &blob, &(ds_origin){0});
  pthread_mutex_lock(&loaded_lock);
  if (!status && !find_loaded(device, op, kernel))
    status = add_loaded(device, op, blob.bytes, kernel);
  pthread_mutex_unlock(&loaded_lock);
  free(blob.bytes);
  return status;
}

distscan_status ds_load_kernel(const ds_device *device, ds_kind kind, const ds_operator *op,
                               ds_kernel *kernel) {
  *kernel = (ds_kernel){.kind = kind,
                        .name = ds_kinds[kind].name,
                        .entry = ds_find_built_kernel(kind, op ? op->name : NULL)};
  return kernel->entry ? load_built(device, kernel) : load_compiled(device, op, kernel);
}

distscan_status ds_launch_kernel(const ds_kernel *kernel, uint64_t blocks, const void *argument,
                                 void *stream) {
  const dim3 grid = {(unsigned)blocks, 1, 1}, block = {(unsigned)kernel->threads, 1, 1};
  const unsigned shared = (unsigned)kernel->dynamic_bytes;
  void *arguments[] = {(void *)argument};
  if (!kernel->is_compiled)
    return ds_cuda_check(cudaLaunchKernel(kernel->entry, grid, block, arguments, shared, stream),
                         "launch a kernel");
  // The driver finds the kernel's code for the stream's context, which may be a green one.
  return ds_driver_check(ds_driver.LaunchKernel((CUfunction)kernel->entry, grid.x, 1, 1, block.x, 1,
                                                1, shared, stream, arguments, NULL),
                         "launch a kernel");
}
