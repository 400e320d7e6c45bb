// What the ranks of a node know of each other's GPUs and cores.
#ifndef DS_COMM_NODE_H
#define DS_COMM_NODE_H

#include "base/cores.h"
#include "base/gpus.h"
#include "comm/ranks.h"

// Collective. Which of the GPUs that it sees this rank should take; -1 if it sees none.
distscan_status ds_choose_gpu(const ds_ranks *ranks, const ds_gpu_list *visible, int *ordinal);

// Collective. How many threads fit on this rank's `cores`, beside the other ranks.
distscan_status ds_choose_threads(const ds_ranks *ranks, const ds_cores *cores, int *threads);

typedef struct ds_gpu_sharing {
  int ranks_on_gpu;   // this one included; 0 if it has no GPU
  int same_nccl_host; // of those, the ones that NCCL takes to be on this rank's host
} ds_gpu_sharing;

// Collective. `uuid` is that of this rank's GPU, or NULL.
distscan_status ds_find_gpu_sharing(const ds_ranks *ranks, const ds_uuid *uuid,
                                    ds_gpu_sharing *sharing);

#endif
