#include "tests/support/mock/cuda.h"

#include <cuda.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/mock/mock.h"

enum { GPUS = 2, KIB = 1024, MAX_CLEARED = 1 << 20 };

// From the technical specifications in CUDA's programming guide.
typedef struct model {
  int architecture, sms, threads, blocks, shared_kib;
  const char *name;
} model;

static const model *model_in_use(void) {
  static const model models[] = {{75, 40, 1024, 16, 64, "Tesla T4"},
                                 {80, 108, 2048, 32, 164, "NVIDIA A100"},
                                 {86, 84, 1536, 16, 100, "NVIDIA A40"},
                                 {89, 58, 1536, 24, 100, "NVIDIA L4"},
                                 {90, 132, 2048, 32, 228, "NVIDIA H100 80GB HBM3"},
                                 {100, 148, 2048, 32, 228, "NVIDIA B200"},
                                 {120, 170, 1536, 24, 100, "NVIDIA GeForce RTX 5090"}};
  const char *chosen = getenv("DISTSCAN_MOCK_GPU");
  for (size_t i = 0; i < sizeof models / sizeof *models; i++)
    if (models[i].architecture == (chosen ? strtol(chosen, NULL, 10) : 90)) return &models[i];
  abort();
}

int mock_architecture(void) { return model_in_use()->architecture; }
static int reserved_bytes(void) { return model_in_use()->architecture >= 80 ? KIB : 0; }
int mock_block_shared_bytes(void) { return model_in_use()->shared_kib * KIB - reserved_bytes(); }

// ---- Contexts. A context is the address of its GPU's flag. ----

static bool started[GPUS];
static _Thread_local bool *current;

bool mock_has_context_on(int gpu) { return started[gpu]; }

MOCK(cudaError_t, cudaGetDevice, int *gpu) {
  *gpu = current ? (int)(current - started) : 0;
  return cudaSuccess;
}

MOCK(cudaError_t, cudaSetDevice, int gpu) {
  current = &started[gpu];
  *current = true;
  return cudaSuccess;
}

cudaError_t mock_use_current(void) { return current ? cudaSuccess : mock_cudaSetDevice(0); }

static CUresult get_context(CUcontext *context) {
  *context = (CUcontext)current;
  return CUDA_SUCCESS;
}

static CUresult set_context(CUcontext context) {
  current = (bool *)context;
  return CUDA_SUCCESS;
}

// ---- The libraries that are loaded by name ----

void *real_dlopen(const char *name, int flags) __asm__("__real_dlopen");
void *real_dlsym(void *library, const char *name) __asm__("__real_dlsym");
static char driver;
static bool asked_for_nccl;

bool mock_was_asked_for_nccl(void) { return asked_for_nccl; }

// The real runtime, which still registers the kernels, must not find this driver.
MOCK(void *, dlopen, const char *name, int flags) {
  const bool is_nccl = name && strstr(name, "libnccl");
  asked_for_nccl |= is_nccl;
  const char *nccl = getenv("DISTSCAN_MOCK_NCCL");
  if (is_nccl) return real_dlopen(nccl ? nccl : "the mock has no NCCL", flags);
  return current && name && strstr(name, "libcuda.so") ? &driver : real_dlopen(name, flags);
}

MOCK(void *, dlsym, void *library, const char *name) {
  if (library != &driver) return real_dlsym(library, name);
  mock_function *function = mock_kernel_function(name);
  if (strcmp(name, "cuCtxGetCurrent") == 0) function = (mock_function *)get_context;
  if (strcmp(name, "cuCtxSetCurrent") == 0) function = (mock_function *)set_context;
  void *symbol = NULL;
  memcpy(&symbol, &function, sizeof symbol);
  return symbol;
}

// ---- Devices ----

MOCK(cudaError_t, cudaDriverGetVersion, int *version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

MOCK(cudaError_t, cudaGetDeviceCount, int *count) {
  *count = GPUS;
  return cudaSuccess;
}

MOCK(cudaError_t, cudaGetDeviceProperties, struct cudaDeviceProp *gpu, int ordinal) {
  const model *m = model_in_use();
  *gpu = (struct cudaDeviceProp){.uuid.bytes = {(char)(1 + ordinal)},
                                 .major = m->architecture / 10,
                                 .minor = m->architecture % 10,
                                 .warpSize = 32,
                                 .multiProcessorCount = getenv("DISTSCAN_EMULATOR") ? 4 : m->sms,
                                 .maxThreadsPerMultiProcessor = m->threads,
                                 .maxBlocksPerMultiProcessor = m->blocks,
                                 .regsPerMultiprocessor = 64 * KIB,
                                 .sharedMemPerMultiprocessor = (size_t)m->shared_kib * KIB,
                                 .sharedMemPerBlockOptin = (size_t)mock_block_shared_bytes(),
                                 .reservedSharedMemPerBlock = (size_t)reserved_bytes()};
  snprintf(gpu->name, sizeof gpu->name, "%s", m->name);
  return cudaSuccess;
}

DOES_NOTHING(cudaGetLastError, void)
MOCK(const char *, cudaGetErrorString, UNUSED cudaError_t error) { return "the mock refuses"; }

// ---- Memory, streams and events ----

static size_t free_bytes(void) {
  const char *chosen = getenv("DISTSCAN_MOCK_MEMORY");
  return chosen ? strtoull(chosen, NULL, 10) : (size_t)80 << 30;
}

MOCK(cudaError_t, cudaMemGetInfo, size_t *unused, size_t *all) {
  *unused = *all = free_bytes();
  return mock_use_current();
}

MOCK(cudaError_t, cudaMallocHost, void **pointer, size_t bytes) {
  if (posix_memalign(pointer, bytes < MAX_CLEARED ? 256 : (size_t)getpagesize(), bytes) != 0)
    return cudaErrorMemoryAllocation;
  memset(*pointer, 0, bytes < MAX_CLEARED ? bytes : MAX_CLEARED); // with idle kernels, it is read
  return mock_use_current();
}

static struct {
  char *start;
  size_t bytes;
  FILE *shared; // what it maps, once other processes can
} allocations[256];
enum { MAX_ALLOCATIONS = sizeof allocations / sizeof *allocations };

MOCK(cudaError_t, cudaMalloc, void **pointer, size_t bytes) {
  size_t slot = 0;
  while (slot < MAX_ALLOCATIONS && allocations[slot].start) slot++;
  if (slot == MAX_ALLOCATIONS || bytes > free_bytes() || mock_cudaMallocHost(pointer, bytes))
    return cudaErrorMemoryAllocation;
  allocations[slot].start = *pointer, allocations[slot].bytes = bytes;
  return cudaSuccess;
}

MOCK(cudaError_t, cudaFreeHost, void *pointer) {
  free(pointer);
  return mock_use_current();
}

static size_t allocation_at(const void *pointer) {
  size_t i = 0;
  while (i < MAX_ALLOCATIONS && allocations[i].start != pointer) i++;
  return i;
}

static void *map_at(void *address, size_t bytes, int flags, int file) {
  void *mapped = mmap(address, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
  if (mapped == MAP_FAILED) abort();
  return mapped;
}

MOCK(cudaError_t, cudaFree, void *pointer) {
  const size_t i = allocation_at(pointer);
  if (i < MAX_ALLOCATIONS && allocations[i].shared) {
    map_at(pointer, allocations[i].bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
    fclose(allocations[i].shared);
  }
  if (i < MAX_ALLOCATIONS) memset(&allocations[i], 0, sizeof *allocations);
  return mock_cudaFreeHost(pointer);
}

// A handle is the path of a file that now lies under the allocation, which must be whole pages.
MOCK(cudaError_t, cudaIpcGetMemHandle, cudaIpcMemHandle_t *handle, void *pointer) {
  const size_t i = allocation_at(pointer), bytes = allocations[i].bytes;
  FILE *file = allocations[i].shared = tmpfile();
  if (!file || fwrite(pointer, 1, bytes, file) != bytes || fflush(file) != 0) abort();
  map_at(pointer, bytes, MAP_SHARED | MAP_FIXED, fileno(file));
  snprintf(handle->reserved, sizeof handle->reserved, "/proc/%d/fd/%d", getpid(), fileno(file));
  return cudaSuccess;
}

static size_t imported_bytes;

MOCK(cudaError_t, cudaIpcOpenMemHandle, void **pointer, cudaIpcMemHandle_t handle,
     UNUSED unsigned flags) {
  if (getenv("DISTSCAN_MOCK_NO_PEERS")) return cudaErrorPeerAccessUnsupported;
  const int file = open(handle.reserved, O_RDWR);
  if (file < 0) abort();
  imported_bytes = (size_t)lseek(file, 0, SEEK_END);
  *pointer = map_at(NULL, imported_bytes, MAP_SHARED, file);
  close(file);
  return cudaSuccess;
}

MOCK(cudaError_t, cudaIpcCloseMemHandle, void *pointer) {
  return munmap(pointer, imported_bytes) ? cudaErrorInvalidValue : cudaSuccess;
}

MOCK(cudaError_t, cudaPointerGetAttributes, struct cudaPointerAttributes *about,
     const void *pointer) {
  *about = (struct cudaPointerAttributes){.type = cudaMemoryTypeUnregistered};
  for (size_t i = 0; i < MAX_ALLOCATIONS; i++)
    if ((uintptr_t)pointer - (uintptr_t)allocations[i].start < allocations[i].bytes)
      about->type = cudaMemoryTypeDevice;
  return mock_cudaGetDevice(&about->device);
}

MOCK(cudaError_t, cudaMemcpyAsync, void *to, const void *from, size_t bytes, UNUSED int kind,
     UNUSED void *stream) {
  memcpy(to, from, bytes);
  return mock_use_current();
}

MOCK(cudaError_t, cudaMemsetAsync, void *to, int byte, size_t bytes, UNUSED void *stream) {
  memset(to, byte, bytes);
  return mock_use_current();
}

MOCK(cudaError_t, cudaEventElapsedTime, float *milliseconds, UNUSED void *from, UNUSED void *to) {
  *milliseconds = 1;
  return cudaSuccess;
}

DOES_NOTHING(cudaStreamSynchronize, UNUSED void *stream)
DOES_NOTHING(cudaEventDestroy, UNUSED void *event)
DOES_NOTHING(cudaStreamQuery, UNUSED void *stream)
DOES_NOTHING(cudaStreamIsCapturing, UNUSED void *stream, UNUSED void *capture)
DOES_NOTHING(cudaStreamCreateWithFlags, UNUSED void *stream, UNUSED unsigned flags)
DOES_NOTHING(cudaEventCreateWithFlags, UNUSED void *event, UNUSED unsigned flags)
DOES_NOTHING(cudaEventCreate, UNUSED void *event)
DOES_NOTHING(cudaEventRecord, UNUSED void *event, UNUSED void *stream)
DOES_NOTHING(cudaEventSynchronize, UNUSED void *event)
