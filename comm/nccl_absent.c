// Stands in for the NCCL exchange in a build without it. Loading fails, so no link ever exists.
#include "base/error.h"
#include "comm/nccl_link.h"

static distscan_status refuse(void) {
  return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "distscan was built without NCCL");
}

distscan_status ds_nccl_load(int *version) {
  *version = 0;
  return refuse();
}

distscan_status ds_nccl_open(const ds_ranks *ranks, int timeout_seconds, ds_nccl **link) {
  (void)ranks, (void)timeout_seconds, (void)link;
  return refuse();
}

distscan_status ds_nccl_gather(ds_nccl *link, const void *mine, void *all, size_t bytes,
                               void *stream) {
  (void)link, (void)mine, (void)all, (void)bytes, (void)stream;
  return refuse();
}

distscan_status ds_nccl_broadcast(ds_nccl *link, int root, void *data, size_t bytes, void *stream) {
  (void)link, (void)root, (void)data, (void)bytes, (void)stream;
  return refuse();
}

distscan_status ds_nccl_shift(ds_nccl *link, int to, const void *sent, int from, void *received,
                              size_t bytes, void *stream) {
  (void)link, (void)to, (void)sent, (void)from, (void)received, (void)bytes, (void)stream;
  return refuse();
}

distscan_status ds_nccl_prepare_shifts(const ds_ranks *ranks, ds_nccl *link) {
  (void)ranks, (void)link;
  return refuse();
}

distscan_status ds_nccl_finish(ds_nccl *link, void *stream) {
  (void)link, (void)stream;
  return refuse();
}

void ds_nccl_abort(ds_nccl *link, void *stream) { (void)link, (void)stream; }

void ds_nccl_close(ds_nccl *link) { (void)link; }
