// The CUDA back end: devices, memory, streams and events.
#include <stdio.h>

#include "base/error.h"
#include "kernels/backend.h"
#include "kernels/gpu/host/check.h"
#include "kernels/gpu/host/driver.h"
#include "kernels/gpu/host/fit.h"
#include "kernels/gpu/host/launch.h"
#include "kernels/gpu/host/spans.h"

// To the runtime, a thread that has never used a GPU is on GPU 0, and going back there would start
// a context on it. The driver can say that there is none.
static void *enter(int ordinal) {
  CUcontext entered_from = NULL;
  int current = -1;
  ds_driver.CtxGetCurrent(&entered_from);
  if (entered_from) cudaGetDevice(&current);
  if (current != ordinal) cudaSetDevice(ordinal);
  return entered_from;
}

static void leave(void *entered_from) { ds_driver.CtxSetCurrent(entered_from); }

static uint64_t free_memory(void) {
  size_t free_bytes = 0, all_bytes = 0;
  return cudaMemGetInfo(&free_bytes, &all_bytes) == cudaSuccess ? free_bytes : 0;
}

static distscan_status allocate(ds_memory kind, size_t bytes, void **pointer) {
  const bool pinned = kind == DS_PINNED_MEMORY;
  const cudaError_t error = pinned ? cudaMallocHost(pointer, bytes) : cudaMalloc(pointer, bytes);
  if (error == cudaSuccess) return DISTSCAN_SUCCESS;
  *pointer = NULL;
  char action[80];
  snprintf(action, sizeof action, "allocate %zu bytes of %s memory", bytes,
           pinned ? "pinned" : "GPU");
  return ds_cuda_check(error, action);
}

static void release(ds_memory kind, void *pointer) {
  if (pointer) (kind == DS_PINNED_MEMORY ? cudaFreeHost : cudaFree)(pointer);
}

static distscan_status can_reach(const ds_device *device, const void *pointer, bool *reachable) {
  struct cudaPointerAttributes attributes;
  const distscan_status status =
      ds_cuda_check(cudaPointerGetAttributes(&attributes, pointer), "tell where a buffer lies");
  if (status) return status;
  if (attributes.type == cudaMemoryTypeDevice && attributes.device != device->ordinal)
    return DS_FAIL(DISTSCAN_ERROR_ARGUMENT,
                   "a buffer is on GPU %d, but the context is bound to GPU %d; allocate it there, "
                   "or create the context with DISTSCAN_BIND_CURRENT",
                   attributes.device, device->ordinal);
  *reachable = attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
  return DISTSCAN_SUCCESS;
}

static distscan_status copy(void *to, const void *from, size_t bytes, void *stream) {
  return ds_cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy memory");
}

static distscan_status fill(void *to, int byte, size_t bytes, void *stream) {
  return ds_cuda_check(cudaMemsetAsync(to, byte, bytes, stream), "set memory");
}

static bool is_captured(void *stream) {
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  return stream && cudaStreamIsCapturing(stream, &capture) == cudaSuccess &&
         capture != cudaStreamCaptureStatusNone;
}

// In any mode but the relaxed one, to allocate or to wait would end the capture.
static distscan_status step_aside(ds_aside *aside) {
  enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
  cudaStream_t stream = NULL;
  const cudaError_t error = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  *aside = (ds_aside){stream, (int)mode};
  return ds_cuda_check(error, "create a stream");
}

static void step_back(ds_aside *aside) {
  enum cudaStreamCaptureMode mode = (enum cudaStreamCaptureMode)aside->capture_mode;
  if (aside->stream) cudaStreamDestroy(aside->stream);
  cudaThreadExchangeStreamCaptureMode(&mode);
}

static distscan_status finish(void *stream) {
  return ds_cuda_check(cudaStreamSynchronize(stream), "finish the stream's work");
}

static distscan_status record(ds_event *event, void *stream) {
  cudaEvent_t handle = event->handle;
  const cudaError_t error = handle ? cudaSuccess : cudaEventCreate(&handle);
  event->handle = handle;
  return ds_cuda_check(error ? error : cudaEventRecord(handle, stream), "record an event");
}

static distscan_status elapsed(const ds_event *from, const ds_event *to, double *seconds) {
  float milliseconds = 0;
  cudaError_t error = cudaEventSynchronize(to->handle);
  if (!error) error = cudaEventElapsedTime(&milliseconds, from->handle, to->handle);
  *seconds = 1e-3 * milliseconds;
  return ds_cuda_check(error, "time the stream's work");
}

static void forget(ds_event *event) {
  if (event->handle) cudaEventDestroy(event->handle);
}

static const ds_backend cuda_backend = {
    .enter = enter,
    .leave = leave,
    .free_memory = free_memory,
    .allocate = allocate,
    .release = release,
    .can_reach = can_reach,
    .copy = copy,
    .fill = fill,
    .pack = ds_cuda_pack,
    .search = ds_cuda_search,
    .reads_in_place = ds_cuda_reads_in_place,
    .prepare = ds_cuda_prepare,
    .scratch_for = ds_cuda_scratch_for,
    .route = ds_cuda_route,
    .reduce = ds_cuda_reduce,
    .scan = ds_cuda_scan,
    .fixup = ds_cuda_fixup,
    .meet = ds_cuda_meet,
    .fold = ds_cuda_fold,
    .load = ds_cuda_load,
    .store = ds_cuda_store,
    .is_captured = is_captured,
    .step_aside = step_aside,
    .step_back = step_back,
    .finish = finish,
    .record = record,
    .elapsed = elapsed,
    .forget = forget,
};

distscan_status ds_cuda_list(ds_gpu_list *visible) {
  int driver = 0, gpus = 0;
  visible->count = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "no NVIDIA driver is installed");
  if (ds_cuda_check(cudaGetDeviceCount(&gpus), "find a GPU")) return DISTSCAN_ERROR_UNAVAILABLE;
  if (gpus > DS_MAX_GPUS) gpus = DS_MAX_GPUS;
  for (int ordinal = 0; ordinal < gpus; ordinal++) {
    struct cudaDeviceProp gpu;
    if (ds_cuda_check(cudaGetDeviceProperties(&gpu, ordinal), "describe a GPU"))
      return DISTSCAN_ERROR_UNAVAILABLE;
    memcpy(&visible->uuids[ordinal], &gpu.uuid, sizeof(ds_uuid));
  }
  visible->count = gpus;
  return gpus > 0 ? DISTSCAN_SUCCESS : DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "no GPU is visible");
}

// The runtime does not report the granules; they are those of the toolkit's cuda_occupancy.h.
static ds_sm describe_sm(const struct cudaDeviceProp *gpu) {
  return (ds_sm){.lanes = gpu->warpSize,
                 .threads = gpu->maxThreadsPerMultiProcessor,
                 .blocks = gpu->maxBlocksPerMultiProcessor,
                 .registers = gpu->regsPerMultiprocessor,
                 .register_partitions = 4,
                 .register_granule = 256,
                 .shared_bytes = (int)gpu->sharedMemPerMultiprocessor,
                 .shared_granule = gpu->major >= 8 ? 128 : 256,
                 .shared_reserved = (int)gpu->reservedSharedMemPerBlock};
}

// The architecture that the kernels which were built ahead have for this GPU, as in 90.
static distscan_status find_code_target(const struct cudaDeviceProp *gpu, int *target) {
  struct cudaFuncAttributes attributes;
  if (ds_cuda_check(cudaFuncGetAttributes(&attributes, ds_find_built_kernel(DS_KIND_PACK, NULL)),
                    "load the kernels"))
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "%s (%s needs a build for CUDA architecture %d%d)",
                   distscan_last_error(), gpu->name, gpu->major, gpu->minor);
  *target = attributes.ptxVersion;
  return DISTSCAN_SUCCESS;
}

distscan_status ds_cuda_open(int ordinal, bool portable, ds_device *device) {
  struct cudaDeviceProp gpu;
  cudaError_t error = ordinal < 0 ? cudaGetDevice(&ordinal) : cudaSuccess;
  if (!error) error = cudaSetDevice(ordinal);
  if (!error) error = cudaGetDeviceProperties(&gpu, ordinal);
  if (error) {
    ds_cuda_check(error, "open the GPU");
    return DISTSCAN_ERROR_UNAVAILABLE;
  }
  int target = 0;
  distscan_status status = ds_open_driver();
  if (!status) status = find_code_target(&gpu, &target);
  if (status) return status;

  // A build that makes a new GPU run an older one's code does so for compiled kernels too.
  const int own = 10 * gpu.major + gpu.minor;
  const bool pipelined = !portable && target >= 90;
  *device = (ds_device){.backend = &cuda_backend,
                        .fast_path = pipelined,
                        .path = pipelined ? "pipelined" : "portable",
                        .ordinal = ordinal,
                        .target = {own, target < 90 && own >= 90 ? target : own},
                        .sm_count = gpu.multiProcessorCount,
                        .block_shared_bytes = (int)gpu.sharedMemPerBlockOptin,
                        .sm = describe_sm(&gpu)};
  snprintf(device->name, sizeof device->name, "%s", gpu.name);
  memcpy(&device->uuid, &gpu.uuid, sizeof device->uuid);
  return DISTSCAN_SUCCESS;
}
