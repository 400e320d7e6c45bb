// Numbers the distinct keys of all ranks from 0, alike on every rank.
#ifndef DS_ENGINE_NUMBERING_H
#define DS_ENGINE_NUMBERING_H

#include "comm/ranks.h"

// Collective. Gives the number of each of this rank's keys, and how many numbers there are. Its
// memory grows with the distinct keys alone.
distscan_status ds_number_keys(const ds_ranks *ranks, const void *keys, distscan_dtype dtype,
                               uint64_t count, uint32_t *numbers, uint32_t *distinct);

#endif
