// Affine integers on the CPU: finding them, making them again, and their sums in closed form.
#ifndef DS_KERNELS_CPU_AFFINE_H
#define DS_KERNELS_CPU_AFFINE_H

#include "kernels/operator.h"

enum { DS_CPU_TAG_ITEMS = 2048 };

// Tags the stretches that end after element `from`, and no later than `to`.
void ds_cpu_tag(const ds_operator *op, const ds_params *params, uint64_t from, uint64_t to);

// The input from `first` on: where it lies, or if any of it is tagged, rebuilt in `buffer`.
const void *ds_cpu_input(const ds_operator *op, const ds_params *params, uint64_t first,
                         size_t count, void *buffer);

// Writes the sums of the `line` from element `first` on.
void ds_cpu_closed_form(const ds_operator *op, const ds_params *params, uint64_t first,
                        size_t count);

#endif
