#include "kernels/gpu/host/generic.h"

#include "kernels/gpu/host/ring.h"

// And at least 1, so that it can divide.
static int at_most(uint64_t count, int most) {
  const int least = count < (uint64_t)most ? (int)count : most;
  return least > 1 ? least : 1;
}

ds_boxes ds_generic_boxes(const ds_worker *worker, const ds_params *params) {
  const int lanes = worker->device->sm.lanes;
  const int threads = worker->kernels[DS_KERNEL_SCAN].ring.slices * lanes;
  const uint64_t extents[DS_AXES] = {params->batch.outer, params->count, params->batch.inner};
  ds_boxes boxes = {.run_rows = ds_slice_items(worker) / lanes, .extents[DS_OUTER] = 1};
  const uint64_t runs_in_scan = ds_divide_up(params->count, boxes.run_rows);
  const int most_lines = at_most(DS_CHAINED_LINES(ds_tile_carry_bytes(worker)), threads);
  int columns = extents[DS_COLUMN] <= (uint64_t)most_lines ? (int)extents[DS_COLUMN] : lanes;
  boxes.runs = at_most(runs_in_scan, threads / columns);

  // Whole scans leave threads for more. But a line alone is read side by side, which is worth more.
  const bool is_long_line = columns == 1 && boxes.runs >= lanes;
  if ((uint64_t)boxes.runs == runs_in_scan && !is_long_line) {
    columns = at_most(extents[DS_COLUMN], threads / boxes.runs);
    boxes.extents[DS_OUTER] = at_most(extents[DS_OUTER], threads / boxes.runs / columns);
  }
  boxes.extents[DS_ROW] = boxes.runs * boxes.run_rows;
  boxes.extents[DS_COLUMN] = boxes.column_step = columns;
  boxes.lines = boxes.extents[DS_OUTER] * columns;
  return boxes;
}
