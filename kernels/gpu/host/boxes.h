// Cuts a batch into the boxes that are the pipeline's tiles. The cut decides how floats are
// grouped, so it depends on neither the arrays' addresses nor the number of SMs.
#ifndef DS_KERNELS_GPU_HOST_BOXES_H
#define DS_KERNELS_GPU_HOST_BOXES_H

#include "kernels/backend.h"

// Sets the kernel's threads and the usual ring. Each launch then has a ring to suit its boxes.
void ds_fit_boxes(const ds_worker *worker, ds_kernel *kernel);

// For a worker whose scan is in boxes. Fewer rows never publish more totals.
ds_boxes ds_cut_into_boxes(const ds_worker *worker, const ds_params *params, ds_ring *ring);

#endif
