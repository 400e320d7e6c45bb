#include "kernels/gpu/host/launch.h"

#include "base/bounds.h"
#include "kernels/gpu/host/boxes.h"
#include "kernels/gpu/host/code.h"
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

// ---- A scan of one launch, whose blocks take tiles by ticket; or the reduce that is the same ----

static void cut_batch(const ds_worker *worker, ds_batch_launch *batch) {
  ds_cuda_launch *scan = &batch->launch;
  const ds_params *params = &scan->params;
  const ds_boxes boxes = batch->boxes = ds_cut_into_boxes(worker, params, &scan->ring);
  scan->tiles = boxes.abreast * boxes.counts[DS_ROW];
  scan->first_tile =
      boxes.abreast * (uint32_t)(params->batch.first_needed / (uint64_t)boxes.extents[DS_ROW]);
}

// In reverse, the first tile and the first wave are the ones that may be short.
static void cut_line(const ds_worker *worker, ds_cuda_launch *scan) {
  const ds_params *params = &scan->params;
  const uint64_t items = (uint64_t)worker->kernels[DS_KERNEL_SCAN].tile_items;
  scan->tiles = (uint32_t)tiles_in(worker, DS_KERNEL_SCAN, params->count);
  const uint64_t padding = params->reverse ? scan->tiles * items - params->count : 0;
  scan->first_tile = (uint32_t)((params->batch.first_needed + padding) / items);
  if (!params->waves.items) return;
  scan->wave_tiles = (uint32_t)ds_at_most(params->waves.items / items, scan->tiles);
  if (params->reverse)
    scan->wave_phase = (scan->wave_tiles - scan->tiles % scan->wave_tiles) % scan->wave_tiles;
}

// With few tiles, the two more launches would cost more than they can save.
static distscan_status find_last_head(const ds_worker *worker, ds_cuda_launch *scan) {
  enum { TILES_FOR_EACH_SM = 4, BLOCKS_FOR_EACH_SM = 2 };
  const uint64_t sms = (uint64_t)worker->device->sm_count;
  if (!scan->params.batch.needs_only_ends || !worker->kernels[DS_KERNEL_LAST_HEAD].kind ||
      scan->tiles < TILES_FOR_EACH_SM * sms)
    return DISTSCAN_SUCCESS;
  scan->first_tile_found = (uint64_t *)((char *)worker->look_back + DS_FOUND_TILE_OFFSET);
  ds_cuda_launch search = *scan;
  search.level.count = (uint64_t)worker->kernels[DS_KERNEL_SCAN].tile_items;
  const distscan_status status =
      worker->device->backend->fill(scan->first_tile_found, 0, sizeof(uint64_t), worker->stream);
  return status ? status : launch(worker, DS_KERNEL_LAST_HEAD, BLOCKS_FOR_EACH_SM * sms, &search);
}

static distscan_status launch_scan(const ds_worker *worker, const ds_params *params) {
  const ds_kernel *kernel = &worker->kernels[DS_KERNEL_SCAN];
  ds_generic_launch argument; // of which most kernels take only the start
  ds_cuda_launch *scan = &argument.batch.launch;
  *scan = (ds_cuda_launch){.params = *params,
                           .scratch = worker->look_back,
                           .ring = kernel->ring,
                           .tile = worker->method.tile,
                           .level.count = params->count};
  if (ds_is_in_boxes(kernel->kind))
    cut_batch(worker, &argument.batch);
  else
    cut_line(worker, scan);
  if (params->generic.parameters)
    memcpy(argument.parameters, params->generic.parameters, worker->op->user->parameter_size);
  uint64_t blocks =
      ds_resident_blocks(worker, DS_KERNEL_SCAN,
                         (uint64_t)(scan->tiles - scan->first_tile) * (uint64_t)kernel->tile_items);
  if (params->waves.items)
    blocks = ds_at_most(blocks, (uint64_t)ds_share_of_blocks(worker, params->waves.ranks_on_gpu));
  const distscan_status status = find_last_head(worker, scan);
  return status ? status : launch(worker, DS_KERNEL_SCAN, blocks, &argument);
}

// ---- Exact sums ----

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

// ---- The back end's table ----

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

distscan_status ds_cuda_meet(const ds_worker *worker, const ds_waves *waves) {
  return launch(worker, DS_KERNEL_MEET, 1, waves);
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
