// Elements packed in a file, of which each rank reads and writes its own parts.
#ifndef APP_FILES_BINARY_H
#define APP_FILES_BINARY_H

#include <errno.h>
#include <string.h>

#include "app/common/parts.h"

typedef struct layout {
  distscan_dtype dtype;
  uint64_t count;
  array_shape shape;
  uint64_t data_offset; // in bytes
  bool byte_swapped, fortran_order;
} layout;

static inline layout flat_layout(distscan_dtype dtype, uint64_t count) {
  return (layout){.dtype = dtype, .count = count, .shape = {1, {count}}};
}

static inline uint64_t first_extent(const layout *stored) {
  return stored->shape.dimensions > 0 ? stored->shape.extents[0] : stored->count;
}

// All are local. These two move every byte, or return false for transfer_failure to explain.
bool read_at(int descriptor, uint64_t offset, void *bytes, size_t size);
bool write_at(int descriptor, uint64_t offset, const void *bytes, size_t size);

static inline const char *transfer_failure(void) {
  return errno ? strerror(errno) : "it ended early";
}

// Gets the file to the storage, and has this node forget its pages. Sets errno if it fails.
bool sync_and_uncache(int descriptor);

// Counts `bytes` more in `written`, and every few megabytes has the storage start on what has been
// written, so that a later sync has little left to wait for.
void write_back(int descriptor, uint64_t bytes, uint64_t *written);

// Whether write_mapped is the faster way into this file, and a safe one.
bool suits_mapping(const char *path);
// As write_at, into a file that is already long enough.
bool write_mapped(int descriptor, uint64_t offset, const void *bytes, size_t size);

void swap_bytes(distscan_dtype dtype, void *values, uint64_t count);

#endif
