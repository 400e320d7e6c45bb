// backend.h has the rest of pack.c.
#ifndef DS_KERNELS_CPU_PACK_H
#define DS_KERNELS_CPU_PACK_H

#include <stdint.h>

// On this thread, so many elements of `shared`, which is a ds_packing.
void ds_pack_part(const void *shared, uint64_t first, uint64_t count);

#endif
