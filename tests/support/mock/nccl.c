// An NCCL that checks how its ranks meet. They are those of MPI_COMM_WORLD. It moves data only
// where the emulator runs the kernels, since a rank that has failed would leave the others waiting.
#include <mpi.h>
#include <nccl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))

ncclResult_t ncclGetVersion(int *version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char *ncclGetErrorString(UNUSED ncclResult_t result) { return "the mock refuses"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
  snprintf(uniqueId->internal, sizeof uniqueId->internal, "%*d", NCCL_UNIQUE_ID_BYTES - 1,
           getpid());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    UNUSED ncclConfig_t *config) {
  static char communicator;
  *comm = (ncclComm_t)&communicator;
  ncclUniqueId first = commId;
  int true_rank = 0, true_ranks = 0;
  MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
  MPI_Comm_rank(MPI_COMM_WORLD, &true_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &true_ranks);
  const int same_id = *first.internal && memcmp(&first, &commId, sizeof first) == 0;
  return same_id && rank == true_rank && nranks == true_ranks ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t ncclCommGetAsyncError(UNUSED ncclComm_t comm, ncclResult_t *asyncError) {
  *asyncError = ncclSuccess;
  return ncclSuccess;
}

static bool moves_data(void) { return getenv("DISTSCAN_EMULATOR"); }

ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount,
                           UNUSED ncclDataType_t datatype, UNUSED ncclComm_t comm,
                           UNUSED cudaStream_t stream) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (!moves_data()) return ncclSuccess;
  memmove((char *)recvbuff + (size_t)rank * sendcount, sendbuff, sendcount);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, recvbuff, (int)sendcount, MPI_BYTE, MPI_COMM_WORLD);
  return ncclSuccess;
}

ncclResult_t ncclBroadcast(UNUSED const void *sendbuff, void *recvbuff, size_t count,
                           UNUSED ncclDataType_t datatype, int root, UNUSED ncclComm_t comm,
                           UNUSED cudaStream_t stream) {
  if (moves_data()) MPI_Bcast(recvbuff, (int)count, MPI_BYTE, root, MPI_COMM_WORLD);
  return ncclSuccess;
}

// A group is at most a send and a receive.
static struct {
  const void *sent;
  void *received;
  int to, from, bytes;
} group;

ncclResult_t ncclGroupStart(void), ncclGroupEnd(void); // NOLINT: nccl.h has no prototypes

ncclResult_t ncclGroupStart(void) {
  group.to = group.from = MPI_PROC_NULL;
  return ncclSuccess;
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, UNUSED ncclDataType_t datatype, int peer,
                      UNUSED ncclComm_t comm, UNUSED cudaStream_t stream) {
  group.sent = sendbuff, group.to = peer, group.bytes = (int)count;
  return ncclSuccess;
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, UNUSED ncclDataType_t datatype, int peer,
                      UNUSED ncclComm_t comm, UNUSED cudaStream_t stream) {
  group.received = recvbuff, group.from = peer, group.bytes = (int)count;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
  if (moves_data())
    MPI_Sendrecv(group.sent, group.to == MPI_PROC_NULL ? 0 : group.bytes, MPI_BYTE, group.to, 0,
                 group.received, group.from == MPI_PROC_NULL ? 0 : group.bytes, MPI_BYTE,
                 group.from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(UNUSED ncclComm_t comm) { return ncclSuccess; }
ncclResult_t ncclCommDestroy(UNUSED ncclComm_t comm) { return ncclSuccess; }
ncclResult_t ncclCommAbort(UNUSED ncclComm_t comm) { return ncclSuccess; }
