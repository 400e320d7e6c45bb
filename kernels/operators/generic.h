// How a generic operator is defined: one whose values may be structs of any size, and that needs no
// identity. A user's operator is one. Compiles as C and as CUDA.
//
//   NAME_in, NAME_term, NAME_acc, NAME_out   what is stored, loaded, carried and written
//   NAME_traits                              a set of ds_trait
//   NAME_load(params, index)                 the term of an element
//   NAME_from_term(conversion, term, row)    as an acc; `row` is its place along the whole axis
//   NAME_combine, NAME_to_output, NAME_from_output, NAME_start    as in define.h
//
// A row is X(name, op, in, out, coeff), the last being NONE for an operator that has none.
#ifndef DS_KERNELS_OPERATORS_GENERIC_H
#define DS_KERNELS_OPERATORS_GENERIC_H

#include "kernels/operators/define.h"
#include "kernels/params.h"

#define DS_GENERIC_TRAITS (DS_GENERIC | DS_NEEDS_SEED | DS_HEAVY)

// For an operator whose terms are its input.
#define DS_DEFINE_PLAIN_LOAD(name)                                                                 \
  typedef name##_in name##_term;                                                                   \
  DS_INLINE name##_term name##_load(const ds_params *params, uint64_t index) {                     \
    return ((const name##_in *)params->in)[index];                                                 \
  }

// Of a row of the parameters' arrays, as it lies in memory.
DS_INLINE uint64_t ds_row_along_axis(const ds_params *params, uint64_t row) {
  return (params->generic.first_row + row) % params->generic.line_rows;
}

#endif
