#include "kernels/cpu/select.h"

#include "base/element.h"
#include "kernels/cpu/driver.h"

enum { BYTES_PER_THREAD = 256 << 10 };

// A branch on each mark would often be mispredicted, so a small element is copied whether or not it
// is kept, and the next takes its place.
DS_ALWAYS_INLINE uint64_t select_as(size_t size, bool is_small, const char *in,
                                    const uint8_t *marks, char *out, uint64_t count) {
  uint64_t kept = 0;
  for (uint64_t i = 0; i < count; i++) {
    const bool is_kept = marks[i];
    if (is_small || is_kept) memmove(out + kept * size, in + i * size, size);
    kept += is_kept;
  }
  return kept;
}

static size_t element_size(const ds_worker *worker) {
  return worker->op->in_size * worker->op->units;
}

#define SELECT(size, is_small) select_as(size, is_small, in, marks, out, chunk->rows)

static uint64_t select_into(const ds_chunk *chunk, char *out) {
  const size_t size = element_size(chunk->worker);
  const char *in = (const char *)chunk->params->in + chunk->first * size;
  const uint8_t *marks = (const uint8_t *)chunk->params->keys.values + chunk->first;
  switch (size) {
  case 1: return SELECT(1, true);
  case 2: return SELECT(2, true);
  case 4: return SELECT(4, true);
  case 8: return SELECT(8, true);
  case 16: return SELECT(16, true);
  default: return SELECT(size, false);
  }
}

typedef struct kept_elements {
  uint64_t count;
  char elements[DS_CHUNK_BYTES];
} kept_elements;

// A total moves the kept elements to the thread's room. So by a chunk's turn all the input before
// it has been read, and its output may take that place.
static void select_chunk(const ds_chunk *chunk) {
  const size_t size = element_size(chunk->worker);
  uint64_t *kept = ((ds_carry *)chunk->carries)->accumulator;
  char *out = (char *)chunk->params->out + *kept * size;
  kept_elements *room = chunk->room;
  if (chunk->is_totalled)
    memcpy(out, room->elements, room->count * size);
  else
    room->count = select_into(chunk, chunk->has_results ? out : room->elements);
  *kept += room->count;
}

static void open_count(const ds_chunk *chunk) {
  *(ds_carry *)chunk->carries = (ds_carry){.filled = 1};
}
static void close_count(const ds_chunk *chunk) {
  *chunk->params->end = *(ds_carry *)chunk->carries;
}

void ds_cpu_select(const ds_worker *worker, const ds_params *params) {
  const size_t size = element_size(worker);
  const ds_cpu_kernel kernel = {.open = open_count,
                                .run = select_chunk,
                                .close = close_count,
                                .min_width = 1,
                                .max_width = 1,
                                .items = DS_CHUNK_BYTES / size,
                                .min_rows = 1,
                                .items_per_thread =
                                    size <= DS_CHUNK_BYTES ? BYTES_PER_THREAD / size : UINT64_MAX};
  ds_params elements = *params;
  elements.count /= params->units;
  ds_drive(worker, &elements, &kernel, true);
}
