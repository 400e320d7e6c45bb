// All but the scan.
#include "fortran/calls.h"

#include <stdlib.h>

// MPI_Comm_f2c would abort.
static MPI_Comm comm_of(int handle) {
  int has_begun = 0, has_ended = 0;
  MPI_Initialized(&has_begun), MPI_Finalized(&has_ended);
  return has_begun && !has_ended ? MPI_Comm_f2c(handle) : MPI_COMM_NULL;
}

void ds_fortran_create(int comm, int backend, int threads, distscan_context **context,
                       ds_fortran_outcome *done) {
  const distscan_config config = {
      .size = sizeof config, .backend = (distscan_backend)backend, .threads = threads};
  ds_succeeds(done, distscan_context_create(comm_of(comm), &config, context));
}

static bool is_room_for(ds_array *integers, uint64_t count) {
  return !integers || (ds_holds_integers(integers) && ds_count_of(integers) == count);
}

static void refuse_narrow_kind(ds_fortran_outcome *done) {
  ds_end_with(done, DISTSCAN_ERROR_OVERFLOW,
              "the total over all ranks does not fit the kind of a result; use integer(int64)");
}

// ---- Offsets ----

static const char *read_counts(ds_array *count, ds_array *offset, ds_array *total, size_t length,
                               uint64_t *counts) {
  if (ds_is_assumed_size(count)) return DS_NO_SIZE;
  if (!ds_holds_integers(count)) return "count must be integer";
  if (!is_room_for(offset, length) || !is_room_for(total, length))
    return "offset and total must be integer, and of the size of count";
  for (size_t i = 0; i < length; i++) {
    if (ds_get_integer(count, i) < 0) return "a count is negative";
    counts[i] = (uint64_t)ds_get_integer(count, i);
  }
  return NULL;
}

static void write_offsets(ds_array *offset, ds_array *total, size_t length, const uint64_t *offsets,
                          const uint64_t *totals, ds_fortran_outcome *done) {
  for (size_t i = 0; i < length && !done->status; i++) // by the totals, so that all ranks fail
    if (!ds_can_hold(offset, totals[i]) || !ds_can_hold(total, totals[i])) refuse_narrow_kind(done);
  for (size_t i = 0; i < length && !done->status; i++)
    ds_put_integer(offset, i, offsets[i]), ds_put_integer(total, i, totals[i]);
}

// One more count is of the ranks that have a problem.
void ds_fortran_count(int comm, ds_array *count, ds_array *offset, ds_array *total,
                      ds_fortran_outcome *done) {
  const size_t length = ds_count_of(count);
  uint64_t *counts = calloc(2 * (length + 1), sizeof *counts);
  if (!counts) { // this fails the others too
    distscan_count_offsets(comm_of(comm), NULL, 1, NULL, NULL);
    ds_end_with(done, DISTSCAN_ERROR_MEMORY, "out of memory");
    return;
  }
  uint64_t *totals = counts + length + 1;
  const char *problem = read_counts(count, offset, total, length, counts);
  counts[length] = problem != NULL;
  ds_succeeds(done, distscan_count_offsets(comm_of(comm), counts, length + 1, counts, totals));
  if (!done->status && totals[length] > 0)
    ds_end_with(done, DISTSCAN_ERROR_ARGUMENT,
                problem ? problem : "another rank's count, offset or total is not valid");
  write_offsets(offset, total, length, counts, totals, done);
  free(counts);
}

// ---- Compaction ----

// Of all that has one value of the last index.
static size_t item_size_of(ds_array *array) {
  size_t size = array->elem_len;
  for (int dim = 0; dim < array->rank - 1; dim++) size *= ds_extent_of(array, dim);
  return size;
}

static const char *check_items(ds_array *array, ds_array *out, uint64_t count) {
  if (ds_is_assumed_size(array) || ds_is_assumed_size(out)) return DS_NO_SIZE;
  if (array->rank == 0 || ds_extent_of(array, array->rank - 1) != count)
    return "keep must have the size of the array's last dimension";
  if (out->type != array->type || out->rank != array->rank ||
      item_size_of(out) != item_size_of(array) || ds_extent_of(out, out->rank - 1) < count)
    return "out must have the array's type, and room for all of its items";
  return ds_is_contiguous(array) && ds_is_contiguous(out) ? NULL : "the arrays must be contiguous";
}

void ds_fortran_compact(distscan_context *context, ds_array *array, ds_array *keep, ds_array *kept,
                        ds_array *out, ds_array *offset, ds_array *total,
                        ds_fortran_outcome *done) {
  const uint64_t count = ds_count_of(keep);
  if (!out) out = array;
  const char *problem = check_items(array, out, count);
  if (!is_room_for(kept, 1) || !is_room_for(offset, 1) || !is_room_for(total, 1))
    problem = "kept, offset and total must each be one integer";
  else if (!ds_can_hold(kept, count))
    problem = "the size of keep does not fit the kind of kept";
  distscan_kept found = {.size = sizeof found};
  if (!ds_all_are_ready(done, context, problem) ||
      !ds_succeeds(done,
                   distscan_compact(context, array->base_addr, keep->base_addr, out->base_addr,
                                    count, item_size_of(array), NULL, &found)))
    return;
  ds_put_integer(kept, 0, found.own);
  write_offsets(offset, total, 1, &found.first, &found.count, done);
}

// ---- Partitions ----

static const char *check_weights(ds_array *weights, ds_array *bounds) {
  if (ds_is_assumed_size(weights) || ds_is_assumed_size(bounds)) return DS_NO_SIZE;
  if (!ds_dtype_of(weights)) return "the weights must be integer, real(real32) or real(real64)";
  if (!ds_is_contiguous(weights)) return "the weights must be contiguous";
  if (!ds_holds_integers(bounds) || ds_count_of(bounds) < 2)
    return "bounds must be two or more integers: one more than the parts";
  return NULL;
}

void ds_fortran_partition(distscan_context *context, ds_array *weights, ds_array *bounds,
                          ds_fortran_outcome *done) {
  const uint64_t parts = ds_count_of(bounds) - 1;
  const char *problem = check_weights(weights, bounds);
  uint64_t *found = problem ? NULL : calloc(parts + 1, sizeof *found);
  if (!problem && !found) problem = "there is no memory for so many bounds";
  if (ds_all_are_ready(done, context, problem) &&
      ds_succeeds(done, distscan_partition(context, weights->base_addr, ds_dtype_of(weights),
                                           ds_count_of(weights), parts, NULL, found)))
    write_offsets(NULL, bounds, parts + 1, found, found, done);
  free(found);
}
