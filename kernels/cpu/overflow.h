// Finds the first overflow of an integer sum from its finished, wrapped values alone.
#ifndef DS_KERNELS_CPU_OVERFLOW_H
#define DS_KERNELS_CPU_OVERFLOW_H

#include <stddef.h>

#include "kernels/job.h"

// The first i whose step from values[i - 1] overflowed, or `count` if none did. Elements are
// `size` bytes wide, and `before` stands in for values[-1].
size_t ds_first_overflow(const void *before, const void *values, size_t count, size_t size,
                         ds_check check);

#endif
