// A Fortran scan as a description and its arguments. C has the dimensions in the opposite order.
#include "base/element.h"
#include "fortran/calls.h"

typedef int64_t strides[DISTSCAN_MAX_DIMENSIONS];

typedef struct call {
  distscan_description description;
  distscan_arguments arguments;
  ds_array *array;
  bool is_flat; // several dimensions as one line, in array element order
  uint64_t shape[DISTSCAN_MAX_DIMENSIONS];
  strides in, out, keys, coeffs;
  ds_number init, coeff;
} call;

// Each function gives its problem, or NULL.

static const char *read_shape(call *c, const ds_fortran_choices *chosen) {
  const int rank = (unsigned char)c->array->rank;
  if (chosen->has_dim && (chosen->dim < 1 || chosen->dim > rank))
    return "dim must be from 1 to the rank of the array";
  c->is_flat = !chosen->has_dim && rank != 1;
  c->arguments.shape = c->shape, c->shape[0] = ds_count_of(c->array);
  if (c->is_flat) return NULL;
  c->arguments.dimensions = rank, c->arguments.axis = chosen->has_dim ? rank - chosen->dim : 0;
  for (int dim = 0; dim < rank; dim++) c->shape[rank - 1 - dim] = ds_extent_of(c->array, dim);
  return NULL;
}

// It has the shape of the array, with `extra` more along the axis. An input's extent of 1
// broadcasts.
static bool conforms(const call *c, ds_array *given, uint64_t extra, bool is_input,
                     int64_t *steps) {
  if (c->is_flat && given->rank == 1) {
    steps[0] = given->dim[0].sm;
    return ds_count_of(given) == c->shape[0] + extra;
  }
  if (given->rank != c->array->rank || (c->is_flat && extra)) return false;
  for (int dim = 0; dim < given->rank; dim++) {
    const int axis = given->rank - 1 - dim;
    const bool fits = ds_extent_of(given, dim) ==
                      ds_extent_of(c->array, dim) + (axis == c->arguments.axis ? extra : 0);
    if (!fits && !(is_input && !c->is_flat && ds_extent_of(given, dim) == 1)) return false;
    steps[axis] = fits ? given->dim[dim].sm : 0;
  }
  if (c->is_flat) steps[0] = (int64_t)given->elem_len;
  return true;
}

static const char *read_arrays(call *c, ds_array *out) {
  distscan_description *d = &c->description;
  d->dtype = ds_dtype_of(c->array), d->out_dtype = ds_dtype_of(out);
  if (!d->dtype || !d->out_dtype)
    return "a scan takes integers, real32 or real64, complex numbers of those, or logical(c_bool)";
  conforms(c, c->array, 0, true, c->in);
  if (!conforms(c, out, d->form == DISTSCAN_OFFSETS, false, c->out))
    return d->form == DISTSCAN_OFFSETS
               ? "offsets need an out of the array's shape, but with one more along dim"
               : "out must have the shape of the array";
  c->arguments.in = c->array->base_addr, c->arguments.in_strides = c->in;
  c->arguments.out = out->base_addr, c->arguments.out_strides = c->out;
  return NULL;
}

static const char *read_segments(call *c, ds_array *keys, ds_array *flags, ds_array *length) {
  distscan_description *d = &c->description;
  if (length && (!ds_holds_integers(length) || length->rank > 0 || ds_get_integer(length, 0) < 1))
    return "segment_length must be one positive integer";
  if (length) d->segment_length = (uint64_t)ds_get_integer(length, 0);
  if (keys && flags) return "a scan takes keys or flags, not both";
  ds_array *marks = keys ? keys : flags;
  if (!marks) return NULL;
  if (!ds_dtype_of_bits(marks)) return "keys and flags must be integer or logical";
  if (!conforms(c, marks, 0, true, c->keys)) return "keys and flags must have the array's shape";
  *(keys ? &d->key_dtype : &d->flag_dtype) = ds_dtype_of_bits(marks);
  c->arguments.keys = marks->base_addr, c->arguments.key_strides = c->keys;
  return NULL;
}

static const char *read_coeff(call *c, ds_array *coeff) {
  distscan_description *d = &c->description;
  if (!coeff) return NULL;
  d->coeff_dtype = ds_dtype_of(coeff);
  if (!d->coeff_dtype) return "coeff is not of a type that a scan takes";
  if (coeff->rank > 0) {
    c->arguments.coeffs = coeff->base_addr, c->arguments.coeff_strides = c->coeffs;
    return conforms(c, coeff, 0, true, c->coeffs) ? NULL : "coeff must have the array's shape";
  }
  d->coeff_dtype = ds_is_float(d->out_dtype) ? DISTSCAN_FLOAT64 : d->out_dtype;
  if (ds_is_complex(d->out_dtype)) d->coeff_dtype = DISTSCAN_COMPLEX128;
  d->constant_coeff = &c->coeff;
  return ds_convert(coeff, d->coeff_dtype, &c->coeff) ? NULL
                                                      : "coeff does not suit the scan's type";
}

static const char *read_states(call *c, ds_array *init, ds_array *total) {
  const distscan_dtype type = c->description.out_dtype;
  if (init && !ds_convert(init, type, &c->init))
    return "init must be one number that the output's type holds exactly";
  if (init) c->description.init = &c->init;
  if (!total) return NULL;
  uint64_t lines = 1;
  for (int axis = 0; axis < c->arguments.dimensions; axis++)
    lines *= axis == c->arguments.axis ? 1 : c->shape[axis];
  c->arguments.finals = total->base_addr;
  return ds_dtype_of(total) == type && ds_count_of(total) == lines && ds_is_contiguous(total)
             ? NULL
             : "total must be contiguous, of the output's type, and have one element for each line";
}

static const char *check_layout(const call *c, ds_array *given) {
  if (ds_is_assumed_size(given)) return DS_NO_SIZE;
  return given && c->is_flat && given->rank > 1 && !ds_is_contiguous(given)
             ? "a section of several dimensions needs dim, unless it is contiguous"
             : NULL;
}

void ds_fortran_scan(distscan_context *context, const ds_fortran_choices *chosen, ds_array *array,
                     ds_array *out, ds_array *init, ds_array *keys, ds_array *flags,
                     ds_array *segment_length, ds_array *coeff, ds_array *total,
                     ds_fortran_outcome *done) {
  call c = {.description = {.size = sizeof c.description,
                            .op = (distscan_op)chosen->op,
                            .form = (distscan_form)chosen->form,
                            .reverse = chosen->reverse,
                            .skip_nan = chosen->skip_nan,
                            .exact = chosen->exact,
                            .check_overflow = chosen->check_overflow},
            .arguments = {.size = sizeof c.arguments},
            .array = array};
  ds_array *const arrays[] = {array, out, keys, flags, coeff};
  const char *problem = read_shape(&c, chosen);
  for (size_t i = 0; i < sizeof arrays / sizeof(ds_array *) && !problem; i++)
    problem = check_layout(&c, arrays[i]);
  if (!problem) problem = read_arrays(&c, out ? out : array);
  if (!problem) problem = read_segments(&c, keys, flags, segment_length);
  if (!problem) problem = read_coeff(&c, coeff);
  if (!problem) problem = read_states(&c, init, total);
  if (ds_all_are_ready(done, context, problem))
    ds_succeeds(done, distscan_run_once(context, &c.description, &c.arguments, NULL));
}
