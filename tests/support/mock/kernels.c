// The mock's kernels: their attributes, and their launches.
#include <cuda.h>
#include <stdlib.h>

#include "base/text.h"
#include "kernels/gpu/host/code.h"
#include "kernels/gpu/host/source.h"
#include "tests/support/emulator/build.h"
#include "tests/support/mock/cuda.h"
#include "tests/support/mock/mock.h"

// No kernel with a ring has more static shared memory.
enum { REGISTERS = 64, STATIC_SHARED_BYTES = 128, MAX_KERNELS = 2048 };

typedef struct kernel {
  ds_kind kind;
  char *source;
  emulated_kernel *code; // from its first launch
} kernel;

const void *real_find_built(ds_kind kind, const char *op) __asm__("__real_ds_find_built_kernel");

distscan_status real_load_kernel(const ds_device *device, ds_kind kind, const ds_operator *op,
                                 ds_kernel *loaded) __asm__("__real_ds_load_kernel");

// A kernel is looked up by its operator's name, which does not tell a user's functions apart.
static _Thread_local const ds_operator *being_loaded;

MOCK(distscan_status, ds_load_kernel, const ds_device *device, ds_kind kind, const ds_operator *op,
     ds_kernel *loaded) {
  being_loaded = op;
  return real_load_kernel(device, kind, op, loaded);
}

// Every kernel passes for one that was built ahead.
MOCK(const void *, ds_find_built_kernel, ds_kind kind, const char *op) {
  if (ds_variable("DISTSCAN_MOCK_COMPILE")) return real_find_built(kind, op);
  static kernel kernels[MAX_KERNELS];
  kernel *k = kernels;
  char *source = ds_kernel_source(kind, op ? being_loaded : NULL);
  while (source && k->kind && (k->kind != kind || strcmp(k->source, source) != 0)) k++;
  if (!source || k == kernels + MAX_KERNELS - 1) abort();
  free(k->source);
  k->kind = kind, k->source = source;
  return k;
}

static int built_architecture(void) { return mock_architecture() < 90 ? mock_architecture() : 90; }

MOCK(cudaError_t, cudaFuncGetAttributes, struct cudaFuncAttributes *about,
     UNUSED const void *entry) {
  *about = (struct cudaFuncAttributes){.numRegs = REGISTERS,
                                       .sharedSizeBytes = STATIC_SHARED_BYTES,
                                       .ptxVersion = built_architecture()};
  return mock_use_current();
}

DOES_NOTHING(cudaFuncSetAttribute, UNUSED const void *entry, UNUSED int which, UNUSED int value)

static int launches_until_failure; // 0: none fails

void mock_fail_launch(int nth) { launches_until_failure = nth; }

static emulated_kernel *code_of(kernel *k) {
  if (!k->code)
    k->code = emulator_build(k->source, ds_kinds[k->kind].expression, built_architecture());
  return k->code;
}

MOCK(cudaError_t, cudaLaunchKernel, const void *entry, dim3 grid, dim3 block, void **arguments,
     size_t shared, UNUSED void *stream) {
  if (launches_until_failure > 0 && --launches_until_failure == 0) return cudaErrorLaunchFailure;
  if (ds_variable("DISTSCAN_EMULATOR"))
    emulator_launch(code_of((kernel *)entry), grid.x, block.x, shared, arguments[0]);
  return cudaSuccess;
}

// ---- The driver, for kernels that NVRTC has compiled. They load, but do nothing. ----

static CUresult load_library(CUlibrary *library, const char *code) {
  *library = NULL;
  const bool is_code = strncmp(code, "\177ELF", 4) == 0 || strstr(code, ".entry");
  return is_code ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

static CUresult get_kernel(CUkernel *found, UNUSED CUlibrary library, const char *symbol) {
  static char any;
  *found = (CUkernel)&any;
  return strncmp(symbol, "_ZN2ds", 6) == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult get_attribute(int *value, CUfunction_attribute which) {
  *value = which == CU_FUNC_ATTRIBUTE_NUM_REGS ? REGISTERS : 0;
  if (which == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) *value = STATIC_SHARED_BYTES;
  return CUDA_SUCCESS;
}

static CUresult succeed(void) { return CUDA_SUCCESS; }

mock_function *mock_kernel_function(const char *name) {
  if (strcmp(name, "cuLibraryLoadData") == 0) return (mock_function *)load_library;
  if (strcmp(name, "cuLibraryGetKernel") == 0) return (mock_function *)get_kernel;
  if (strcmp(name, "cuKernelGetAttribute") == 0) return (mock_function *)get_attribute;
  return (mock_function *)succeed;
}
