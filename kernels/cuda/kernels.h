// Where the C host code and the CUDA device code meet: one operator's kernels and their arguments.
#ifndef DS_KERNELS_CUDA_KERNELS_H
#define DS_KERNELS_CUDA_KERNELS_H

#include <stddef.h>

#include "kernels/job.h"

// Scratch memory is this many bytes for the launch number, then one published total per tile.
enum { DS_CUDA_SCRATCH_HEADER = 128 };

// The one argument of reduce, scan and fixup kernels.
typedef struct ds_cuda_launch {
  ds_job job;
  void *scratch; // zeroed once, when the scan is planned
  int stages;    // in a scan's ring of tiles
} ds_cuda_launch;

typedef struct ds_cuda_kernel {
  const char *name;
  const void *entry;
  int threads;
  int tile_items; // elements that a block takes at a time
  struct {        // the ring of tiles that a scan would like; the host fits it to the device
    size_t stage_bytes;
    int most_stages, blocks_per_sm;
  } ring;
} ds_cuda_kernel;

typedef struct ds_cuda_kernels {
  ds_cuda_kernel pipelined, portable, reduce, fixup;
  ds_cuda_kernel seams; // only for integer sums
  ds_cuda_kernel fold;  // takes (const ds_carry *all, int rank, ds_carry *offset, ds_carry *end)
  ds_cuda_kernel store; // takes (const ds_carry *carry, void *out)
  size_t total_bytes;   // scratch memory for one tile's published total
} ds_cuda_kernels;

#endif
