// Lets MPI reduce and scan opaque records with a joiner. Its built-in operators will not do: they
// mishandle NaN, and some versions unsigned integers.
#ifndef DS_COMM_MPI_RECORDS_H
#define DS_COMM_MPI_RECORDS_H

#include "comm/ranks.h"
#include "distscan.h"

enum { DS_KEPT_TYPES = 16 }; // more than the sizes of record that there are

// Starts zeroed, and must not move once used.
typedef struct ds_mpi_records {
  ds_joiner joiner; // of the collective under way
  MPI_Op op;
  struct {
    size_t bytes; // 0 if the slot is free
    MPI_Datatype type;
  } kept[DS_KEPT_TYPES];
} ds_mpi_records;

// Local. Makes `records->op` that joiner, until the next call. Gives MPI's code.
int ds_use_joiner(ds_mpi_records *records, ds_joiner joiner, MPI_Datatype *type);

void ds_close_records(ds_mpi_records *records);

#endif
