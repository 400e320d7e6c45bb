#include "kernels/gpu/host/launch.h"

#include "kernels/gpu/host/boxes.h"
#include "kernels/gpu/host/code.h"
#include "kernels/gpu/host/generic.h"
#include "kernels/gpu/host/grid.h"
#include "kernels/gpu/host/pieces.h"
#include "kernels/gpu/host/source.h"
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

static distscan_status launch_in_boxes(const ds_worker *worker, const ds_params *params) {
  const ds_cuda_launch argument = ds_cut_into_boxes(worker, params);
  return launch(worker, DS_KERNEL_SCAN, ds_resident_blocks(worker, DS_KERNEL_SCAN, argument.tiles),
                &argument);
}

static distscan_status launch_generic(const ds_worker *worker, const ds_params *params) {
  const ds_kernel *kernel = &worker->kernels[DS_KERNEL_SCAN];
  ds_generic_launch argument = {.launch = {.params = *params,
                                           .scratch = worker->look_back,
                                           .tiles = (uint32_t)ds_tiles_in(kernel, params->count),
                                           .ring = kernel->ring}};
  if (ds_is_in_boxes(kernel->kind)) {
    const ds_boxes boxes = argument.launch.boxes = ds_generic_boxes(worker, params);
    argument.launch.tiles = boxes.abreast * boxes.counts[DS_ROW];
  }
  if (params->generic.parameters)
    memcpy(argument.parameters, params->generic.parameters, worker->op->user->parameter_size);
  const uint64_t items = (uint64_t)argument.launch.tiles * (uint64_t)kernel->tile_items;
  return launch(worker, DS_KERNEL_SCAN, ds_resident_blocks(worker, DS_KERNEL_SCAN, items),
                &argument);
}

// For a scan of one launch, or the reduce that is the same kernel.
static distscan_status launch_scan(const ds_worker *worker, const ds_params *params) {
  if (ds_runs_generically(worker->op)) return launch_generic(worker, params);
  return ds_is_in_boxes(worker->kernels[DS_KERNEL_SCAN].kind)
             ? launch_in_boxes(worker, params)
             : launch_chained(worker, DS_KERNEL_SCAN, params);
}

// For `count` threads in each scan of the batch.
static distscan_status launch_in_scans(const ds_worker *worker, ds_kernel_id id, uint64_t count,
                                       ds_exact_launch *argument) {
  const ds_batch *batch = &argument->params.batch;
  return launch(worker, id, ds_resident_blocks(worker, id, count * batch->outer * batch->inner),
                argument);
}

static distscan_status launch_certified(const ds_worker *worker, ds_exact_launch *argument) {
  ds_params params = argument->params;
  void *const out = params.out;
  const bool has_trial = out == params.in;
  params.seed = argument->seeds, params.end = params.end ? argument->ends : NULL;
  params.exclusive |= params.batch.extra_row;
  if (has_trial) params.out = NULL;
  distscan_status status = launch_in_scans(worker, DS_KERNEL_OPEN, 1, argument);
  if (!status) status = launch_scan(worker, &params);
  if (!status && params.end) status = launch_in_scans(worker, DS_KERNEL_CLOSE, 1, argument);
  params.out = out, params.exact.follows_trial = true;
  return !status && has_trial ? launch_scan(worker, &params) : status;
}

// The host cannot know whether there is a doubt, so each later kernel finds that out for itself.
static distscan_status launch_exact(const ds_worker *worker, const ds_params *params) {
  ds_exact_launch argument = ds_lay_out_exact(worker, params);
  distscan_status status =
      argument.params.exact.doubt ? launch_certified(worker, &argument) : DISTSCAN_SUCCESS;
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
  if (ds_has_ring(reduce->kind)) return launch_scan(worker, params);
  return launch_plain(worker, DS_KERNEL_REDUCE, ds_reduce_blocks(reduce, params->count), params);
}

distscan_status ds_cuda_scan(const ds_worker *worker, const ds_params *params) {
  if (worker->method.exact) return launch_exact(worker, params);
  if (worker->method.closed_form)
    return launch_plain(worker, DS_KERNEL_SCAN, aligned_tiles(worker, DS_KERNEL_SCAN, params),
                        params);
  if (worker->method.chain == DISTSCAN_CHAIN_THREE_PHASE)
    return ds_run_three_phase(worker, params, (ds_phases){scan_tiles, add}, worker->scratch,
                              worker->op->acc_size);
  return launch_scan(worker, params);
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

// The kernels of these two are always built ahead.
distscan_status ds_cuda_search(const ds_search *search, void *stream) {
  const ds_kernel kernel = {.entry = ds_find_built_kernel(DS_KIND_SEARCH, NULL),
                            .threads = DS_CARRY_THREADS,
                            .tile_items = DS_CARRY_THREADS};
  return ds_launch_kernel(&kernel, ds_tiles_in(&kernel, search->limit_count), search, stream);
}

distscan_status ds_cuda_pack(const ds_packing *packing, void *stream) {
  const ds_kernel pack = {.entry = ds_find_built_kernel(DS_KIND_PACK, NULL),
                          .threads = DS_PACK_THREADS,
                          .tile_items = DS_PACK_THREADS * DS_PACK_ROWS};
  return ds_launch_kernel(&pack, ds_tiles_in(&pack, packing->count), packing, stream);
}
