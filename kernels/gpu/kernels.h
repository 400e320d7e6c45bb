// Where the C host code and the CUDA device code meet: the kernels' arguments.
#ifndef DS_KERNELS_GPU_KERNELS_H
#define DS_KERNELS_GPU_KERNELS_H

#include <stddef.h>

#include "kernels/gpu/geometry.h"
#include "kernels/method.h"
#include "kernels/params.h"

// A scan's ring of tiles in shared memory, as the host has fitted it to the device.
typedef struct ds_ring {
  int slices;   // in a tile
  int scanners; // as many; or twice, if they take the reducers' places
  int stages, stage_bytes;
  int loads;      // in flight
  int room_bytes; // of each room after the stages
} ds_ring;

// One array of a batch, and how a box's part of it lies on the chip: in spans of memory.
typedef struct ds_spans {
  char *begin, *end; // NULL if there is none
  uint64_t rows;
  bool is_output;
  int size;                 // of an element; this and the rest are in bytes
  int64_t strides[DS_AXES]; // in memory
  int pitches[DS_AXES];     // on the chip
  int across;               // the axis along which spans follow each other; -1 if there is one
  int offset, row_step;     // among a stage's arrays; and in the order of the scan
} ds_spans;

// The arrays that a box stages. A user's operands take the places from DS_TERMS on.
enum { DS_HEAD_KEYS, DS_TERMS, DS_FACTORS, DS_BUILT_IN_STAGED };
enum { DS_MOST_STAGED = DS_TERMS + DISTSCAN_MAX_OPERANDS };

typedef struct ds_output {
  ds_spans spans;
  int pitches[DS_AXES]; // where the runs write: in memory, or in a room. That of rows is apart.
  int64_t step;
} ds_output;

// How a batch is cut into tiles. Each thread takes a run of one line of a box.
typedef struct ds_boxes {
  ds_band band;
  int extents[DS_AXES];     // of a box
  int column_step;          // to the next box, which may begin within this one
  uint32_t counts[DS_AXES]; // of boxes
  uint32_t abreast;         // the boxes at one depth of the scans
  int lines, runs, run_rows;
  uint32_t radix;        // of the look-back
  bool has_plain_coeffs; // an array of the output's type
  bool shares_columns;   // both boxes scan those that they have in common, and not just the later
  bool stages_output;    // in the ring's rooms
  int staged_count, output_count;
  ds_spans staged[DS_MOST_STAGED];
  ds_output outputs[DISTSCAN_MAX_OPERANDS]; // the first sets the boxes' shape
} ds_boxes;

// The argument of a kernel that takes ds_params. Those that need more have it at the start of their
// own, since every byte adds to the time of a launch.
typedef struct ds_cuda_launch {
  ds_params params;
  void *scratch; // the look-back's memory
  uint32_t tiles;
  uint32_t first_tile;             // a reduce leaves out those before it,
  uint64_t *first_tile_found;      // and before this one unless it is NULL
  uint32_t wave_tiles, wave_phase; // with peers; the first wave lacks so many
  ds_ring ring;
  distscan_tile tile; // these two for a scheduled scan
  ds_level level;
} ds_cuda_launch;

typedef struct ds_batch_launch {
  ds_cuda_launch launch;
  ds_boxes boxes;
} ds_batch_launch;

typedef struct ds_generic_launch {
  ds_batch_launch batch;
  ds_value parameters[DISTSCAN_MAX_PARAMETER_SIZE / sizeof(ds_value)]; // the user's
} ds_generic_launch;

// The argument of the kernels that turn values of the output into carries, and back.
typedef struct ds_carry_values {
  void *carries, *values;
  uint64_t count;
  distscan_dtype dtype;
} ds_carry_values;

#endif
