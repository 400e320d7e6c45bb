// Turns input into the type that its operator reads, a cache-sized block at a time.
#ifndef DS_KERNELS_CPU_CONVERT_H
#define DS_KERNELS_CPU_CONVERT_H

#include "kernels/operator.h"

// Gives `in` itself if the operator has no conversion, and otherwise `buffer`, filled.
const void *ds_cpu_convert(const ds_operator *op, const void *in, size_t count, void *buffer);

#endif
