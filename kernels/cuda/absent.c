// Stands in for the CUDA back end in a build without it.
#include "base/error.h"
#include "kernels/backend.h"

static distscan_status refuse(void) {
  return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "distscan was built without CUDA");
}

distscan_status ds_cuda_count(int *gpus) {
  *gpus = 0;
  return refuse();
}

distscan_status ds_cuda_open(int ordinal, bool portable, ds_device *device) {
  (void)ordinal, (void)portable, (void)device;
  return refuse();
}
