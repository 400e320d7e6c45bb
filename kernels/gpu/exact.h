// An exact scan on a GPU, where its host code and its device code meet.
//
// It first goes through the pipeline as a certified sum; see certified.cuh. A kernel before that
// turns its seeds into such sums, and one after it turns its ends back. A scan in place has a trial
// first, which writes no output, so that the input is whole if there is a doubt.
//
// After a doubt it is all done again, in pieces that one thread each walks along: the pieces are
// totalled, the totals scanned in levels, and the pieces scanned from those.
#ifndef DS_KERNELS_GPU_EXACT_H
#define DS_KERNELS_GPU_EXACT_H

#include "kernels/gpu/kernels.h"
#include "kernels/operators/exact/sum.h"

// No sum of 2^63 smaller terms overflows a double.
#define DS_HUGE_TERM 0x1p960
enum { DS_BOUNDED_BYTES = 24 };

// Each level has a total for every DS_FAN of the level below.
enum { DS_FAN = 48, DS_MAX_LEVELS = 3, DS_MAX_PIECES = DS_FAN * DS_FAN * DS_FAN };

typedef struct ds_exact_launch {
  ds_params params;
  ds_carry *seeds, *ends; // of the certified sum
  uint64_t pieces;        // of each scan
  int level_count, level;
  ds_exact_total *levels[DS_MAX_LEVELS]; // each is [entries][scans]
  uint64_t entries[DS_MAX_LEVELS];
} ds_exact_launch;

#endif
