// Whole arrays to and from files, in any format. Both are collective, and give the time that this
// rank spent on it.
#ifndef APP_IO_ARRAY_H
#define APP_IO_ARRAY_H

#include "app/io/target.h"
#include "app/shard.h"

// Allocates `part`. `dtype` is the type asked for, or 0; text without one is read as `text_dtype`,
// or if that is 0 too, as whatever it holds.
distscan_status read_array(const char *path, format kind, distscan_dtype dtype,
                           distscan_dtype text_dtype, shard *part, ds_span *span);

// `output` is shared with every rank. It is open on rank 0, and is left for it to commit.
distscan_status write_array(const target *output, format kind, const shard *part, ds_span *span);

#endif
