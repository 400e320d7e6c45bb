#include "kernels/gpu/host/strips.h"

// A warp's width makes whole lines of 4-byte elements, and as many strips as can be.
enum { USUAL_WIDTH = 32, TILES_IN_A_BAND = 4 };

static uint64_t smaller(uint64_t left, uint64_t right) { return left < right ? left : right; }
static uint64_t parts_of(uint64_t count, uint64_t each) { return (count + each - 1) / each; }

// Wider where there are too few rows to fill a tile.
static int width_for(uint64_t rows, uint64_t inner, const ds_kernel *kernel) {
  int width = USUAL_WIDTH;
  while (width < kernel->threads && rows <= (uint64_t)(kernel->tile_items / width / 2)) width *= 2;
  return (int)smaller((uint64_t)width, inner);
}

// The cut decides how floats are grouped, so for those it assumes an H100's SMs, however many this
// process can see.
static uint64_t resident_blocks(const ds_worker *worker) {
  const int sms = DS_HAS(worker->op->traits, DS_ROUNDS) ? 132 : worker->device->sm_count;
  return (uint64_t)worker->kernels[DS_KERNEL_SCAN].occupancy.blocks * (uint64_t)sms;
}

// Bands are cut only while they are under half of the blocks, and each then gains one short piece.
// A strip that is wider than usual has too few rows to be cut.
uint64_t ds_most_piece_totals(const ds_worker *worker, uint64_t scans) {
  return resident_blocks(worker) * 3 / 2 * smaller(scans, USUAL_WIDTH);
}

ds_strips ds_strips_for(const ds_worker *worker, const ds_params *params) {
  const ds_kernel *kernel = &worker->kernels[DS_KERNEL_SCAN];
  const ds_batch *batch = &params->batch;
  const uint64_t scan_rows = params->count + batch->extra_row, rows = batch->outer * scan_rows;
  if (rows == 0) return (ds_strips){0};
  ds_strips strips = {.width = width_for(batch->extra_row ? scan_rows : rows, batch->inner, kernel),
                      .pieces = 1};
  strips.count = parts_of(batch->inner, (uint64_t)strips.width);
  const uint64_t tile_rows =
      (uint64_t)(kernel->threads / strips.width) * (uint64_t)(kernel->tile_items / kernel->threads);

  // A band is whole scans, or whole segments of a fixed length.
  const bool by_period = batch->outer == 1 && batch->period && batch->period < scan_rows;
  const uint64_t unit = by_period ? batch->period : scan_rows;
  const uint64_t units = batch->extra_row ? 1 : parts_of(TILES_IN_A_BAND * tile_rows, unit);
  strips.skew = by_period ? batch->phase : 0;
  strips.piece_rows = strips.band_rows = units * unit;
  strips.items = parts_of(rows + strips.skew, strips.band_rows) * strips.count;

  // Pieces cost a second read, which is better than leaving over half of the GPU idle.
  const uint64_t pieces = smaller(resident_blocks(worker) / strips.items, unit / tile_rows);
  if (units > 1 || pieces < 2) return strips;
  strips.piece_rows = parts_of(unit, pieces * tile_rows) * tile_rows;
  strips.pieces = (uint32_t)parts_of(unit, strips.piece_rows) + 1;
  strips.items *= strips.pieces;
  return strips;
}
