// Hands a chunk's blocks to the vector loops, with its carries and arrays in the form that they
// take.
#ifndef DS_KERNELS_CPU_LANES_H
#define DS_KERNELS_CPU_LANES_H

#include "kernels/cpu/room.h"

// NULL if the operator has none.
static inline const ds_vector_loops *ds_vector_loops_of(const ds_worker *worker) {
  const ds_vector_loops *loops = &worker->device->isa->loops[worker->op->vector_row];
  return loops->line ? loops : NULL;
}

// Whether they take every block of the arrays as it lies, so that it may have any length.
bool ds_lanes_take_all(const ds_worker *worker, const ds_params *params);

// Starts zeroed, but for `chunk`.
typedef struct ds_lane_scan {
  const ds_chunk *chunk;
  ds_lane_carries *carries; // NULL while the chunk has them
  bool is_careful, has_given_up;
  ds_vector_block block;
} ds_lane_scan;

// The block's arrays are the operator's own, not yet converted. If this gives false, it has changed
// nothing that a row loop would read.
bool ds_scan_in_lanes(ds_lane_scan *scan, const ds_row_block *rows);

// Gives the chunk its carries back.
void ds_leave_lanes(ds_lane_scan *scan);

// The cast of the operator's input to another type.
ds_cast ds_cast_of_input(const ds_operator *op, distscan_dtype to);

#endif
