// What one kernel is asked to do, in terms common to every back end. Compiles as C and as CUDA.
#ifndef DS_KERNELS_JOB_H
#define DS_KERNELS_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "distscan_types.h"
#include "kernels/affine.h"

// What a stretch of the array hands to the next: the operator's accumulator, which may be wider
// than the output. All zeros is the empty carry.
typedef struct ds_carry {
  uint64_t accumulator[2];
  uint64_t filled;
} ds_carry;

// Signed and unsigned types share kernels; only the overflow check tells them apart.
typedef enum ds_check { DS_CHECK_NONE, DS_CHECK_SIGNED, DS_CHECK_UNSIGNED } ds_check;

// How an input that its operator cannot read as it lies is stored. All zeros for any other.
typedef struct ds_conversion {
  distscan_dtype from;
  uint32_t size;
  uint32_t sign_bit, most; // for an integer: 0 if it has no sign; 1 for bool, else all ones
  bool skips_nan;          // which is then read as the operator's start
} ds_conversion;

// Every pointer is into the back end's own memory.
typedef struct ds_job {
  const void *in;
  void *out;
  uint64_t count;             // never 0
  const ds_carry *seed;       // all that precedes in[0]
  ds_carry *end;              // the seed and all of `in`: reduce and scan write it, fixup reads it
  uint64_t *overflow;         // if `check`: lowered to the index of the first output that overflows
  uint64_t *negated_overflow; // NULL, or the same for a product's scan from -1 in place of 1
  ds_check check;
  ds_conversion conversion;
  bool exclusive;
  bool reverse;    // from in[count - 1] down; `overflow` then counts from that end
  bool append_end; // scan also writes the end to out[count]
  ds_tags tags;    // reduce writes them, scan reads them
  ds_affine line;  // in place of `in`, for a closed form
} ds_job;

// Joins the totals of the ranks, in the order of the scan.
typedef struct ds_fold {
  const ds_carry *preface; // what goes before them all
  const ds_carry *totals;  // the first; the next is `step` further on
  int step;
  int place;              // of this rank's own
  ds_carry *offset, *end; // before it (untouched at place 0), and with it
} ds_fold;

#endif
