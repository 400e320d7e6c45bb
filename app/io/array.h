// Whole arrays to and from files, in any format. All are collective. A span gets the time that this
// rank spent on it.
#ifndef APP_IO_ARRAY_H
#define APP_IO_ARRAY_H

#include "app/io/target.h"
#include "app/shard.h"

typedef struct array_source {
  const char *path;
  format kind;
  distscan_dtype dtype;      // the one asked for, or 0
  distscan_dtype text_dtype; // for text without that; if 0 too, whatever it holds
  uint64_t grain;            // of the ranks' parts
} array_source;

// Of a binary file.
distscan_status read_shape(const array_source *source, array_shape *shape);

// Allocates `part`.
distscan_status read_array(const array_source *source, shard *part, ds_span *span);

// `output` is shared with every rank. It is open on rank 0, and is left for it to commit.
distscan_status write_array(const target *output, format kind, const array_shape *shape,
                            const shard *part, ds_span *span);

#endif
