#include "comm/peers.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "comm/agree.h"

// CUDA cannot import a process's own memory, so its threads use the address.
typedef struct address {
  uint64_t process;
  int gpu;
  void *mailbox;
  cudaIpcMemHandle_t handle;
} address;

static distscan_status check(cudaError_t error, const char *action) {
  if (error == cudaSuccess) return DISTSCAN_SUCCESS;
  cudaGetLastError();
  return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "CUDA cannot %s: %s", action,
                 cudaGetErrorString(error));
}

// Containers may repeat a process's number, and a fork repeats the kernel's random bytes.
static uint64_t this_process(void) {
  const void *random = (const void *)getauxval(AT_RANDOM); // NOLINT(performance-no-int-to-ptr)
  return ds_hash_words(ds_hash_word(DS_HASH_START, (uint64_t)getpid()), random, 16);
}

static distscan_status make_mailbox(const ds_ranks *ranks, ds_peers *peers, address *own) {
  void **mailbox = &peers->mailboxes[ranks->rank];
  cudaError_t error = cudaGetDevice(&own->gpu);
  if (!error) error = cudaMalloc((void **)&peers->table, sizeof peers->mailboxes);
  if (!error) error = cudaMalloc(mailbox, DS_MAILBOX_BYTES);
  if (!error) error = cudaMemsetAsync(*mailbox, 0, DS_MAILBOX_BYTES, NULL);
  if (!error) error = cudaStreamSynchronize(NULL);
  if (!error) error = cudaIpcGetMemHandle(&own->handle, *mailbox);
  own->process = this_process(), own->mailbox = *mailbox;
  return check(error, "share memory with other ranks");
}

static cudaError_t map_mailbox(const address *own, const address *other, ds_peers *peers,
                               int rank) {
  if (other->process != own->process) {
    const cudaError_t error = cudaIpcOpenMemHandle(&peers->mailboxes[rank], other->handle,
                                                   cudaIpcMemLazyEnablePeerAccess);
    peers->is_imported[rank] = !error;
    return error;
  }
  peers->mailboxes[rank] = other->mailbox;
  const cudaError_t error =
      other->gpu == own->gpu ? cudaSuccess : cudaDeviceEnablePeerAccess(other->gpu, 0);
  if (error != cudaErrorPeerAccessAlreadyEnabled) return error;
  cudaGetLastError();
  return cudaSuccess;
}

static distscan_status map_mailboxes(const ds_ranks *ranks, const address *all, ds_peers *peers) {
  cudaError_t error = cudaSuccess;
  for (int rank = 0; rank < ranks->count && !error; rank++)
    error = map_mailbox(&all[ranks->rank], &all[rank], peers, rank);
  if (!error)
    error = cudaMemcpyAsync((void *)peers->table, (const void *)peers->mailboxes,
                            sizeof peers->mailboxes, cudaMemcpyDefault, NULL);
  return check(error ? error : cudaStreamSynchronize(NULL), "map another rank's memory");
}

distscan_status ds_open_peers(const ds_ranks *ranks, ds_peers **peers) {
  if (ranks->node_count < ranks->count || ranks->count > DS_MAX_PEERS)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "peers must be on one node, and %d at most",
                   DS_MAX_PEERS);
  ds_peers *opened = calloc(1, sizeof *opened);
  distscan_status status = ds_agree(ranks, opened ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY());
  if (status) return free(opened), status;
  address own = {0}, all[DS_MAX_PEERS];
  status = ds_agree(ranks, make_mailbox(ranks, opened, &own));
  if (!status) status = ds_gather_on_node(ranks, &own, all, sizeof own);
  if (!status) status = ds_agree(ranks, map_mailboxes(ranks, all, opened));
  if (status)
    ds_close_peers(ranks, opened);
  else
    *peers = opened;
  return status;
}

// A mailbox may be freed only once no rank maps it. An abandoned one stays until the process ends.
void ds_close_peers(const ds_ranks *ranks, ds_peers *peers) {
  if (!peers) return;
  if (peers->is_busy) cudaStreamSynchronize(peers->busy_stream);
  for (int rank = 0; rank < ranks->count; rank++)
    if (peers->is_imported[rank]) cudaIpcCloseMemHandle(peers->mailboxes[rank]);
  if (!peers->is_abandoned && !ds_check_link(ranks) && !ds_minimum(ranks, &(int){0}, 1)) {
    cudaFree(peers->mailboxes[ranks->rank]);
    cudaFree((void *)peers->table);
  }
  free(peers);
}
