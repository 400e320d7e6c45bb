#include "kernels/gpu/host/fit.h"

#include "base/error.h"
#include "kernels/gpu/host/check.h"
#include "kernels/gpu/host/grid.h"
#include "kernels/gpu/host/pieces.h"
#include "kernels/gpu/host/strips.h"
#include "kernels/textbook/three_phase.h"

static int or_else(int chosen, int otherwise) { return chosen ? chosen : otherwise; }
static int smaller(int left, int right) { return left < right ? left : right; }

static int stages_that_fit(const ds_device *device, const ds_kernel *kernel, const ds_ring *ring,
                           int blocks_per_sm) {
  const int share = device->sm.shared_bytes / blocks_per_sm - device->sm.shared_reserved;
  const int fixed = kernel->shared_bytes + ring->slices * ring->key_bytes;
  return (smaller(share, device->block_shared_bytes) - fixed) / ring->stage_bytes;
}

// With no stages yet.
static ds_ring ring_for(const ds_worker *worker, const ds_cuda_kernel *code) {
  const ds_method *method = &worker->method;
  const ds_ring_layout *layout = &code->layout;
  const int slices =
      (code->threads / worker->device->sm.lanes - layout->helper_warps) / layout->warps_per_slice;
  const int slice_bytes = layout->slice_bytes + (method->reads_coeffs ? layout->coeff_bytes : 0);
  const int key_bytes = layout->slice_items * (int)method->key_size;
  return (ds_ring){.slices = slices,
                   .stage_bytes = layout->header_bytes + slices * slice_bytes,
                   .key_bytes = key_bytes ? key_bytes + 2 * DS_KEY_MARGIN : 0};
}

// A block gives up warps until so many stages fit. One stage would overlap nothing; segments, whose
// coefficients and keys take room, gain more from further stages than from warps.
static int stages_before_warps(const ds_worker *worker) {
  if (!worker->method.segmented || worker->method.shape.threads) return 2;
  return worker->op->traits & DS_RECURS && !worker->method.key_size ? 5 : 4;
}

static distscan_status fit_ring(const ds_worker *worker, ds_kernel *kernel) {
  const ds_device *device = worker->device;
  const ds_shape wanted = worker->method.shape;
  ds_cuda_kernel *code = &kernel->code;
  const ds_ring_layout *layout = &code->layout;
  code->threads = or_else(wanted.threads, layout->shape.threads);
  ds_ring ring = ring_for(worker, code);
  while (code->threads > DS_MIN_RING_THREADS &&
         stages_that_fit(device, kernel, &ring, 1) < stages_before_warps(worker)) {
    code->threads -= DS_RING_THREAD_STEP;
    ring = ring_for(worker, code);
  }
  code->tile_items = ring.slices * layout->slice_items;

  // Rather fewer blocks than a ring of one stage.
  for (int blocks = wanted.stages ? 1 : layout->blocks_per_sm; blocks && ring.stages < 2; blocks--)
    ring.stages = smaller(stages_that_fit(device, kernel, &ring, blocks),
                          or_else(wanted.stages, layout->shape.stages));
  if (ring.stages < 2)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE,
                   "%s has too little shared memory for %s in blocks of %d threads", device->name,
                   code->name, code->threads);
  // A widening scan's loads are smaller; one more in flight gains it 1.4% on an H100.
  const int extra = layout->shape.loads > 0 && worker->op->in_size < worker->op->out_size;
  // With coefficients they are twice the size, and the ring has no stage to spare.
  const int loads = worker->method.reads_coeffs ? 1 : layout->shape.loads + extra;
  ring.loads = smaller(or_else(wanted.loads, loads), ring.stages - 1);
  kernel->ring = ring;
  kernel->dynamic_bytes = ring.stages * ring.stage_bytes + ring.slices * ring.key_bytes;
  // The limit belongs to the kernel, which another plan may launch with a larger ring.
  return ds_cuda_check(cudaFuncSetAttribute(code->entry,
                                            cudaFuncAttributeMaxDynamicSharedMemorySize,
                                            device->block_shared_bytes - kernel->shared_bytes),
                       "give the scan its shared memory");
}

static void fit_schedule(const ds_worker *worker, ds_kernel *kernel) {
  const ds_tiling tiling = ds_tiling_of(worker);
  kernel->code.tile_items = tiling.size;
  kernel->code.threads = tiling.size / ds_items_per_lane(tiling.tile);
  kernel->dynamic_bytes = ds_shared_slots(tiling) * (int)worker->op->carry->size;
}

// Asking about a kernel also loads it, which keeps that cost out of the first scan.
static distscan_status fit_kernel(const ds_worker *worker, ds_cuda_kernel code, ds_kernel *kernel) {
  if (!code.entry) return DISTSCAN_SUCCESS;
  struct cudaFuncAttributes attributes;
  distscan_status status =
      ds_cuda_check(cudaFuncGetAttributes(&attributes, code.entry), "load a kernel");
  if (status) return status;
  *kernel = (ds_kernel){.code = code,
                        .registers = attributes.numRegs,
                        .local_bytes = (int)attributes.localSizeBytes,
                        .shared_bytes = (int)attributes.sharedSizeBytes};
  if (code.layout.slice_bytes > 0)
    status = fit_ring(worker, kernel);
  else if (code.threads == DS_THREADS_OF_TILE)
    fit_schedule(worker, kernel);
  kernel->shared_bytes += kernel->dynamic_bytes;
  kernel->occupancy =
      ds_occupancy_of(&worker->device->sm, (ds_block_needs){kernel->code.threads, kernel->registers,
                                                            kernel->shared_bytes});
  return status;
}

static distscan_status fit_kernels(ds_worker *worker, ds_cuda_kernel codes[DS_KERNEL_COUNT],
                                   const ds_carry_kernels *carries) {
  codes[DS_KERNEL_FOLD] = carries->fold;
  codes[DS_KERNEL_LOAD] = carries->load, codes[DS_KERNEL_STORE] = carries->store;
  memset(worker->kernels, 0, sizeof worker->kernels);
  distscan_status status = DISTSCAN_SUCCESS;
  for (int id = 0; id < DS_KERNEL_COUNT && !status; id++)
    status = fit_kernel(worker, codes[id], &worker->kernels[id]);
  return status;
}

static distscan_status prepare_segmented(ds_worker *worker, const ds_cuda_kernels *table) {
  const ds_method *method = &worker->method;
  const bool pipelined = worker->device->fast_path && table->scan_segments.entry &&
                         !method->in_columns && !method->converts_coeffs;
  const ds_cuda_kernel segments =
      method->reads_coeffs ? table->scan_segments : table->scan_segments_constant;
  const ds_cuda_kernel columns =
      method->converts_coeffs ? table->scan_columns_converting : table->scan_columns;
  ds_cuda_kernel codes[DS_KERNEL_COUNT] = {[DS_KERNEL_SCAN] = pipelined ? segments : columns};
  const distscan_status status = fit_kernels(worker, codes, &table->carries);
  worker->kernels[DS_KERNEL_SCAN].in_strips = !pipelined;
  worker->kernels[DS_KERNEL_REDUCE] = worker->kernels[DS_KERNEL_SCAN];
  worker->published_bytes = table->segmented_total_bytes;
  return status;
}

static distscan_status prepare_exact(ds_worker *worker) {
  const ds_exact_kernels exact = ds_exact_kernels_for(worker->method.exact);
  ds_cuda_kernel codes[DS_KERNEL_COUNT] = {[DS_KERNEL_PIECE_TOTALS] = exact.total_pieces,
                                           [DS_KERNEL_LEVEL] = exact.scan_level,
                                           [DS_KERNEL_PIECES] = exact.scan_pieces};
  if (worker->device->fast_path && !worker->method.many_offsets)
    codes[DS_KERNEL_WINDOW] = exact.choose_window, codes[DS_KERNEL_SCAN] = exact.scan_window;
  worker->published_bytes = exact.total_bytes;
  return fit_kernels(worker, codes, &exact.carries);
}

distscan_status ds_cuda_prepare(ds_worker *worker) {
  const ds_method *method = &worker->method;
  if (method->exact) return prepare_exact(worker);
  const ds_cuda_kernels table = worker->op->cuda_kernels();
  if (method->segmented) return prepare_segmented(worker, &table);
  const ds_ring_kernels *fastest = worker->device->fast_path ? &table.pipelined : &table.portable;
  ds_cuda_kernel codes[DS_KERNEL_COUNT] = {
      [DS_KERNEL_REDUCE] = method->tags ? fastest->tagging_reduce : table.reduce,
      [DS_KERNEL_SCAN] = ds_is_scheduled(method) ? table.scan_chained : fastest->scan,
      [DS_KERNEL_FIXUP] = table.fixup,
      [DS_KERNEL_SEAMS] = table.seams,
  };
  if (worker->op->conversion.from) codes[DS_KERNEL_REDUCE] = table.converting_reduce;
  if (method->closed_form) codes[DS_KERNEL_SCAN] = table.closed_form;
  if (method->chain == DISTSCAN_CHAIN_THREE_PHASE)
    codes[DS_KERNEL_SCAN] = table.scan_tiles, codes[DS_KERNEL_ADD] = table.add;
  worker->tag_items = fastest->scan.layout.slice_items;
  worker->published_bytes = table.total_bytes;
  return fit_kernels(worker, codes, &table.carries);
}

static size_t look_back_bytes(const ds_worker *worker, uint64_t count) {
  const ds_method *method = &worker->method;
  const ds_kernel *scan = &worker->kernels[DS_KERNEL_SCAN];
  if (!scan->code.entry || scan->in_strips) return 0;
  uint64_t tiles = method->chain == DISTSCAN_CHAIN_THREE_PHASE || method->closed_form
                       ? 0
                       : ds_divide_up(count, scan->code.tile_items);
  if (method->segmented || method->exact) // their totals are interleaved in whole groups
    tiles += (uint64_t)DS_PIPELINED_WINDOW * DS_INTERLEAVED_LANES;
  else if (tiles < ds_resident_blocks(worker, DS_KERNEL_REDUCE, count))
    tiles = ds_resident_blocks(worker, DS_KERNEL_REDUCE, count);
  return DS_CUDA_SCRATCH_HEADER + worker->published_bytes * tiles;
}

ds_scratch_bytes ds_cuda_scratch_for(const ds_worker *worker, uint64_t scans, uint64_t count) {
  const ds_method *method = &worker->method;
  ds_scratch_bytes bytes = {.look_back = look_back_bytes(worker, count)};
  if (method->exact)
    bytes.scratch = ds_exact_scratch_bytes(worker, scans, count);
  else if (worker->kernels[DS_KERNEL_SCAN].in_strips)
    bytes.scratch = ds_most_piece_totals(worker, scans) * worker->published_bytes / 2;
  else if (method->chain == DISTSCAN_CHAIN_THREE_PHASE)
    bytes.scratch = worker->op->carry->size * ds_three_phase_totals(method, count);
  return bytes;
}

// A scan that is cut into pieces reads them once more, for their totals.
ds_route ds_cuda_route(const ds_worker *worker, const ds_params *params) {
  const ds_kernel *scan = &worker->kernels[DS_KERNEL_SCAN];
  const int passes = ds_passes_of(&worker->method);
  if (scan->code.entry)
    return (ds_route){scan->code.name,
                      passes + (scan->in_strips && ds_strips_for(worker, params).pieces > 1)};
  const uint64_t scans = params->batch.outer * params->batch.inner;
  return (ds_route){worker->kernels[DS_KERNEL_PIECES].code.name,
                    passes + (ds_count_pieces(worker, scans, params->count) > 1)};
}
