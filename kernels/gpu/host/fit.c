#include "kernels/gpu/host/fit.h"

#include "base/error.h"
#include "kernels/gpu/host/boxes.h"
#include "kernels/gpu/host/choose.h"
#include "kernels/gpu/host/code.h"
#include "kernels/gpu/host/grid.h"
#include "kernels/gpu/host/pieces.h"
#include "kernels/gpu/host/ring.h"
#include "kernels/gpu/host/source.h"
#include "kernels/textbook/three_phase.h"

static void set_tile(ds_kernel *kernel, int threads, int items_each) {
  kernel->threads = threads, kernel->tile_items = threads * items_each;
}

static void fit_schedule(const ds_worker *worker, ds_kernel *kernel) {
  const ds_tiling tiling = ds_tiling_of(worker);
  const int each = ds_items_per_lane(tiling.tile);
  set_tile(kernel, tiling.size / each, each);
  kernel->dynamic_bytes = ds_shared_slots(tiling) * (int)worker->op->acc_size;
}

// For the kernels that have no ring.
static void fit_tile(const ds_worker *worker, ds_kernel *kernel) {
  const int out = (int)worker->op->out_size, in = (int)worker->op->in_size;
  const int reducers = DS_REDUCE_WARPS * worker->device->sm.lanes, packet = DS_PACKET_BYTES / out;
  switch (kernel->kind) {
  case DS_KIND_REDUCE: set_tile(kernel, reducers, DS_REDUCE_ROWS * DS_PACKET_BYTES / in); break;
  // Its own slices are shorter, but a block should have enough to do.
  case DS_KIND_REDUCE_CONVERTING: set_tile(kernel, reducers, DS_REDUCE_ROWS * packet); break;
  case DS_KIND_REDUCE_TAGGING: set_tile(kernel, reducers, DS_PLAIN_PACKETS * packet); break;
  case DS_KIND_FIXUP:
  case DS_KIND_CLOSED_FORM: set_tile(kernel, DS_FIXUP_THREADS, DS_FIXUP_ROWS(out) * packet); break;
  case DS_KIND_MEET: set_tile(kernel, worker->device->sm.lanes, 1); break;
  case DS_KIND_LAST_HEAD: set_tile(kernel, DS_SEARCH_THREADS, 1); break;
  case DS_KIND_SEAMS: set_tile(kernel, DS_FIXUP_THREADS, 1); break;
  case DS_KIND_CHAINED:
  case DS_KIND_TILES:
  case DS_KIND_ADD: fit_schedule(worker, kernel); break;
  case DS_KIND_OPEN:
  case DS_KIND_CLOSE:
  case DS_KIND_TOTAL_PIECES:
  case DS_KIND_SCAN_LEVEL:
  case DS_KIND_SCAN_PIECES: set_tile(kernel, DS_EXACT_THREADS, 1); break;
  default: set_tile(kernel, DS_CARRY_THREADS, 1);
  }
}

static distscan_status fit_kernel(const ds_worker *worker, ds_kind kind, ds_kernel *kernel) {
  const ds_operator *op = ds_kind_serves(kind, NULL) ? NULL : worker->op;
  distscan_status status = ds_load_kernel(worker->device, kind, op, kernel);
  if (status) return status;
  if (ds_is_in_boxes(kind) && !ds_has_slots(kind))
    ds_fit_boxes(worker, kernel);
  else if (ds_has_ring(kind))
    status = ds_fit_ring(worker, kernel);
  else
    fit_tile(worker, kernel);
  if (status) return status;
  kernel->shared_bytes += kernel->dynamic_bytes;
  kernel->occupancy =
      ds_occupancy_of(&worker->device->sm,
                      (ds_block_needs){kernel->threads, kernel->registers, kernel->shared_bytes});
  return DISTSCAN_SUCCESS;
}

static bool is_in_source(const ds_user_code *user, const distscan_function *function) {
  return !function->size || (user->source && function->name);
}

distscan_status ds_cuda_prepare(ds_worker *worker) {
  const ds_user_code *user = worker->op->user;
  if (user && !(is_in_source(user, &user->join) && is_in_source(user, &user->load) &&
                is_in_source(user, &user->store)))
    return DS_BAD_ARGUMENT(
        "a GPU needs the source of your functions, and their names in it; or use "
        "the CPU back end");
  ds_kind kinds[DS_KERNEL_COUNT];
  ds_choose_kernels(worker, kinds);
  memset(worker->kernels, 0, sizeof worker->kernels);
  worker->tag_items = ds_slice_items(worker);
  distscan_status status = DISTSCAN_SUCCESS;
  for (int id = 0; id < DS_KERNEL_COUNT && !status; id++)
    if (kinds[id]) status = fit_kernel(worker, kinds[id], &worker->kernels[id]);
  return status;
}

static uint64_t totals_in_boxes(const ds_worker *worker, const ds_params *params) {
  const ds_boxes boxes = ds_cut_into_boxes(worker, params, &(ds_ring){0});
  return (uint64_t)(boxes.counts[DS_ROW] - 1) * boxes.abreast * (uint64_t)boxes.lines;
}

static uint64_t published_totals(const ds_worker *worker, const ds_params *params) {
  const ds_kernel *scan = &worker->kernels[DS_KERNEL_SCAN];
  const ds_kernel *reduce = &worker->kernels[DS_KERNEL_REDUCE];
  const uint64_t count = params->count;
  if (ds_is_in_boxes(scan->kind)) return count ? totals_in_boxes(worker, params) : 0;
  const bool looks_back = ds_has_ring(scan->kind) || scan->kind == DS_KIND_CHAINED;
  uint64_t totals = looks_back ? ds_tiles_in(scan, count) : 0;
  if (reduce->kind && totals < ds_reduce_blocks(reduce, count))
    totals = ds_reduce_blocks(reduce, count);
  return totals + (uint64_t)DS_MAX_POLLED * DS_INTERLEAVED_LANES; // interleaved in whole groups
}

// A published total takes twice its size.
ds_scratch_bytes ds_cuda_scratch_for(const ds_worker *worker, const ds_params *params) {
  const ds_method *method = &worker->method;
  ds_scratch_bytes bytes = {.look_back =
                                DS_LOOK_BACK_HEADER + 2 * (size_t)ds_tile_carry_bytes(worker) *
                                                          published_totals(worker, params)};
  if (method->exact)
    bytes.scratch = ds_exact_scratch_bytes(worker, params);
  else if (method->chain == DISTSCAN_CHAIN_THREE_PHASE)
    bytes.scratch = worker->op->acc_size * ds_three_phase_totals(method, params->count);
  return bytes;
}

ds_route ds_cuda_route(const ds_worker *worker, const ds_params *params) {
  const bool has_trial = worker->method.exact && params->in == params->out;
  return (ds_route){worker->kernels[DS_KERNEL_SCAN].name,
                    ds_passes_of(&worker->method) + has_trial};
}
