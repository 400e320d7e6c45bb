#include "comm/exscan.h"

#include <pthread.h>

// An MPI operator takes no argument of ours, but it is told the datatype, so the joiner rides on
// that as an attribute.
static int joiner_key = MPI_KEYVAL_INVALID;

static int free_joiner_key(MPI_Comm comm, int key, void *value, void *state) {
  (void)comm, (void)key, (void)value, (void)state;
  return MPI_Type_free_keyval(&joiner_key);
}

// MPI_Finalize begins by deleting MPI_COMM_SELF's attributes, which is the cue to free the key.
static void create_joiner_key(void) {
  int at_finalize = MPI_KEYVAL_INVALID;
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &joiner_key, NULL);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_joiner_key, &at_finalize, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, at_finalize, NULL);
  MPI_Comm_free_keyval(&at_finalize);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void join_records(void *left, void *right, int *count, MPI_Datatype *record) {
  const ds_joiner *joiner = NULL;
  int found = 0, bytes = 0;
  MPI_Type_get_attr(*record, joiner_key, (void *)&joiner, &found);
  MPI_Type_size(*record, &bytes);
  for (size_t at = 0; at < (size_t)*count * (size_t)bytes; at += (size_t)bytes)
    joiner->join((char *)left + at, (char *)right + at, joiner->state);
}

distscan_status ds_exscan_open(size_t record_bytes, ds_exscan *exscan) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_joiner_key);
  *exscan = DS_EXSCAN_CLOSED;
  const int commutative = 0;
  int code = MPI_Type_contiguous((int)record_bytes, MPI_BYTE, &exscan->record);
  if (code == MPI_SUCCESS) code = MPI_Type_commit(&exscan->record);
  if (code == MPI_SUCCESS) code = MPI_Op_create(join_records, commutative, &exscan->op);
  return ds_mpi_check(code, "creating the MPI operator");
}

void ds_exscan_close(ds_exscan *exscan) {
  if (exscan->op != MPI_OP_NULL) MPI_Op_free(&exscan->op);
  if (exscan->record != MPI_DATATYPE_NULL) MPI_Type_free(&exscan->record);
}

distscan_status ds_exscan_run(const ds_exscan *exscan, MPI_Comm comm, ds_joiner joiner,
                              const void *mine, void *before, int count) {
  int code = MPI_Type_set_attr(exscan->record, joiner_key, &joiner);
  if (code == MPI_SUCCESS) code = MPI_Exscan(mine, before, count, exscan->record, exscan->op, comm);
  return ds_mpi_check(code, "MPI_Exscan");
}
