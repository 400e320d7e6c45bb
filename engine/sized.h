// Public structs start with their size, so a program built against an older or newer header works.
#ifndef DS_ENGINE_SIZED_H
#define DS_ENGINE_SIZED_H

#include "distscan_types.h"

// Copies the caller's struct over ours; what it lacks becomes zero, the default. A field that we
// do not know must be zero. NULL gives all defaults.
distscan_status ds_read_sized(const char *type, const void *theirs, void *ours, size_t our_size);

// Fails unless `theirs` is NULL or has its size set.
distscan_status ds_check_sized(const char *type, const void *theirs);

// Copies as much of our struct as the caller's holds, its size apart. NULL is ignored.
void ds_write_sized(const void *ours, size_t our_size, void *theirs);

#endif
