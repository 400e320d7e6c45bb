// Where the C host code and the CUDA device code meet: the kernels' arguments.
#ifndef DS_KERNELS_GPU_KERNELS_H
#define DS_KERNELS_GPU_KERNELS_H

#include <stddef.h>

#include "kernels/gpu/geometry.h"
#include "kernels/method.h"
#include "kernels/params.h"

// A scan's ring of tiles in shared memory, as the host has fitted it to the device.
typedef struct ds_ring {
  int slices; // in a tile
  int stages, stage_bytes;
  int loads;      // in flight
  int room_bytes; // for each slice, after the stages
} ds_ring;

// How the column scan's blocks share out a batch: an item is one piece of one band of one strip.
typedef struct ds_strips {
  uint64_t count;
  int width;                // in columns
  uint32_t pieces;          // of a band, each of which needs the totals of those before it
  uint64_t band_rows, skew; // bands need nothing of each other; the first is short by the skew
  uint64_t piece_rows, items;
} ds_strips;

// The one argument of every kernel that takes ds_params.
typedef struct ds_cuda_launch {
  ds_params params;
  void *scratch; // the look-back's memory, or that for the column scan's pieces
  uint32_t tiles;
  ds_ring ring;
  distscan_tile tile; // these two for a scheduled scan
  ds_level level;
  ds_strips strips; // these two for the column scan
  bool only_totals;
} ds_cuda_launch;

// The argument of the kernels that turn values of the output into carries, and back.
typedef struct ds_carry_values {
  void *carries, *values;
  uint64_t count;
  distscan_dtype dtype;
} ds_carry_values;

#endif
