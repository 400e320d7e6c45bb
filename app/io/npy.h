// The header of NumPy's .npy format, versions 1 to 3.
#ifndef APP_IO_NPY_H
#define APP_IO_NPY_H

#include <stdio.h>

#include "app/io/binary.h"

// Reads from the start of `file`, and checks that it is long enough for what the header promises.
distscan_status npy_layout(const char *name, FILE *file, uint64_t file_bytes, layout *stored);

enum { NPY_HEADER_BYTES = 128 };

// The header of a one-dimensional array.
void npy_make_header(distscan_dtype dtype, uint64_t count, char bytes[NPY_HEADER_BYTES]);

#endif
