// Which GPU each rank of a node takes. Pure: it calls neither MPI nor CUDA.
#ifndef DS_COMM_BINDING_H
#define DS_COMM_BINDING_H

#include "base/gpus.h"

// Sets `ordinals[rank]` to an index into `seen[rank]`, or to -1 for a rank that sees no GPU.
//
// The ranks with the fewest GPUs to choose from choose first, and each takes the least used. That
// spreads them as evenly as can be wherever any two views are nested or apart, as a launcher's are.
// If all have the same view, it is the rank modulo the number of GPUs.
void ds_bind_gpus(const ds_gpu_list *seen, int ranks, int *ordinals);

#endif
