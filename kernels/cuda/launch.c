#include "kernels/cuda/launch.h"

#include "base/error.h"

distscan_status ds_cuda_check(cudaError_t error, const char *action) {
  if (error == cudaSuccess) return DISTSCAN_SUCCESS;
  cudaGetLastError(); // or the caller's own next check would find it
  return DS_FAIL(error == cudaErrorMemoryAllocation ? DISTSCAN_ERROR_MEMORY : DISTSCAN_ERROR_DEVICE,
                 "CUDA cannot %s: %s", action, cudaGetErrorString(error));
}

static uint64_t divide_up(uint64_t count, int divisor) {
  return (count + (uint64_t)divisor - 1) / (uint64_t)divisor;
}

static int stages_that_fit(const ds_device *device, const ds_cuda_kernel *code, int static_bytes,
                           int blocks_per_sm) {
  int bytes = device->sm.shared_bytes / blocks_per_sm - device->sm.shared_reserved;
  if (bytes > device->block_shared_bytes) bytes = device->block_shared_bytes;
  const int stages = (bytes - static_bytes) / (int)code->ring.stage_bytes;
  return stages < code->ring.most_stages ? stages : code->ring.most_stages;
}

static distscan_status fit_ring(const ds_device *device, ds_kernel *kernel) {
  // A ring of one stage overlaps nothing: rather have fewer blocks.
  for (int blocks = kernel->code.ring.blocks_per_sm; blocks > 0 && kernel->stages < 2; blocks--)
    kernel->stages = stages_that_fit(device, &kernel->code, kernel->shared_bytes, blocks);
  if (kernel->stages < 2)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "%s has too little shared memory for %s",
                   device->name, kernel->code.name);
  kernel->ring_bytes = kernel->stages * (int)kernel->code.ring.stage_bytes;
  kernel->shared_bytes += kernel->ring_bytes;
  return ds_cuda_check(cudaFuncSetAttribute(kernel->code.entry,
                                            cudaFuncAttributeMaxDynamicSharedMemorySize,
                                            kernel->ring_bytes),
                       "give the scan its shared memory");
}

// Asking about a kernel also loads it, which keeps that cost out of the first scan.
static distscan_status fit_kernel(const ds_device *device, ds_cuda_kernel code, ds_kernel *kernel) {
  if (!code.entry) return DISTSCAN_SUCCESS;
  struct cudaFuncAttributes attributes;
  distscan_status status =
      ds_cuda_check(cudaFuncGetAttributes(&attributes, code.entry), "load a kernel");
  if (status) return status;
  *kernel = (ds_kernel){.code = code,
                        .registers = attributes.numRegs,
                        .shared_bytes = (int)attributes.sharedSizeBytes};
  if (code.ring.stage_bytes > 0) status = fit_ring(device, kernel);
  kernel->occupancy =
      ds_occupancy_of(&device->sm, code.threads, kernel->registers, kernel->shared_bytes);
  return status;
}

// One block a tile, up to as many as can be resident together.
static uint64_t resident_blocks(const ds_worker *worker, const ds_kernel *kernel, uint64_t count) {
  const uint64_t tiles = divide_up(count, kernel->code.tile_items);
  const uint64_t room = (uint64_t)kernel->occupancy.blocks * (uint64_t)worker->device->sm_count;
  return tiles < room ? tiles : room;
}

distscan_status ds_cuda_prepare(ds_worker *worker, uint64_t count) {
  const ds_cuda_kernels table = worker->op->cuda_kernels();
  const ds_cuda_kernel codes[DS_KERNEL_COUNT] = {
      [DS_KERNEL_REDUCE] = table.reduce,
      [DS_KERNEL_SCAN] = worker->device->fast_path ? table.pipelined : table.portable,
      [DS_KERNEL_FIXUP] = table.fixup,
      [DS_KERNEL_SEAMS] = table.seams,
      [DS_KERNEL_FOLD] = table.fold,
      [DS_KERNEL_STORE] = table.store,
  };
  for (int id = 0; id < DS_KERNEL_COUNT; id++) {
    const distscan_status status = fit_kernel(worker->device, codes[id], &worker->kernels[id]);
    if (status) return status;
  }
  const uint64_t scan_totals = divide_up(count, codes[DS_KERNEL_SCAN].tile_items);
  const uint64_t reduce_totals = resident_blocks(worker, &worker->kernels[DS_KERNEL_REDUCE], count);
  worker->scratch_bytes =
      DS_CUDA_SCRATCH_HEADER +
      table.total_bytes * (scan_totals > reduce_totals ? scan_totals : reduce_totals);
  return DISTSCAN_SUCCESS;
}

static distscan_status launch(const ds_worker *worker, ds_kernel_id id, uint64_t blocks,
                              void **arguments) {
  const ds_kernel *kernel = &worker->kernels[id];
  // These two use the look-back, whose blocks wait for each other.
  const bool cooperative = id == DS_KERNEL_SCAN || id == DS_KERNEL_REDUCE;
  const dim3 grid = {(unsigned)blocks, 1, 1}, block = {(unsigned)kernel->code.threads, 1, 1};
  return ds_cuda_check((cooperative ? cudaLaunchCooperativeKernel
                                    : cudaLaunchKernel)(kernel->code.entry, grid, block, arguments,
                                                        (size_t)kernel->ring_bytes, worker->stream),
                       "launch a kernel");
}

static distscan_status launch_job(const ds_worker *worker, ds_kernel_id id, uint64_t blocks,
                                  const ds_job *job) {
  ds_cuda_launch argument = {*job, worker->scratch, worker->kernels[id].stages};
  return launch(worker, id, blocks, (void *[]){&argument});
}

distscan_status ds_cuda_reduce(const ds_worker *worker, const ds_job *job) {
  const uint64_t blocks = resident_blocks(worker, &worker->kernels[DS_KERNEL_REDUCE], job->count);
  return launch_job(worker, DS_KERNEL_REDUCE, blocks, job);
}

distscan_status ds_cuda_scan(const ds_worker *worker, const ds_job *job) {
  const uint64_t blocks = resident_blocks(worker, &worker->kernels[DS_KERNEL_SCAN], job->count);
  return launch_job(worker, DS_KERNEL_SCAN, blocks, job);
}

distscan_status ds_cuda_fixup(const ds_worker *worker, const ds_job *job) {
  // One tile more for the unaligned head; one seam more for the end.
  const uint64_t tiles =
      divide_up(job->count, worker->kernels[DS_KERNEL_FIXUP].code.tile_items) + 1;
  const distscan_status status = launch_job(worker, DS_KERNEL_FIXUP, tiles, job);
  if (status || job->check == DS_CHECK_NONE) return status;
  const int threads = worker->kernels[DS_KERNEL_SEAMS].code.threads;
  return launch_job(worker, DS_KERNEL_SEAMS, divide_up(tiles + 1, threads), job);
}

distscan_status ds_cuda_store(const ds_worker *worker, const ds_carry *carry, void *out) {
  return launch(worker, DS_KERNEL_STORE, 1, (void *[]){&carry, &out});
}

distscan_status ds_cuda_fold(const ds_worker *worker, const ds_carry *all, int rank,
                             ds_carry *offset, ds_carry *end) {
  return launch(worker, DS_KERNEL_FOLD, 1, (void *[]){&all, &rank, &offset, &end});
}
