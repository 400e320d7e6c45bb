// Fortran's arrays and numbers, as their descriptors give them. NULL is an absent argument.
#ifndef DS_FORTRAN_ARRAYS_H
#define DS_FORTRAN_ARRAYS_H

#include <ISO_Fortran_binding.h>
#include <stdbool.h>

#include "distscan_types.h"

typedef const CFI_cdesc_t ds_array;

// DISTSCAN_DTYPE_DEFAULT if no scan takes it.
distscan_dtype ds_dtype_of(ds_array *array);
bool ds_holds_integers(ds_array *array);

// The integer type of its elements' size, for keys and flags.
distscan_dtype ds_dtype_of_bits(ds_array *array);

// An array x(*) does not know its last extent.
bool ds_is_assumed_size(ds_array *array);
uint64_t ds_extent_of(ds_array *array, int dim);
uint64_t ds_count_of(ds_array *array);
bool ds_is_contiguous(ds_array *array);

// In array element order.
int64_t ds_get_integer(ds_array *array, uint64_t index);
void ds_put_integer(ds_array *array, uint64_t index, uint64_t value);
bool ds_can_hold(ds_array *array, uint64_t value);

// Room for a number of any type.
typedef union ds_number {
  distscan_value real;
  float complex64[2];
  double complex128[2];
} ds_number;

// Gives false if `scalar` is no number, or `to` has not that very one.
bool ds_convert(ds_array *scalar, distscan_dtype to, ds_number *number);

#endif
