// Stands in for NVRTC in a build without it. Such a build has all but the generic kernels already.
#include "base/error.h"
#include "kernels/gpu/host/compiler.h"

distscan_status ds_compiler_version(int *version) {
  *version = 0;
  return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "distscan was built without NVRTC");
}

distscan_status ds_compile_kernel(ds_kind kind, const ds_operator *op, ds_target target,
                                  ds_blob *blob, ds_origin *origin) {
  (void)kind, (void)op, (void)target, (void)blob;
  *origin = DS_MADE_ONLY;
  return ds_compiler_version(&(int){0});
}
