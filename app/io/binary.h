// Elements packed in a file, of which each rank reads and writes its own part.
#ifndef APP_IO_BINARY_H
#define APP_IO_BINARY_H

#include "app/shard.h"

typedef struct layout {
  distscan_dtype dtype;
  uint64_t count;
  array_shape shape;
  uint64_t data_offset; // in bytes
  bool byte_swapped;
} layout;

// All are local. `name` is the file as the messages call it.
distscan_status read_binary_part(const char *name, const layout *stored, const shard *part);
distscan_status write_binary_part(const char *name, const char *path, uint64_t data_offset,
                                  const shard *part);

// A raw file is nothing but elements of `dtype`, in this machine's byte order.
distscan_status raw_layout(const char *name, uint64_t file_bytes, distscan_dtype dtype,
                           layout *stored);

#endif
