// Stands in for the peers in a build without CUDA, where no rank has a GPU.
#include "base/error.h"
#include "comm/peers.h"

distscan_status ds_open_peers(const ds_ranks *ranks, ds_peers **peers) {
  (void)ranks, (void)peers;
  return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "distscan was built without CUDA");
}

void ds_close_peers(const ds_ranks *ranks, ds_peers *peers) { (void)ranks, (void)peers; }
