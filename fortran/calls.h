// The C side of module distscan, which declares the same in Fortran.
#ifndef DS_FORTRAN_CALLS_H
#define DS_FORTRAN_CALLS_H

#include <stdio.h>

#include "distscan.h"
#include "fortran/arrays.h"

typedef struct ds_fortran_outcome {
  int status;
  char message[1024];
} ds_fortran_outcome;

typedef struct ds_fortran_choices {
  int op, form, dim, has_dim, reverse, skip_nan, exact, check_overflow;
} ds_fortran_choices;

void ds_fortran_create(int comm, int backend, int threads, distscan_context **context,
                       ds_fortran_outcome *done);
void ds_fortran_count(int comm, ds_array *count, ds_array *offset, ds_array *total,
                      ds_fortran_outcome *done);
void ds_fortran_scan(distscan_context *context, const ds_fortran_choices *chosen, ds_array *array,
                     ds_array *out, ds_array *init, ds_array *keys, ds_array *flags,
                     ds_array *segment_length, ds_array *coeff, ds_array *total,
                     ds_fortran_outcome *done);
void ds_fortran_compact(distscan_context *context, ds_array *array, ds_array *keep, ds_array *kept,
                        ds_array *out, ds_array *offset, ds_array *total, ds_fortran_outcome *done);
void ds_fortran_partition(distscan_context *context, ds_array *weights, ds_array *bounds,
                          ds_fortran_outcome *done);

// These three give whether all is well.
static inline bool ds_end_with(ds_fortran_outcome *done, distscan_status status,
                               const char *message) {
  done->status = (int)status;
  if (status) snprintf(done->message, sizeof done->message, "%s", message);
  return !status;
}

static inline bool ds_succeeds(ds_fortran_outcome *done, distscan_status status) {
  return ds_end_with(done, status, distscan_last_error());
}

// Collective: no rank goes on if one has a problem.
static inline bool ds_all_are_ready(ds_fortran_outcome *done, const distscan_context *context,
                                    const char *problem) {
  if (!context)
    return ds_end_with(done, DISTSCAN_ERROR_ARGUMENT, "the context has not been created");
  return ds_succeeds(done, distscan_agree(context, problem)) && !problem;
}

// gfortran also describes a section such as x(3:1) so.
#define DS_NO_SIZE "an assumed-size array has no size; pass a section x(i:j), with j at least i - 1"

#endif
