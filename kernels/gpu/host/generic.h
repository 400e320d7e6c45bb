// Cuts the batch of a generic scan into boxes, in which each thread has one run of slots.
#ifndef DS_KERNELS_GPU_HOST_GENERIC_H
#define DS_KERNELS_GPU_HOST_GENERIC_H

#include "kernels/backend.h"

// They are not yet counted.
ds_boxes ds_generic_boxes(const ds_worker *worker, const ds_params *params);

#endif
