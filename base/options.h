// What follows from a caller's options alone.
#ifndef DS_BASE_OPTIONS_H
#define DS_BASE_OPTIONS_H

#include <stdbool.h>

#include "base/names.h"
#include "distscan_core.h"

static inline distscan_description ds_description_in(const distscan_options *options) {
  return (distscan_description){.size = sizeof(distscan_description),
                                .dtype = options->dtype,
                                .out_dtype = options->out_dtype,
                                .op = options->op,
                                .form = options->form,
                                .init = options->init,
                                .reverse = options->reverse,
                                .skip_nan = options->skip_nan,
                                .check_overflow = options->check_overflow,
                                .exact = options->exact,
                                .key_dtype = options->key_dtype,
                                .flag_dtype = options->flag_dtype,
                                .segment_length = options->segment_length,
                                .constant_coeff = options->constant_coeff,
                                .coeff_dtype = options->coeff_dtype,
                                .enqueue_only = options->enqueue_only,
                                .strategy = options->strategy,
                                .tile = options->tile,
                                .chain = options->chain,
                                .block_size = options->block_size,
                                .affine_base = options->affine_base,
                                .affine_stride = options->affine_stride};
}

// Fails, with the reason, if the library has no such scan.
static inline distscan_status ds_check_types(distscan_op op, distscan_dtype dtype,
                                             distscan_dtype out_dtype) {
  return distscan_check_description(&(distscan_description){
      .size = sizeof(distscan_description), .op = op, .dtype = dtype, .out_dtype = out_dtype});
}

static inline bool ds_needs_floats(distscan_op op) {
  return ds_check_types(op, DISTSCAN_INT64, DISTSCAN_INT64) != DISTSCAN_SUCCESS;
}

static inline bool ds_has_segments(const distscan_options *options) {
  return options->key_dtype || options->flag_dtype || options->segment_length;
}

// Whether it has segments or is a batch, and so has no one offset or total.
static inline bool ds_has_many_offsets(const distscan_options *options) {
  return ds_has_segments(options) || options->outer > 1 || options->inner > 1;
}

static inline distscan_dtype ds_coeff_dtype_of(const distscan_options *options) {
  return options->coeff_dtype ? options->coeff_dtype : options->out_dtype;
}

// Whether `exact` is set, and changes anything.
static inline bool ds_sums_exactly(const distscan_options *options) {
  return options->exact && options->op == DISTSCAN_SUM && ds_is_float(options->dtype);
}

#endif
