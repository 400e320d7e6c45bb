// The header of NumPy's .npy format, versions 1 to 3.
#ifndef APP_IO_NPY_H
#define APP_IO_NPY_H

#include <stdio.h>

#include "app/io/binary.h"

// Reads from the start of `file`, and checks that it is long enough for what the header promises.
distscan_status npy_layout(const char *name, FILE *file, uint64_t file_bytes, layout *stored);

enum { NPY_HEADER_ROOM = 2048 };

// Gives its size.
size_t npy_make_header(distscan_dtype dtype, const array_shape *shape, char bytes[NPY_HEADER_ROOM]);

#endif
