// A user's functions see a block side by side: in the arrays, or else in the thread's room.
#ifndef DS_KERNELS_CPU_FUSED_H
#define DS_KERNELS_CPU_FUSED_H

#include "kernels/cpu/room.h"

// Gives the block its terms, and a place for its results. `first` is its first row in the scan.
void ds_load_for_user(const ds_chunk *chunk, uint64_t first, ds_row_block *block);
void ds_store_for_user(const ds_chunk *chunk, const ds_row_block *block);

#endif
