// What the files of one instruction set give each other. The build defines DS_ISA as its name.
#ifndef DS_KERNELS_CPU_SIMD_PARTS_H
#define DS_KERNELS_CPU_SIMD_PARTS_H

#include "kernels/cpu/simd/isa.h"

#define DS_PASTE(stem, isa) stem##_##isa
#define DS_OF_ISA(stem) DS_APPLY(DS_PASTE, stem, DS_ISA)

extern const ds_isa DS_OF_ISA(ds_isa);

void DS_OF_ISA(ds_cast)(const ds_cast *cast, const void *in, void *out, size_t count);
void DS_OF_ISA(ds_compare_keys)(size_t size, const void *lower, const void *upper, size_t count,
                                bool *differ);
void DS_OF_ISA(ds_sum_exactly)(const ds_params *params, uint64_t scan, ds_exact_sum *sum,
                               uint64_t row, uint64_t rows, bool has_results);

#endif
