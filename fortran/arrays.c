#include "fortran/arrays.h"

#include <math.h>
#include <string.h>

#include "base/element.h"

// Compilers give one type several codes.
distscan_dtype ds_dtype_of(ds_array *array) {
  static const struct {
    CFI_type_t code;
    distscan_dtype dtype;
  } types[] = {{CFI_type_int8_t, DISTSCAN_INT8},
               {CFI_type_signed_char, DISTSCAN_INT8},
               {CFI_type_int16_t, DISTSCAN_INT16},
               {CFI_type_short, DISTSCAN_INT16},
               {CFI_type_int32_t, DISTSCAN_INT32},
               {CFI_type_int, DISTSCAN_INT32},
               {CFI_type_int64_t, DISTSCAN_INT64},
               {CFI_type_long, DISTSCAN_INT64},
               {CFI_type_long_long, DISTSCAN_INT64},
               {CFI_type_float, DISTSCAN_FLOAT32},
               {CFI_type_double, DISTSCAN_FLOAT64},
               {CFI_type_float_Complex, DISTSCAN_COMPLEX64},
               {CFI_type_double_Complex, DISTSCAN_COMPLEX128},
               {CFI_type_Bool, DISTSCAN_BOOL}};
  for (size_t i = 0; i < DS_LENGTH(types); i++)
    if (array->type == types[i].code) return types[i].dtype;
  return DISTSCAN_DTYPE_DEFAULT;
}

bool ds_holds_integers(ds_array *array) { return ds_is_signed_integer(ds_dtype_of(array)); }

distscan_dtype ds_dtype_of_bits(ds_array *array) {
  static const distscan_dtype by_size[] = {
      [1] = DISTSCAN_INT8, [2] = DISTSCAN_INT16, [4] = DISTSCAN_INT32, [8] = DISTSCAN_INT64};
  const distscan_dtype own = ds_dtype_of(array);
  if (array->elem_len > 8 || ds_is_float(own) || ds_is_complex(own)) return DISTSCAN_DTYPE_DEFAULT;
  return by_size[array->elem_len];
}

bool ds_is_assumed_size(ds_array *array) {
  return array && array->rank > 0 && array->dim[array->rank - 1].extent == -1;
}

uint64_t ds_extent_of(ds_array *array, int dim) {
  return array->dim[dim].extent > 0 ? (uint64_t)array->dim[dim].extent : 0;
}

uint64_t ds_count_of(ds_array *array) {
  uint64_t count = 1;
  for (int dim = 0; dim < array->rank; dim++) count *= ds_extent_of(array, dim);
  return count;
}

bool ds_is_contiguous(ds_array *array) {
  CFI_index_t bytes = (CFI_index_t)array->elem_len;
  for (int dim = 0; dim < array->rank; bytes *= array->dim[dim++].extent)
    if (array->dim[dim].extent > 1 && array->dim[dim].sm != bytes) return ds_count_of(array) == 0;
  return true;
}

// ---- Integers ----

static void *element_at(ds_array *array, uint64_t index) {
  char *element = array->base_addr;
  for (int dim = 0; dim < array->rank; dim++) {
    element += (CFI_index_t)index % array->dim[dim].extent * array->dim[dim].sm;
    index /= (uint64_t)array->dim[dim].extent;
  }
  return element;
}

int64_t ds_get_integer(ds_array *array, uint64_t index) {
  return (int64_t)ds_integer_at(ds_dtype_of(array), element_at(array, index), 0);
}

void ds_put_integer(ds_array *array, uint64_t index, uint64_t value) {
  if (array) ds_put_bits(array->elem_len, element_at(array, index), 0, value);
}

bool ds_can_hold(ds_array *array, uint64_t value) {
  return !array || value >> (8 * array->elem_len - 1) == 0;
}

// ---- Numbers, by way of a long double, which holds each ----

static distscan_dtype part_of(distscan_dtype dtype) {
  if (dtype == DISTSCAN_COMPLEX64) return DISTSCAN_FLOAT32;
  return dtype == DISTSCAN_COMPLEX128 ? DISTSCAN_FLOAT64 : dtype;
}

static long double part_at(distscan_dtype dtype, const void *number, size_t part) {
  if (part > 0 && !ds_is_complex(dtype)) return 0;
  if (ds_is_float(part_of(dtype))) return ds_real_at(part_of(dtype), number, part);
  return (long double)(int64_t)ds_integer_at(dtype, number, 0);
}

bool ds_convert(ds_array *scalar, distscan_dtype to, ds_number *number) {
  const distscan_dtype from = ds_dtype_of(scalar);
  if (!from || scalar->rank > 0) return false;
  for (size_t part = 0; part < 2; part++) {
    const long double value = part_at(from, scalar->base_addr, part);
    if (ds_is_float(part_of(to)))
      ds_put_real(part_of(to), number, part, (double)value);
    else if (!(value >= -0x1p63L && value < 0x1p63L))
      return false;
    else if (part == 0)
      ds_put_bits(ds_size_of(to), number, 0, (uint64_t)(int64_t)value);
    const long double taken = part_at(to, number, part);
    if (taken != value && !(isnan(taken) && isnan(value))) return false;
  }
  return true;
}
