#include "comm/mpi/transport.h"

#include <stdlib.h>

#include "base/error.h"
#include "comm/mpi/calls.h"
#include "comm/mpi/records.h"

typedef struct mpi_link {
  MPI_Comm all;       // a duplicate of the caller's, on which errors return
  MPI_Comm backwards; // the same ranks, last first
  MPI_Comm node;      // those that share this rank's memory
  ds_mpi_records records;
  char room[]; // for shifts
} mpi_link;

static mpi_link *link_of(const ds_ranks *ranks) { return ranks->link; }

static distscan_status check_link(const ds_ranks *ranks) {
  (void)ranks;
  return ds_check_mpi_runs();
}

static distscan_status broadcast(const ds_ranks *ranks, int root, void *data, size_t bytes) {
  enum { MAX_BYTES = 1 << 30 }; // MPI counts in an int
  int code = MPI_SUCCESS;
  for (size_t at = 0; at < bytes && code == MPI_SUCCESS; at += MAX_BYTES)
    code = MPI_Bcast((char *)data + at, bytes - at < MAX_BYTES ? (int)(bytes - at) : MAX_BYTES,
                     MPI_BYTE, root, link_of(ranks)->all);
  return ds_mpi_check(code, "MPI_Bcast");
}

static distscan_status minimum(const ds_ranks *ranks, int *values, int count) {
  const int code =
      MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MIN, link_of(ranks)->all);
  return ds_mpi_check(code, "MPI_Allreduce");
}

static distscan_status allreduce(const ds_ranks *ranks, ds_joiner joiner, void *record) {
  mpi_link *link = link_of(ranks);
  MPI_Datatype type;
  int code = ds_use_joiner(&link->records, joiner, &type);
  if (code == MPI_SUCCESS)
    code = MPI_Allreduce(MPI_IN_PLACE, record, 1, type, link->records.op, link->all);
  return ds_mpi_check(code, "MPI_Allreduce");
}

static distscan_status exscan(const ds_ranks *ranks, bool reverse, ds_joiner joiner,
                              const void *mine, void *before, uint64_t count) {
  mpi_link *link = link_of(ranks);
  MPI_Datatype type;
  int code = ds_use_joiner(&link->records, joiner, &type);
  if (code == MPI_SUCCESS)
    code = MPI_Exscan(mine, before, (int)count, type, link->records.op,
                      reverse ? link->backwards : link->all);
  return ds_mpi_check(code, "MPI_Exscan");
}

static distscan_status gather_on_node(const ds_ranks *ranks, const void *mine, void *all,
                                      size_t bytes) {
  const int code =
      MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, link_of(ranks)->node);
  return ds_mpi_check(code, "MPI_Allgather");
}

static distscan_status shift(const ds_ranks *ranks, int to, const void *sent, int from,
                             void *received, size_t bytes) {
  const bool sends = to != DS_NO_RANK, receives = from != DS_NO_RANK;
  const int code =
      MPI_Sendrecv(sent, sends ? (int)bytes : 0, MPI_BYTE, sends ? to : MPI_PROC_NULL, 0, received,
                   receives ? (int)bytes : 0, MPI_BYTE, receives ? from : MPI_PROC_NULL, 0,
                   link_of(ranks)->all, MPI_STATUS_IGNORE);
  return ds_mpi_check(code, "MPI_Sendrecv");
}

static void free_handles(mpi_link *link) {
  ds_close_records(&link->records);
  if (link->backwards != MPI_COMM_NULL) MPI_Comm_free(&link->backwards);
  if (link->node != MPI_COMM_NULL) MPI_Comm_free(&link->node);
  MPI_Comm_free(&link->all);
}

static void close_link(const ds_ranks *ranks) {
  if (ds_mpi_runs()) free_handles(ranks->link); // or MPI_Finalize has
  free(ranks->link);
}

static ds_ranks ranks_of(mpi_link *link) {
  static const ds_transport mpi = {.exchange = DISTSCAN_EXCHANGE_MPI,
                                   .check_link = check_link,
                                   .broadcast = broadcast,
                                   .minimum = minimum,
                                   .allreduce = allreduce,
                                   .exscan = exscan,
                                   .gather_on_node = gather_on_node,
                                   .shift = shift,
                                   .close_link = close_link};
  ds_ranks ranks = {.transport = &mpi, .link = link};
  MPI_Comm_rank(link->all, &ranks.rank);
  MPI_Comm_size(link->all, &ranks.count);
  return ranks;
}

// Collective.
static distscan_status split(mpi_link *link) {
  const ds_ranks ranks = ranks_of(link);
  // Not SLURM_LOCALID or its kin: under mpirun that is 0 on every rank.
  const distscan_status status = ds_mpi_check(
      MPI_Comm_split_type(link->all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &link->node),
      "MPI_Comm_split_type");
  const int code = MPI_Comm_split(link->all, 0, ranks.count - ranks.rank, &link->backwards);
  return status ? status : ds_mpi_check(code, "MPI_Comm_split");
}

distscan_status ds_open_mpi(MPI_Comm comm, ds_ranks *ranks) {
  mpi_link opened = {.backwards = MPI_COMM_NULL, .node = MPI_COMM_NULL};
  distscan_status status = ds_check_communicator(comm);
  if (status) return status;
  MPI_Errhandler own = ds_let_errors_return(comm); // which the duplicate inherits
  status = ds_mpi_check(MPI_Comm_dup(comm, &opened.all), "MPI_Comm_dup");
  ds_restore_errors(comm, own);
  if (status) return status;

  status = split(&opened);
  mpi_link *link = malloc(sizeof *link + (size_t)2 * DS_SHIFT_BYTES);
  status = ds_mpi_agree(opened.all, link ? status : DS_OUT_OF_MEMORY());
  if (status) {
    free_handles(&opened);
    free(link);
    return status;
  }
  *link = opened;
  *ranks = ranks_of(link);
  ranks->room = link->room;
  MPI_Comm_rank(link->node, &ranks->node_rank);
  MPI_Comm_size(link->node, &ranks->node_count);
  return DISTSCAN_SUCCESS;
}

distscan_status ds_mpi_agree_over_ranks(MPI_Comm comm, distscan_status status) {
  mpi_link borrowed = {.all = comm};
  const ds_ranks ranks = ranks_of(&borrowed);
  return ds_agree(&ranks, status);
}

distscan_status ds_mpi_agree_on_settings(MPI_Comm comm, const ds_setting *settings, int count) {
  mpi_link borrowed = {.all = comm};
  const ds_ranks ranks = ranks_of(&borrowed);
  return ds_agree_on_settings(&ranks, settings, count);
}
