// Stands in for the CUDA back end in a build without it.
#include "base/error.h"
#include "kernels/backend.h"

static distscan_status refuse(void) {
  return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "distscan was built without CUDA");
}

const void *ds_find_built_kernel(ds_kind kind, const char *op) {
  (void)kind, (void)op;
  return NULL;
}

distscan_status ds_cuda_list(ds_gpu_list *visible) {
  visible->count = 0;
  return refuse();
}

distscan_status ds_cuda_open(int ordinal, bool portable, ds_device *device) {
  (void)ordinal, (void)portable, (void)device;
  return refuse();
}
