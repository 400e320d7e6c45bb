#include "app/formats/chunks.h"

#include <malloc.h>

// The library takes the second for each chunk in its cache.
enum { MIN_CACHE = 4 << 20, CACHE_ENTRY_BYTES = 512 };

// A filter takes new buffers for each chunk, and glibc would keep a few of the freed ones. Giving
// them back costs a fifth of the speed, so it is only for chunks that are large beside the cap.
static void give_back_freed_buffers(void) {
#ifdef M_MMAP_THRESHOLD
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
}

// A band is the chunks that lie side by side, and must all be unpacked to read one row.
static uint64_t chunks_in_band(const array_shape *shape, const uint64_t grain[]) {
  uint64_t in_band = 1;
  bool in_step = true; // while a chunk is one deep, no later row needs it
  for (int i = 0; i < shape->dimensions; i++) {
    if (!in_step) in_band *= count_parts(shape->extents[i], grain[i]);
    in_step &= ds_at_most(grain[i], shape->extents[i]) == 1;
  }
  return in_band;
}

chunk_cache fit_to_chunks(const uint64_t grain[], bool has_filters, uint64_t memory,
                          array_file *array) {
  const layout *stored = &array->stored;
  if (stored->count == 0 || stored->count > MAX_ELEMENTS) return (chunk_cache){0};
  const uint64_t most_cached = ds_at_least(memory / 4, MIN_CACHE);
  const uint64_t in_band = chunks_in_band(&stored->shape, grain);
  uint64_t chunk_bytes = ds_size_of(stored->dtype);
  for (int i = 0; i < stored->shape.dimensions; i++) chunk_bytes *= grain[i];
  // Such chunks hold the elements in order, so any part is best read straight from the file.
  const bool is_plain = in_band == 1 && !has_filters;
  if (has_filters && chunk_bytes > most_cached / 4) give_back_freed_buffers();
  if (!is_plain &&
      __builtin_mul_overflow(in_band, chunk_bytes + CACHE_ENTRY_BYTES, &array->band_bytes))
    array->band_bytes = UINT64_MAX;
  array->needs_reordering = array->band_bytes > most_cached;
  return (chunk_cache){!array->needs_reordering, 8 * ds_at_most(in_band, 1 << 14) + 521,
                       is_plain ? 0 : in_band * chunk_bytes};
}
