// Linked into the second copy of the command, this turns each digit of CUDA_VISIBLE_DEVICES into a
// GPU that the CPU plays. So binding runs as it would on a node of many GPUs.
#include <ctype.h>
#include <stdlib.h>

#include "base/error.h"
#include "kernels/backend.h"
#include "kernels/cpu/simd/isa.h"

// The linker's names for the functions that it puts in place of the real ones.
distscan_status list_gpus(ds_gpu_list *visible) __asm__("__wrap_ds_cuda_list");
distscan_status open_gpu(int ordinal, bool portable,
                         ds_device *device) __asm__("__wrap_ds_cuda_open");

distscan_status list_gpus(ds_gpu_list *visible) {
  *visible = (ds_gpu_list){0};
  for (const char *at = getenv("CUDA_VISIBLE_DEVICES"); at && *at; at++)
    if (isdigit(*at)) visible->uuids[visible->count++] = (ds_uuid){{0xFF, [15] = *at & 0xF}};
  return visible->count ? DISTSCAN_SUCCESS
                        : DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "no GPU is visible");
}

distscan_status open_gpu(int ordinal, bool portable, ds_device *device) {
  ds_gpu_list visible;
  const distscan_status status = list_gpus(&visible);
  const ds_isa *isa = NULL;
  ds_find_isa(portable ? "portable" : "auto", &isa);
  ds_cpu_open(isa, device);
  device->ordinal = ordinal;
  device->uuid = visible.uuids[ordinal];
  return status;
}
