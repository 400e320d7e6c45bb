#include "kernels/gpu/host/pieces.h"

#include "kernels/gpu/host/grid.h"

enum { MIN_PIECE_ROWS = 32 };

// As many as keep every resident thread busy, all in one wave.
uint64_t ds_count_pieces(const ds_worker *worker, uint64_t scans, uint64_t count) {
  const uint64_t threads = ds_resident_blocks(worker, DS_KERNEL_PIECES, UINT32_MAX) *
                           (uint64_t)worker->kernels[DS_KERNEL_PIECES].threads;
  uint64_t pieces = threads / scans;
  if (pieces > count / MIN_PIECE_ROWS) pieces = count / MIN_PIECE_ROWS;
  if (pieces > DS_MAX_PIECES) pieces = DS_MAX_PIECES;
  return pieces > 0 ? pieces : 1;
}

// The window's state, and then the levels.
size_t ds_exact_scratch_bytes(const ds_worker *worker, uint64_t scans, uint64_t count) {
  uint64_t entries = 0;
  for (uint64_t level = ds_count_pieces(worker, scans, count); level > 1;
       level = ds_divide_up(level, DS_FAN))
    entries += level;
  return sizeof(ds_window_state) + entries * scans * sizeof(ds_exact_total);
}

ds_exact_launch ds_lay_out_exact(const ds_worker *worker, const ds_params *params) {
  const uint64_t scans = params->batch.outer * params->batch.inner;
  ds_exact_launch launch = {.params = *params,
                            .significand_bits = ds_significand_bits(params->exact.dtype),
                            .bins = ds_bins_for(worker->op->out_size),
                            .pieces = ds_count_pieces(worker, scans, params->count)};
  ds_window_state *state = worker->scratch;
  if (worker->kernels[DS_KERNEL_SCAN].kind && params->count > 0) launch.params.exact.window = state;
  ds_exact_total *totals = (ds_exact_total *)(state + 1);
  for (uint64_t entries = launch.pieces; entries > 1; entries = ds_divide_up(entries, DS_FAN)) {
    launch.levels[launch.level_count] = totals;
    launch.entries[launch.level_count++] = entries;
    totals += entries * scans;
  }
  return launch;
}
