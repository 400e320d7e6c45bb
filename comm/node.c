#include "comm/node.h"

#include <stdlib.h>

#include "base/error.h"
#include "comm/agree.h"
#include "comm/binding.h"

_Static_assert(sizeof(ds_gpu_list) <= DS_MAX_RECORD_BYTES, "a transport may refuse it");

// Collective over all ranks. `*records` becomes an array of the node's, to be freed in any case.
static distscan_status gather_on_node(const ds_ranks *ranks, const void *mine, size_t bytes,
                                      void **records) {
  *records = calloc((size_t)ranks->node_count, bytes);
  const distscan_status status = ds_agree(ranks, *records ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY());
  return status ? status : ds_agree(ranks, ds_gather_on_node(ranks, mine, *records, bytes));
}

distscan_status ds_choose_gpu(const ds_ranks *ranks, const ds_gpu_list *visible, int *ordinal) {
  void *seen = NULL;
  int *ordinals = calloc((size_t)ranks->node_count, sizeof *ordinals);
  distscan_status status = ds_agree(ranks, ordinals ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY());
  if (!status) status = gather_on_node(ranks, visible, sizeof *visible, &seen);
  if (!status) {
    ds_bind_gpus(seen, ranks->node_count, ordinals);
    *ordinal = ordinals[ranks->node_rank];
  }
  free(seen);
  free(ordinals);
  return status;
}

distscan_status ds_choose_threads(const ds_ranks *ranks, const ds_cores *cores, int *threads) {
  void *masks = NULL;
  const distscan_status status = gather_on_node(ranks, cores, sizeof *cores, &masks);
  if (!status)
    *threads = ds_default_threads(masks, ranks->node_count, ranks->node_rank, ds_read_quota(""));
  free(masks);
  return status;
}

typedef struct gpu_claim {
  ds_uuid uuid; // zeros for none
  uint64_t nccl_host;
} gpu_claim;

distscan_status ds_find_gpu_sharing(const ds_ranks *ranks, const ds_uuid *uuid,
                                    ds_gpu_sharing *sharing) {
  gpu_claim mine = {.nccl_host = ds_text_setting(getenv("NCCL_HOSTID"))};
  if (uuid) mine.uuid = *uuid;
  void *records = NULL;
  const distscan_status status = gather_on_node(ranks, &mine, sizeof mine, &records);
  const gpu_claim *claims = records;
  *sharing = (ds_gpu_sharing){0};
  for (int other = 0; !status && uuid && other < ranks->node_count; other++) {
    if (!ds_same_gpu(&claims[other].uuid, uuid)) continue;
    sharing->ranks_on_gpu++;
    sharing->same_nccl_host += claims[other].nccl_host == mine.nccl_host;
  }
  free(records);
  return status;
}
