// Arrays that HDF5 or netCDF stores in chunks, each of which is read and unpacked whole.
#ifndef APP_FORMATS_CHUNKS_H
#define APP_FORMATS_CHUNKS_H

#include "app/formats/format.h"

// How the library's cache of chunks is to be set, if `is_wanted`. It should drop the oldest chunk
// first: one that preferred chunks that are wholly read would keep the others for ever.
typedef struct chunk_cache {
  bool is_wanted;
  uint64_t slots, bytes;
} chunk_cache;

// Local. Sets the array's band_bytes and needs_reordering from its layout. `grain` has the extents
// of one, none of them 0, and `memory` is the cap on a rank's buffers.
chunk_cache fit_to_chunks(const uint64_t grain[], bool has_filters, uint64_t memory,
                          array_file *array);

#endif
