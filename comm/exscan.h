// The MPI exchange: exclusive scans of opaque records, in rank order.
#ifndef DS_COMM_EXSCAN_H
#define DS_COMM_EXSCAN_H

#include "comm/agree.h"

typedef struct ds_joiner {
  // Replaces `right` by left-then-right. Neither need be aligned.
  void (*join)(const void *left, void *right, const void *state);
  const void *state;
} ds_joiner;

// MPI's built-in operators will not do: they mishandle NaN, and some versions unsigned integers.
typedef struct ds_exscan {
  MPI_Datatype record;
  MPI_Op op;
} ds_exscan;

#define DS_EXSCAN_CLOSED ((ds_exscan){MPI_DATATYPE_NULL, MPI_OP_NULL})

// Local. Close it whether or not it succeeds.
distscan_status ds_exscan_open(size_t record_bytes, ds_exscan *exscan);
void ds_exscan_close(ds_exscan *exscan);

// Collective. Rank 0's `before` is undefined afterwards.
distscan_status ds_exscan_run(const ds_exscan *exscan, MPI_Comm comm, ds_joiner joiner,
                              const void *mine, void *before, int count);

#endif
