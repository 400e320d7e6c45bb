// Text with one value a line.
#ifndef APP_IO_TEXT_H
#define APP_IO_TEXT_H

#include <stdio.h>

#include "app/shard.h"

// Local: reads all of `file` into `whole`, whose values are to be freed. With no `dtype`, the type
// is bool if it starts with true or false, int64 if every value is written as an integer, else
// float64.
distscan_status read_text(const char *name, FILE *file, distscan_dtype dtype, shard *whole);

// Local. Returns false, with errno set, if a write fails.
bool write_text(FILE *file, distscan_dtype dtype, const void *values, uint64_t count);

#endif
