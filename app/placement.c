#include "app/placement.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

distscan_info info_of(const distscan_context *context) {
  distscan_info info = {.size = sizeof info};
  distscan_context_info(context, &info);
  return info;
}

distscan_status open_context(MPI_Comm comm, const options *o, distscan_context **context) {
  const distscan_config config = {
      .size = sizeof config, .backend = o->backend, .exchange = o->exchange};
  const distscan_status status = distscan_context_create(comm, &config, context);
  if (status) return status;
  // Agreeing on it as on an error brings the lowest such rank's reason to rank 0.
  const char *why_cpu = info_of(*context).why_cpu;
  if (ds_agree(comm, *why_cpu ? RUN_FAILED("running on the CPU: %s", why_cpu) : DISTSCAN_SUCCESS) &&
      world_rank() == 0)
    fprintf(stderr, "distscan: %s\n", distscan_last_error());
  return DISTSCAN_SUCCESS;
}

placement placement_of(const distscan_context *context) {
  const distscan_info info = info_of(context);
  placement where = {.backend = info.backend, .gpu = info.gpu, .ranks_on_gpu = info.ranks_on_gpu};
  gethostname(where.host, sizeof where.host - 1);
  snprintf(where.device, sizeof where.device, "%s", info.device);
  snprintf(where.path, sizeof where.path, "%s", ds_kernel_path(context));
  return where;
}

device_label label_of(const placement *where) {
  device_label label;
  if (where->backend == DISTSCAN_BACKEND_CUDA)
    snprintf(label.text, sizeof label.text, "cuda:%d %s", where->gpu, where->device);
  else
    snprintf(label.text, sizeof label.text, "cpu %s", where->device);
  return label;
}

distscan_status gather_records(const void *mine, size_t size, void **all) {
  const bool root = world_rank() == 0;
  *all = root ? calloc((size_t)world_size(), size) : NULL;
  const distscan_status status = agree(root && !*all ? DS_OUT_OF_MEMORY() : DISTSCAN_SUCCESS);
  if (!status) MPI_Gather(mine, (int)size, MPI_BYTE, *all, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
  return status;
}
