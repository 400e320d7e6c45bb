#ifndef DS_ENGINE_CONTEXT_H
#define DS_ENGINE_CONTEXT_H

#include "base/error.h"
#include "comm/exscan.h"
#include "comm/nccl_link.h"
#include "comm/ranks.h"
#include "distscan.h"
#include "engine/private.h"
#include "engine/workspace.h"

struct distscan_context {
  ds_ranks ranks;
  ds_device device;
  ds_gpu_sharing sharing;
  distscan_exchange exchange;
  ds_exscan exscan, exact_exscan;
  ds_nccl *nccl; // NULL unless the exchange is NCCL and there is another rank
  ds_workspace spare;
  ds_tuning tuning;
  ds_tagging tagging;
  char tuning_path[PATH_MAX]; // empty unless one was read
  char why_cpu[DS_MESSAGE_BYTES], why_mpi[DS_MESSAGE_BYTES], why_untuned[DS_MESSAGE_BYTES];
};

// Bracket any use of the device, so that the caller's current GPU stays what it was.
static inline int ds_enter_device(const distscan_context *context) {
  return context->device.backend->select(context->device.ordinal);
}
static inline void ds_leave_device(const distscan_context *context, int entered_from) {
  context->device.backend->select(entered_from);
}

#endif
