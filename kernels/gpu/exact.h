// An exact scan on a GPU, where its host code and its device code meet.
//
// One plain scan first goes through the pipeline, in a window that a sample suggests, as
// far as its terms fit. That kernel writes nothing past the first that does not, so the input is
// whole from there on. The rest, and any other form, is cut into pieces that one thread each walks
// along: the pieces are totalled, the totals scanned in levels, and the pieces scanned from those.
#ifndef DS_KERNELS_GPU_EXACT_H
#define DS_KERNELS_GPU_EXACT_H

#include "kernels/gpu/kernels.h"
#include "kernels/operators/exact/window.h"

// Each level has a total for every DS_FAN of the level below.
enum { DS_FAN = 48, DS_MAX_LEVELS = 3, DS_MAX_PIECES = DS_FAN * DS_FAN * DS_FAN };

// In the scratch memory.
typedef struct ds_window_state {
  ds_window window;
  ds_carry seed;               // its bins; empty if there is no window
  uint64_t rows_done;          // in the window
  double reached[DS_MAX_BINS]; // the seed and those rows
} ds_window_state;

typedef struct ds_exact_launch {
  ds_params params;
  int significand_bits, bins;
  uint64_t pieces; // of each scan
  int level_count, level;
  ds_exact_total *levels[DS_MAX_LEVELS]; // each is [entries][scans]
  uint64_t entries[DS_MAX_LEVELS];
} ds_exact_launch;

#endif
