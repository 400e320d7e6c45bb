#include "comm/nccl_link.h"

#include <dlfcn.h>
#include <nccl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/symbols.h"
#include "comm/agree.h"

#define NCCL_FUNCTIONS(X)                                                                          \
  X(GetVersion)                                                                                    \
  X(GetErrorString)                                                                                \
  X(GetUniqueId)                                                                                   \
  X(CommInitRankConfig)                                                                            \
  X(CommGetAsyncError)                                                                             \
  X(AllGather)                                                                                     \
  X(Broadcast)                                                                                     \
  X(GroupStart)                                                                                    \
  X(Send)                                                                                          \
  X(Recv)                                                                                          \
  X(GroupEnd)                                                                                      \
  X(CommFinalize)                                                                                  \
  X(CommDestroy)                                                                                   \
  X(CommAbort)

#define DECLARE_POINTER(name) __typeof__(nccl##name) *(name);
static struct { NCCL_FUNCTIONS(DECLARE_POINTER) } nccl;
static char why_not_loaded[DS_MESSAGE_BYTES];

static void load_library(void) {
  // The loader's choice comes first, so that a program with its own NCCL does not get a second.
  void *library = dlopen("libnccl.so.2", RTLD_NOW);
  if (!library) library = dlopen(DS_NCCL_DIRECTORY "/libnccl.so.2", RTLD_NOW);
  if (!library) {
    snprintf(why_not_loaded, sizeof why_not_loaded, "%s", dlerror());
    return;
  }
  const char *missing = NULL;
#define FIND(name) ds_find_function(library, "nccl" #name, (void *)&nccl.name, &missing);
  NCCL_FUNCTIONS(FIND)
  if (missing)
    snprintf(why_not_loaded, sizeof why_not_loaded, "it lacks %s; 2.14 or later is needed",
             missing);
}

distscan_status ds_nccl_load(int *version) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_library);
  if (why_not_loaded[0])
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "NCCL does not load: %s", why_not_loaded);
  nccl.GetVersion(version);
  return DISTSCAN_SUCCESS;
}

// The communicator is non-blocking, because only such a one can be aborted safely.
struct ds_nccl {
  ncclComm_t comm; // NULL once aborted
  int timeout_seconds;
  cudaStream_t stream; // for the link's own work, and in place of cudaStreamPerThread
  cudaEvent_t event;   // orders the two
  bool can_shift;      // at once
  bool captured;       // a graph may hold the communicator
};

static distscan_status check(ncclResult_t result, const char *action) {
  if (result == ncclSuccess || result == ncclInProgress) return DISTSCAN_SUCCESS;
  return DS_FAIL(DISTSCAN_ERROR_COMMUNICATION, "NCCL cannot %s: %s", action,
                 nccl.GetErrorString(result));
}

static distscan_status check_cuda(cudaError_t error) {
  if (error == cudaSuccess) return DISTSCAN_SUCCESS;
  return DS_FAIL(DISTSCAN_ERROR_DEVICE, "CUDA failed in the NCCL exchange: %s",
                 cudaGetErrorString(error));
}

static distscan_status refuse_aborted(void) {
  return DS_FAIL(DISTSCAN_ERROR_COMMUNICATION,
                 "an earlier failure ended this context's NCCL communicator; create a new context");
}

static ncclResult_t state_of(const ds_nccl *link) {
  ncclResult_t state = ncclSuccess;
  const ncclResult_t result = nccl.CommGetAsyncError(link->comm, &state);
  return result == ncclSuccess ? state : result;
}

static distscan_status pause_until(const ds_nccl *link, double deadline, const char *action) {
  sched_yield();
  if (ds_now() < deadline) return DISTSCAN_SUCCESS;
  return DS_FAIL(DISTSCAN_ERROR_COMMUNICATION, "NCCL did not %s within %d s", action,
                 link->timeout_seconds);
}

// Sees through a call that may have returned before it was done.
static distscan_status complete(const ds_nccl *link, ncclResult_t result, const char *action) {
  const double deadline = ds_now() + link->timeout_seconds;
  distscan_status status = check(result, action);
  while (!status && (result = state_of(link)) == ncclInProgress)
    status = pause_until(link, deadline, action);
  return status ? status : check(result, action);
}

static distscan_status order_after(const ds_nccl *link, cudaStream_t later, cudaStream_t earlier) {
  const cudaError_t error = cudaEventRecord(link->event, earlier);
  return check_cuda(error ? error : cudaStreamWaitEvent(later, link->event, 0));
}

// NCCL launches from a thread of its own, where cudaStreamPerThread is another stream.
static cudaStream_t stream_for(const ds_nccl *link, cudaStream_t stream) {
  return stream == cudaStreamPerThread ? link->stream : stream;
}

// These two bracket each call that enqueues.
static distscan_status begin_call(ds_nccl *link, cudaStream_t stream) {
  if (!link->comm) return refuse_aborted();
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const distscan_status status = check_cuda(cudaStreamIsCapturing(stream, &capture));
  link->captured |= capture != cudaStreamCaptureStatusNone;
  return status || stream_for(link, stream) == stream ? status
                                                      : order_after(link, link->stream, stream);
}

static distscan_status end_call(const ds_nccl *link, cudaStream_t stream, ncclResult_t result) {
  const distscan_status status = complete(link, result, "enqueue the exchange");
  return status || stream_for(link, stream) == stream ? status
                                                      : order_after(link, stream, link->stream);
}

distscan_status ds_nccl_gather(ds_nccl *link, const void *mine, void *all, size_t bytes,
                               void *stream) {
  const distscan_status status = begin_call(link, stream);
  if (status) return status;
  return end_call(
      link, stream,
      nccl.AllGather(mine, all, bytes, ncclUint8, link->comm, stream_for(link, stream)));
}

distscan_status ds_nccl_broadcast(ds_nccl *link, int root, void *data, size_t bytes, void *stream) {
  const distscan_status status = begin_call(link, stream);
  if (status) return status;
  return end_call(
      link, stream,
      nccl.Broadcast(data, data, bytes, ncclUint8, root, link->comm, stream_for(link, stream)));
}

// The end of a group reports any failure within it.
distscan_status ds_nccl_shift(ds_nccl *link, int to, const void *sent, int from, void *received,
                              size_t bytes, void *stream) {
  if (to == DS_NO_RANK && from == DS_NO_RANK) return DISTSCAN_SUCCESS;
  const distscan_status status = begin_call(link, stream);
  if (status) return status;
  cudaStream_t used = stream_for(link, stream);
  nccl.GroupStart();
  if (to != DS_NO_RANK) nccl.Send(sent, bytes, ncclUint8, to, link->comm, used);
  if (from != DS_NO_RANK) nccl.Recv(received, bytes, ncclUint8, from, link->comm, used);
  return end_call(link, stream, nccl.GroupEnd());
}

distscan_status ds_nccl_finish(ds_nccl *link, void *stream) {
  if (!link->comm) return refuse_aborted();
  const double deadline = ds_now() + link->timeout_seconds;
  const char *action = "finish the exchange";
  cudaError_t progress;
  while ((progress = cudaStreamQuery(stream)) == cudaErrorNotReady) {
    distscan_status status = check(state_of(link), action);
    if (!status) status = pause_until(link, deadline, action);
    if (status) return status;
  }
  return check_cuda(progress);
}

// Each has a byte for every rank to work with.
typedef distscan_status rehearsal(const ds_ranks *ranks, ds_nccl *link, char *bytes);

static distscan_status rehearse_gather(const ds_ranks *ranks, ds_nccl *link, char *bytes) {
  return ds_nccl_gather(link, bytes + ranks->rank, bytes, 1, link->stream);
}

static distscan_status rehearse_shifts(const ds_ranks *ranks, ds_nccl *link, char *bytes) {
  distscan_status status = ds_nccl_broadcast(link, 0, bytes, 1, link->stream);
  for (int64_t distance = 1; distance < ranks->count; distance *= 2)
    for (int reverse = 0; reverse < 2 && !status; reverse++)
      status =
          ds_nccl_shift(link, ds_neighbour_of(ranks, reverse, distance), bytes,
                        ds_neighbour_of(ranks, reverse, -distance), bytes + 1, 1, link->stream);
  return status;
}

// NCCL connects ranks in their first message. Paying for that here keeps it out of the first scan,
// and shows a broken network while there is still time to choose MPI instead.
static distscan_status connect_for(rehearsal *rehearse, const ds_ranks *ranks, ds_nccl *link) {
  void *bytes = NULL;
  distscan_status status = ds_agree(ranks, check_cuda(cudaMalloc(&bytes, (size_t)ranks->count)));
  if (!status) status = ds_agree(ranks, rehearse(ranks, link, bytes));
  if (!status) status = ds_agree(ranks, ds_nccl_finish(link, link->stream));
  if (status)
    ds_nccl_abort(link, link->stream); // first, or cudaFree would wait for the stuck collective
  cudaFree(bytes);
  return status;
}

distscan_status ds_nccl_prepare_shifts(const ds_ranks *ranks, ds_nccl *link) {
  if (link->can_shift) return DISTSCAN_SUCCESS;
  link->can_shift = true;
  return connect_for(rehearse_shifts, ranks, link);
}

static distscan_status join(const ds_ranks *ranks, ds_nccl *link) {
  ncclUniqueId id = {{0}};
  distscan_status status =
      ranks->rank == 0 ? check(nccl.GetUniqueId(&id), "start") : DISTSCAN_SUCCESS;
  const distscan_status sent = ds_broadcast(ranks, 0, &id, sizeof id);
  status = ds_agree(ranks, sent ? sent : status);
  if (status) return status;

  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  const ncclResult_t result =
      nccl.CommInitRankConfig(&link->comm, ranks->count, id, ranks->rank, &config);
  return ds_agree(ranks, complete(link, result, "create a communicator"));
}

static distscan_status create_stream(ds_nccl *link) {
  const cudaError_t error = cudaStreamCreateWithFlags(&link->stream, cudaStreamNonBlocking);
  return check_cuda(error ? error : cudaEventCreateWithFlags(&link->event, cudaEventDisableTiming));
}

distscan_status ds_nccl_open(const ds_ranks *ranks, int timeout_seconds, ds_nccl **link) {
  ds_nccl *opened = calloc(1, sizeof *opened);
  distscan_status status = ds_agree(ranks, opened ? create_stream(opened) : DS_OUT_OF_MEMORY());
  if (!status) {
    opened->timeout_seconds = timeout_seconds;
    status = join(ranks, opened);
    if (!status) status = connect_for(rehearse_gather, ranks, opened);
    if (status) ds_nccl_abort(opened, opened->stream);
  }
  if (status)
    ds_nccl_close(opened);
  else
    *link = opened;
  return status;
}

static atomic_int aborts_under_way;

static void *abort_communicator(void *comm) {
  nccl.CommAbort(comm);
  aborts_under_way--;
  return NULL;
}

// One that is freeing its communicator would crash if NCCL were unloaded under it. One that takes
// longer than this is waiting for a graph, and does no harm.
static void await_aborts(void) {
  enum { MAX_SECONDS = 3 };
  for (const double deadline = ds_now() + MAX_SECONDS; aborts_under_way > 0 && ds_now() < deadline;)
    sched_yield();
}

// NCCL releases the stuck kernels at once, but then waits until every graph that captured the
// communicator is destroyed, which the caller cannot do while it waits for us.
static bool abort_in_background(const ds_nccl *link, cudaStream_t stream) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, abort_communicator, link->comm) != 0) return false;
  pthread_detach(thread);
  atexit(await_aborts);
  const double deadline = ds_now() + link->timeout_seconds;
  while (cudaStreamQuery(stream) == cudaErrorNotReady && ds_now() < deadline) sched_yield();
  return true;
}

void ds_nccl_abort(ds_nccl *link, void *stream) {
  if (!link->comm) return;
  aborts_under_way++;
  if (!link->captured || !abort_in_background(link, stream)) abort_communicator(link->comm);
  link->comm = NULL;
}

void ds_nccl_close(ds_nccl *link) {
  if (!link) return;
  if (link->comm && !complete(link, nccl.CommFinalize(link->comm), "close"))
    nccl.CommDestroy(link->comm);
  else
    ds_nccl_abort(link, link->stream);
  if (link->event) cudaEventDestroy(link->event);
  if (link->stream) cudaStreamDestroy(link->stream);
  free(link);
}
