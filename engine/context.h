#ifndef DS_ENGINE_CONTEXT_H
#define DS_ENGINE_CONTEXT_H

#include "base/error.h"
#include "base/float_mode.h"
#include "comm/nccl_link.h"
#include "comm/node.h"
#include "comm/peers.h"
#include "distscan_core.h"
#include "engine/workspace.h"
#include "kernels/gpu/host/tuning.h"

struct distscan_context {
  ds_ranks ranks;
  ds_device device;
  const struct ds_isa *isa; // for work on the CPU, whatever the device is
  ds_gpu_sharing sharing;
  int least_ranks_on_gpu;         // over all ranks; 0 if any has no GPU
  distscan_exchange asked, usual; // the latter is the transport's own, or NCCL
  ds_peers *peers;                // NULL unless they were asked for, and can serve
  int timeout_seconds;
  uint64_t peer_delay_ns; // for benchmarks
  ds_nccl *nccl;          // NULL unless that is the usual exchange, and there is another rank
  int holders;            // its plans, and the caller until it is destroyed
  bool destroyed;
  ds_workspace spare;
  ds_tuning tuning;
  ds_tagging tagging;
  char tuning_path[PATH_MAX]; // empty unless one was read
  char why_cpu[DS_MESSAGE_BYTES], why_mpi[DS_MESSAGE_BYTES], why_untuned[DS_MESSAGE_BYTES];
  char why_not_peer[DS_MESSAGE_BYTES];
};

typedef struct ds_choice {
  distscan_exchange which;
  const char *why;
} ds_choice;

// Local. For an exclusive scan of so many bytes from each rank. `on_host` leaves NCCL out.
ds_choice ds_exchange_for(const distscan_context *context, bool on_host, uint64_t bytes);

// Collective. Takes over the link of `ranks`, even if it fails.
distscan_status ds_create_context(ds_ranks ranks, const distscan_config *config,
                                  distscan_context **context);

// Local. Whether DISTSCAN_KERNELS asks for the portable ones, and the CPU's instruction set.
distscan_status ds_read_kernel_choice(bool *portable, const struct ds_isa **isa);

// Local. Fails if the context is NULL or destroyed, or its transport has ended.
distscan_status ds_check_open(const distscan_context *context);

// Frees a destroyed context once no plan needs it.
void ds_context_drop(distscan_context *context);

// What a call borrows of the calling thread: its current GPU and its floating-point mode.
typedef struct ds_caller {
  void *device;
  ds_float_mode floats;
} ds_caller;

// Bracket each public call that uses the device or does arithmetic.
void ds_enter(const distscan_context *context, ds_caller *caller);
void ds_leave(const distscan_context *context, const ds_caller *caller);

#endif
