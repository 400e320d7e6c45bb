// How a scan is to be done, as opposed to what it computes.
#ifndef DS_KERNELS_METHOD_H
#define DS_KERNELS_METHOD_H

#include <stdbool.h>

#include "kernels/params.h"
#include "kernels/textbook/tiling.h"

// The launch of a scan kernel. Zero leaves a part to the kernel's own default.
typedef struct ds_shape {
  int threads;
  int stages; // tiles in the ring; fewer if they do not fit
  int loads;  // bulk loads in flight
} ds_shape;

// The default scan needs two helper warps and pairs of workers, each with up to 128 registers.
enum { DS_RING_THREAD_STEP = 64, DS_MIN_RING_THREADS = 128, DS_MAX_RING_THREADS = 512 };
enum { DS_MAX_STAGES = 16, DS_MAX_THREADS = 1024 };

// With ALWAYS, a plan must reduce before it scans: one rank alone would read tags never written.
typedef enum ds_tagging { DS_TAG_WHEN_SEEDED, DS_TAG_ALWAYS, DS_TAG_NEVER } ds_tagging;

typedef struct ds_method {
  distscan_tile tile;
  distscan_chain chain;
  ds_shape shape;
  bool closed_form; // the input is the `line`
  bool reverse;
  distscan_dtype exact; // the output's type, for an exact sum; else 0
  bool tags;            // the reduce tags its input, and the scan uses that
  // For segments, a batch and `linear`, which have kernels of their own.
  bool segmented, reads_coeffs;
  bool many_offsets; // segments or a batch
  bool in_columns;   // the kernels see several scans, an extra row or a view
  bool has_heads;    // from keys, flags or a period
  bool with_peers;   // it scans waves
  size_t key_size;   // of a key or flag; 0 without
} ds_method;

// Whether one of schedules.h scans the tiles, and not the back end's fastest code.
DS_INLINE bool ds_is_scheduled(const ds_method *method) {
  return method->tile != DISTSCAN_TILE_SHUFFLE || method->chain != DISTSCAN_CHAIN_LOOKBACK;
}

DS_INLINE int ds_scheduled_tile_items(const ds_method *method) {
  const int items = method->shape.threads * ds_items_per_lane(method->tile);
  return items > 0 ? items : (int)DS_DEFAULT_TILE_ITEMS;
}

DS_INLINE bool ds_ring_takes(int threads) {
  return threads >= DS_MIN_RING_THREADS && threads <= DS_MAX_RING_THREADS &&
         threads % DS_RING_THREAD_STEP == 0;
}

DS_INLINE uint64_t ds_divide_up(uint64_t count, int divisor) {
  return (count + (uint64_t)divisor - 1) / (uint64_t)divisor;
}

// One level of the three-phase chain: the shard's elements, or the totals of the level below.
typedef struct ds_level {
  void *values; // carries, scanned in place; NULL for the shard's own elements
  uint64_t count;
  void *totals; // a carry for each tile
} ds_level;

#endif
