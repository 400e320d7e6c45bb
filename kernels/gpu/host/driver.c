#include "kernels/gpu/host/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "base/symbols.h"

struct ds_driver ds_driver;
static const char *missing;

static void find_functions(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(name) ds_find_function(library, "cu" #name, (void *)&ds_driver.name, &missing);
  DS_DRIVER_FUNCTIONS(FIND)
}

distscan_status ds_open_driver(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_functions);
  if (!missing) return DISTSCAN_SUCCESS;
  return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE,
                 "the NVIDIA driver's libcuda.so.1 lacks %s; one for CUDA 12 or later is needed",
                 missing);
}

distscan_status ds_driver_check(CUresult result, const char *action) {
  if (result == CUDA_SUCCESS) return DISTSCAN_SUCCESS;
  const char *reason = NULL;
  ds_driver.GetErrorString(result, &reason);
  return DS_FAIL(result == CUDA_ERROR_OUT_OF_MEMORY ? DISTSCAN_ERROR_MEMORY : DISTSCAN_ERROR_DEVICE,
                 "CUDA cannot %s: %s", action, reason ? reason : "unknown error");
}
