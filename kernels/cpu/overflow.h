// Finds the first overflow of one line where the steps of its scan do not. Each function takes
// `count` elements from `first` on, in the order of the scan.
#ifndef DS_KERNELS_CPU_OVERFLOW_H
#define DS_KERNELS_CPU_OVERFLOW_H

#include "kernels/operator.h"

// Lowers `*first` to `index`. Threads may do so at once.
void ds_note_overflow(uint64_t *first, uint64_t index);

// A sum's steps into these outputs, from the finished, wrapped values alone. The seed is before the
// first output, and the end counts as one more after the last.
void ds_check_sums(const ds_operator *op, const ds_params *params, uint64_t first, uint64_t count);

// A product's wrapped values do not show an overflow, so these look at what is to be multiplied:
// each factor by minus the product before it, and each of a shard's own products by the seed.
void ds_check_negated_products(const ds_operator *op, const ds_params *params, uint64_t first,
                               const void *factors, size_t count, const ds_carry *before);
void ds_check_offset_products(const ds_operator *op, const ds_params *params, uint64_t first,
                              uint64_t count);

#endif
