// How a box of an array moves: as spans of memory, which follow each other along one axis.
#ifndef DS_KERNELS_GPU_HOST_SPANS_H
#define DS_KERNELS_GPU_HOST_SPANS_H

#include "kernels/backend.h"

// Sets where each array lies in memory. One that the scan does not have keeps a size of 0.
void ds_describe_arrays(const ds_worker *worker, const ds_params *params, ds_boxes *boxes);

// Sets where the box's part of one of its arrays lies on the chip, and gives its bytes there.
// Unless it `minds_address`, that is as if the array were aligned.
int64_t ds_lay_out_spans(ds_spans *spans, const ds_boxes *boxes, bool minds_address);

// The function of backend.h's table.
bool ds_cuda_reads_in_place(const ds_view *view, size_t size, const uint64_t extents[DS_AXES]);

#endif
