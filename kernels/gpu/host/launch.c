#include "kernels/gpu/host/launch.h"

#include "kernels/gpu/host/code.h"
#include "kernels/gpu/host/grid.h"
#include "kernels/gpu/host/pieces.h"
#include "kernels/gpu/host/strips.h"
#include "kernels/textbook/three_phase.h"

static distscan_status launch(const ds_worker *worker, ds_kernel_id id, uint64_t blocks,
                              const void *argument) {
  return ds_launch_kernel(&worker->kernels[id], blocks, argument, worker->stream);
}

static uint64_t tiles_in(const ds_worker *worker, ds_kernel_id id, uint64_t count) {
  return ds_tiles_in(&worker->kernels[id], count);
}

// For a kernel whose blocks take tiles by ticket.
static distscan_status launch_chained(const ds_worker *worker, ds_kernel_id id,
                                      const ds_params *params) {
  const ds_cuda_launch argument = {.params = *params,
                                   .scratch = worker->look_back,
                                   .tiles = (uint32_t)tiles_in(worker, id, params->count),
                                   .ring = worker->kernels[id].ring,
                                   .tile = worker->method.tile,
                                   .level.count = params->count};
  return launch(worker, id, ds_resident_blocks(worker, id, params->count), &argument);
}

static distscan_status launch_plain(const ds_worker *worker, ds_kernel_id id, uint64_t blocks,
                                    const ds_params *params) {
  return launch(worker, id, blocks,
                &(ds_cuda_launch){.params = *params, .scratch = worker->look_back});
}

static distscan_status launch_level(const ds_worker *worker, ds_kernel_id id,
                                    const ds_params *params, const ds_level *level) {
  const ds_cuda_launch argument = {.params = *params, .tile = worker->method.tile, .level = *level};
  return launch(worker, id, tiles_in(worker, id, level->count), &argument);
}

static distscan_status scan_tiles(const ds_worker *worker, const ds_params *params,
                                  const ds_level *level) {
  return launch_level(worker, DS_KERNEL_SCAN, params, level);
}

static distscan_status add(const ds_worker *worker, const ds_params *params,
                           const ds_level *level) {
  return launch_level(worker, DS_KERNEL_ADD, params, level);
}

// For the kernels whose tiles start on lines of the output: one more takes the unaligned start.
static uint64_t aligned_tiles(const ds_worker *worker, ds_kernel_id id, const ds_params *params) {
  return tiles_in(worker, id, params->count) + 1;
}

static distscan_status launch_columns(const ds_worker *worker, ds_kernel_id id,
                                      const ds_params *params) {
  const ds_strips strips = ds_strips_for(worker, params);
  const uint64_t blocks = strips.items < INT32_MAX ? strips.items : INT32_MAX;
  ds_cuda_launch argument = {
      .params = *params, .scratch = worker->scratch, .strips = strips, .only_totals = true};
  const distscan_status status =
      strips.pieces > 1 ? launch(worker, id, blocks, &argument) : DISTSCAN_SUCCESS;
  argument.only_totals = false;
  return status ? status : launch(worker, id, blocks, &argument);
}

// For `count` threads in each scan of the batch.
static distscan_status launch_in_scans(const ds_worker *worker, ds_kernel_id id, uint64_t count,
                                       ds_exact_launch *argument) {
  const ds_batch *batch = &argument->params.batch;
  return launch(worker, id, ds_resident_blocks(worker, id, count * batch->outer * batch->inner),
                argument);
}

// The host cannot know how far the window gets, so each later kernel finds that out for itself.
static distscan_status launch_exact(const ds_worker *worker, const ds_params *params) {
  ds_exact_launch argument = ds_lay_out_exact(worker, params);
  distscan_status status = DISTSCAN_SUCCESS;
  if (argument.params.exact.window) {
    ds_params in_window = argument.params;
    in_window.seed = &argument.params.exact.window->seed, in_window.end = NULL;
    status = launch_in_scans(worker, DS_KERNEL_WINDOW, 1, &argument);
    if (!status) status = launch_chained(worker, DS_KERNEL_SCAN, &in_window);
  }
  if (!status && argument.pieces > 1)
    status = launch_in_scans(worker, DS_KERNEL_PIECE_TOTALS, argument.pieces, &argument);
  for (; !status && argument.level < argument.level_count; argument.level++)
    status = launch_in_scans(worker, DS_KERNEL_LEVEL,
                             ds_divide_up(argument.entries[argument.level], DS_FAN), &argument);
  return status ? status : launch_in_scans(worker, DS_KERNEL_PIECES, argument.pieces, &argument);
}

distscan_status ds_cuda_reduce(const ds_worker *worker, const ds_params *params) {
  if (worker->method.exact) return launch_exact(worker, params);
  const ds_kernel *reduce = &worker->kernels[DS_KERNEL_REDUCE];
  if (ds_is_in_strips(reduce)) return launch_columns(worker, DS_KERNEL_REDUCE, params);
  if (reduce->ring.stages) return launch_chained(worker, DS_KERNEL_REDUCE, params);
  return launch_plain(worker, DS_KERNEL_REDUCE, ds_reduce_blocks(reduce, params->count), params);
}

distscan_status ds_cuda_scan(const ds_worker *worker, const ds_params *params) {
  if (worker->method.exact) return launch_exact(worker, params);
  if (ds_is_in_strips(&worker->kernels[DS_KERNEL_SCAN]))
    return launch_columns(worker, DS_KERNEL_SCAN, params);
  if (worker->method.closed_form)
    return launch_plain(worker, DS_KERNEL_SCAN, aligned_tiles(worker, DS_KERNEL_SCAN, params),
                        params);
  if (worker->method.chain == DISTSCAN_CHAIN_THREE_PHASE)
    return ds_run_three_phase(worker, params, (ds_phases){scan_tiles, add}, worker->scratch,
                              worker->op->carry->size);
  return launch_chained(worker, DS_KERNEL_SCAN, params);
}

distscan_status ds_cuda_fixup(const ds_worker *worker, const ds_params *params) {
  const uint64_t tiles = aligned_tiles(worker, DS_KERNEL_FIXUP, params);
  const distscan_status status = launch_plain(worker, DS_KERNEL_FIXUP, tiles, params);
  if (status || params->check == DS_CHECK_NONE || !worker->kernels[DS_KERNEL_SEAMS].kind)
    return status;
  const uint64_t seams = tiles + 1; // the last is the end
  return launch_plain(worker, DS_KERNEL_SEAMS, tiles_in(worker, DS_KERNEL_SEAMS, seams), params);
}

distscan_status ds_cuda_fold(const ds_worker *worker, const ds_fold *fold) {
  return launch(worker, DS_KERNEL_FOLD, tiles_in(worker, DS_KERNEL_FOLD, fold->scans), fold);
}

distscan_status ds_cuda_load(const ds_worker *worker, void *carries, const void *values,
                             uint64_t count) {
  return launch(worker, DS_KERNEL_LOAD, tiles_in(worker, DS_KERNEL_LOAD, count),
                &(ds_carry_values){carries, (void *)values, count, worker->carry->out_dtype});
}

distscan_status ds_cuda_store(const ds_worker *worker, const void *carries, void *values,
                              uint64_t count) {
  return launch(worker, DS_KERNEL_STORE, tiles_in(worker, DS_KERNEL_STORE, count),
                &(ds_carry_values){(void *)carries, values, count, worker->carry->out_dtype});
}

// Its kernel is always built ahead.
distscan_status ds_cuda_pack(const ds_packing *packing, void *stream) {
  const ds_kernel pack = {.entry = ds_find_built_kernel(DS_KIND_PACK, NULL),
                          .threads = DS_PACK_THREADS,
                          .tile_items = DS_PACK_THREADS * DS_PACK_ROWS};
  return ds_launch_kernel(&pack, ds_tiles_in(&pack, packing->count), packing, stream);
}
