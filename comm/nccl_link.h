// Messages between GPUs by NCCL, which has no scan of its own.
// The library is loaded at run time: a build with it still starts where it is missing.
#ifndef DS_COMM_NCCL_LINK_H
#define DS_COMM_NCCL_LINK_H

#include "comm/ranks.h"

typedef struct ds_nccl ds_nccl;

// Local. Fails with the reason if NCCL cannot be used; `version` is as in 22809.
distscan_status ds_nccl_load(int *version);

// Collective, once every rank has loaded NCCL and made its GPU current. No call on `*link` waits
// for NCCL for longer than the timeout.
distscan_status ds_nccl_open(const ds_ranks *ranks, int timeout_seconds, ds_nccl **link);

// These three enqueue on `stream`, and their buffers are on the GPU. They are as in ranks.h.
distscan_status ds_nccl_gather(ds_nccl *link, const void *mine, void *all, size_t bytes,
                               void *stream);
distscan_status ds_nccl_broadcast(ds_nccl *link, int root, void *data, size_t bytes, void *stream);
distscan_status ds_nccl_shift(ds_nccl *link, int to, const void *sent, int from, void *received,
                              size_t bytes, void *stream);

// Collective. Connects the ranks that are a power of two apart, unless that is done. The first
// shift would otherwise make the host wait for its partners.
distscan_status ds_nccl_prepare_shifts(const ds_ranks *ranks, ds_nccl *link);

// Local. Waits for a stream that holds NCCL work, which a lost rank would block for ever.
distscan_status ds_nccl_finish(ds_nccl *link, void *stream);

// Local. Releases work that is stuck on `stream`, after which the link refuses more.
void ds_nccl_abort(ds_nccl *link, void *stream);

// Collective. NULL is ignored.
void ds_nccl_close(ds_nccl *link);

#endif
