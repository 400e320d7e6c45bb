#include "kernels/gpu/host/pieces.h"

#include "kernels/gpu/host/grid.h"

enum { MIN_PIECE_ROWS = 32 };

// As many as keep every resident thread busy, all in one wave.
static uint64_t count_pieces(const ds_worker *worker, uint64_t scans, uint64_t count) {
  const uint64_t threads = ds_resident_blocks(worker, DS_KERNEL_PIECES, UINT32_MAX) *
                           (uint64_t)worker->kernels[DS_KERNEL_PIECES].threads;
  uint64_t pieces = threads / scans;
  if (pieces > count / MIN_PIECE_ROWS) pieces = count / MIN_PIECE_ROWS;
  if (pieces > DS_MAX_PIECES) pieces = DS_MAX_PIECES;
  return pieces > 0 ? pieces : 1;
}

// Gives the next so many bytes of the scratch memory, if it is there yet.
static void *take(const ds_worker *worker, size_t *taken, size_t bytes) {
  *taken += bytes;
  return worker->scratch ? (char *)worker->scratch + *taken - bytes : NULL;
}

// A reduce has ends, even where the scan after it has none.
static ds_exact_launch lay_out(const ds_worker *worker, const ds_params *params, size_t *bytes) {
  const uint64_t scans = params->batch.outer * params->batch.inner;
  const uint64_t seeds = params->batch.own_seeds ? scans : 1;
  const uint64_t ends = params->end || params->batch.own_seeds ? scans : 0;
  ds_exact_launch launch = {.params = *params,
                            .pieces = count_pieces(worker, scans, params->count)};
  uint32_t *doubt = take(worker, bytes, sizeof(uint64_t));
  launch.seeds = take(worker, bytes, seeds * sizeof(ds_carry));
  launch.ends = take(worker, bytes, ends * sizeof(ds_carry));
  for (uint64_t entries = launch.pieces; entries > 1; entries = ds_divide_up(entries, DS_FAN)) {
    launch.levels[launch.level_count] =
        take(worker, bytes, entries * scans * sizeof(ds_exact_total));
    launch.entries[launch.level_count++] = entries;
  }
  double init = 0;
  memcpy(&init, params->init.accumulator, sizeof init);
  if (params->count > 0 && !(isfinite(init) && fabs(init) >= DS_HUGE_TERM))
    launch.params.exact.doubt = doubt;
  return launch;
}

size_t ds_exact_scratch_bytes(const ds_worker *worker, const ds_params *params) {
  size_t bytes = 0;
  lay_out(worker, params, &bytes);
  return bytes;
}

ds_exact_launch ds_lay_out_exact(const ds_worker *worker, const ds_params *params) {
  return lay_out(worker, params, &(size_t){0});
}
