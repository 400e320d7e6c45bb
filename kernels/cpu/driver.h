// Runs a kernel over a shard on a team of threads, and reads memory once.
//
// The shard is [outer][count][inner], and is cut into chunks that threads take by ticket. Where
// there are enough independent scans, a chunk is whole ones. Otherwise the chunks of a scan are
// *chained*: a thread totals its chunk, which brings it into the cache, waits its turn to join that
// total to the prefix, and then scans the chunk from the cache.
//
// No cut that could show in a result depends on the number of threads.
#ifndef DS_KERNELS_CPU_DRIVER_H
#define DS_KERNELS_CPU_DRIVER_H

#include "base/bounds.h"
#include "kernels/backend.h"
#include "kernels/cpu/team.h"

// A chunk's input and output fit a core's L2 with those of the next, which it prefetches.
enum { DS_CHUNK_BYTES = 128 << 10 };

// Of a thread's room, the driver keeps three arrays of carries, and the kernel has the rest.
enum { DS_CHUNK_CARRY_BYTES = 96 << 10 };
enum { DS_KERNEL_ROOM_BYTES = DS_TEAM_ROOM_BYTES - 3 * DS_CHUNK_CARRY_BYTES };

// Some rows of neighbouring scans, as one thread sees them.
typedef struct ds_chunk {
  const ds_worker *worker;
  const ds_params *params;
  uint64_t outer, column; // of its first scan
  size_t width;
  uint64_t first, rows; // in the order of the scan
  void *carries;        // [width], which a kernel advances
  void *room;
  bool has_results; // as a reduce does not
  bool is_chained;
  bool is_totalled; // by this thread, just now, so the room still holds what that left
  int64_t to_next;  // if so: the elements from its lowest to that of the thread's next chunk, or 0
} ds_chunk;

typedef struct ds_cpu_kernel {
  void (*open)(const ds_chunk *first); // makes the carries of the seeds
  void (*run)(const ds_chunk *chunk);
  void (*close)(const ds_chunk *last); // makes the ends of the carries
  size_t min_width, max_width;
  uint64_t items, min_rows;  // of a chained chunk
  uint64_t items_per_thread; // with fewer, to wake one costs more than it saves
  // A total and a run's own end may differ by rounding, so one thread must chain as many do.
  bool regroups;
} ds_cpu_kernel;

// A scan or, without `has_results`, a reduce.
void ds_drive(const ds_worker *worker, const ds_params *params, const ds_cpu_kernel *kernel,
              bool has_results);

// Turns the order of the scan into memory's, and back.
static inline uint64_t ds_turned(const ds_params *params, uint64_t index, uint64_t count) {
  return params->reverse ? count - 1 - index : index;
}

static inline uint64_t ds_first_scan_of(const ds_chunk *chunk) {
  return chunk->outer * chunk->params->batch.inner + chunk->column;
}

// Where the chunk's part of a row lies, in an array with so many rows to a scan.
static inline uint64_t ds_index_of(const ds_chunk *chunk, uint64_t row, uint64_t rows) {
  const ds_params *params = chunk->params;
  return (chunk->outer * rows + ds_turned(params, row, rows)) * params->batch.inner + chunk->column;
}

#endif
