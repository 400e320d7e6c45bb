// What a scan means, checked and with its defaults filled in. It never changes after that.
#ifndef DS_ENGINE_DESCRIPTION_H
#define DS_ENGINE_DESCRIPTION_H

#include "distscan_core.h"
#include "kernels/carry_type.h"

typedef struct ds_description {
  distscan_description given;       // its pointers only tell whether there was a value
  distscan_strategy asked_strategy; // the given one is SEEDED for DEFAULT and PIPELINED
  ds_operator op;                   // for one line without segments
  ds_user_code user;
  ds_carry_type carry;
  ds_value init, stored_coeff;
  distscan_value constant_coeff; // as the operator's step takes it
  ds_affine line;                // the whole array, for a closed form
  ds_check check;
  bool exact;      // it is asked for, and changes something
  size_t key_size; // of a key or flag; 0 without
} ds_description;

// Local. `op` is NULL, or an operator that the table does not list.
distscan_status ds_read_description(const distscan_description *given, const ds_operator *op,
                                    ds_description *description);

// Local. Fails unless the description can serve segments or a batch, which have no one offset.
distscan_status ds_check_many_offsets(const ds_description *description);

// Local. The same for a block-cyclic array.
distscan_status ds_check_cyclic(const ds_description *description);

static inline int ds_variants_of(const distscan_description *d) {
  const bool is_wider = d->op == DISTSCAN_LINEAR && d->out_dtype == DISTSCAN_COMPLEX64 &&
                        d->coeff_dtype == DISTSCAN_COMPLEX128;
  return (d->skip_nan ? DS_SKIPS_NAN : 0) | (d->float32_carry ? DS_FLOAT32_CARRY : 0) |
         (is_wider ? DS_WIDER_COEFFS : 0);
}

static inline const char *ds_operator_name(const distscan_description *d) {
  return d->join ? "join" : distscan_op_name(d->op);
}

// Of the elements of its input and output, as far as the library can know it.
static inline size_t ds_alignment_of(const distscan_description *d, size_t size) {
  if (d->join) return 1;
  return ds_is_complex(d->dtype) ? size / 2 : size;
}

static inline bool ds_marks_segments(const ds_description *description) {
  return description->key_size || description->given.segment_length;
}

// Only to tell whether an overflow in the last step of a shard shows in the next.
static inline bool ds_needs_next_keys(const ds_description *description) {
  return description->key_size && description->check != DS_CHECK_NONE &&
         description->given.form == DISTSCAN_EXCLUSIVE;
}

static inline bool ds_reads_coeffs(const ds_description *description) {
  return description->given.op == DISTSCAN_LINEAR && !description->given.constant_coeff;
}

#endif
