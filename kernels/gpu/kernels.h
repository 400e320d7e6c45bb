// Where the C host code and the CUDA device code meet: one operator's kernels and their arguments.
#ifndef DS_KERNELS_GPU_KERNELS_H
#define DS_KERNELS_GPU_KERNELS_H

#include <stddef.h>

#include "kernels/method.h"
#include "kernels/params.h"

// The look-back's memory is this many bytes for the launch number, then one published total per
// tile.
enum { DS_CUDA_SCRATCH_HEADER = 128 };

// The totals that each lane of the pipelined scan polls: 5 x 32 cover an H100's 132 SMs at once.
// Where they are interleaved (see lookback.cuh), 8 lanes' windows make a group.
enum { DS_PIPELINED_WINDOW = 5, DS_INTERLEAVED_LANES = 8 };

enum { DS_KEY_MARGIN = 128 }; // see staged_keys.cuh

// A scan's ring of tiles in shared memory, as the host has fitted it to the device.
typedef struct ds_ring {
  int slices; // in a tile
  int stages, stage_bytes;
  int loads;     // in flight
  int key_bytes; // for each slice, after the stages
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

typedef struct ds_ring_layout {
  int header_bytes, slice_bytes, slice_items;
  int coeff_bytes; // more for each slice, if the scan reads coefficients
  int helper_warps, warps_per_slice;
  ds_shape shape;    // the default
  int blocks_per_sm; // that the default leaves room for
} ds_ring_layout;

enum { DS_THREADS_OF_TILE = -1 };

typedef struct ds_cuda_kernel {
  const char *name;
  const void *entry;
  int threads;           // DS_THREADS_OF_TILE if the method's tile decides
  int tile_items;        // elements that a block takes at a time
  ds_ring_layout layout; // zeros without a ring; with one, it decides the two above
} ds_cuda_kernel;

typedef struct ds_ring_kernels {
  ds_cuda_kernel scan;
  ds_cuda_kernel tagging_reduce; // only with DS_TAGS
} ds_ring_kernels;

typedef struct ds_carry_kernels {
  ds_cuda_kernel fold;  // takes (ds_fold)
  ds_cuda_kernel store; // takes (carries, values, uint64_t count)
  ds_cuda_kernel load;  // takes those, and (bool of_bools)
} ds_carry_kernels;

typedef struct ds_cuda_kernels {
  ds_ring_kernels pipelined, portable;
  ds_cuda_kernel reduce, converting_reduce, fixup, scan_chained, scan_tiles, add;
  ds_cuda_kernel seams, closed_form; // only for integer sums
  ds_carry_kernels carries;
  size_t total_bytes; // scratch memory for one tile's published total
  // For segments, batches and `linear`. The first is only for sm_90 and elements of 4 or 8 bytes.
  ds_cuda_kernel scan_segments, scan_columns;
  ds_cuda_kernel scan_segments_constant;  // for a method that reads no coefficients
  ds_cuda_kernel scan_columns_converting; // for a method that converts its coefficients
  size_t segmented_total_bytes;           // as published, which is twice the size of a piece's
} ds_cuda_kernels;

// Takes (ds_packing).
#ifdef __cplusplus
extern "C"
#endif
    ds_cuda_kernel
    ds_pack_kernel_for(size_t element_size);

#endif
