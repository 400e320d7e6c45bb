#include "app/report/placement.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

distscan_info info_of(const distscan_context *context) {
  distscan_info info = {.size = sizeof info};
  distscan_context_info(context, &info);
  return info;
}

static void say_once(MPI_Comm comm, const char *what, const char *reason) {
  // Agreeing on it as on an error brings the lowest such rank's reason to rank 0.
  if (ds_mpi_agree(comm, *reason ? RUN_FAILED("%s %s", what, reason) : DISTSCAN_SUCCESS) &&
      world_rank() == 0)
    say("%s", distscan_last_error());
}

static void warn_of_uneven_sharing(MPI_Comm comm, int ranks_on_gpu) {
  int most = ranks_on_gpu, fewest = ranks_on_gpu > 0 ? ranks_on_gpu : INT_MAX;
  MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, comm);
  MPI_Allreduce(MPI_IN_PLACE, &fewest, 1, MPI_INT, MPI_MIN, comm);
  if (most > fewest && world_rank() == 0)
    say("warning: GPUs are shared unevenly, by %d to %d ranks each, and the busiest "
        "sets the pace; start one rank for each GPU",
        fewest, most);
}

distscan_status open_context(MPI_Comm comm, const options *o, distscan_context **context) {
  const distscan_config config = {
      .size = sizeof config, .backend = o->backend, .exchange = o->exchange, .threads = o->threads};
  const distscan_status status = distscan_context_create(comm, &config, context);
  if (status) return status;
  const distscan_info info = info_of(*context);
  say_once(comm, "running on the CPU:", info.why_cpu);
  say_once(comm, "warning: ignoring the tuning file", info.why_untuned);
  say_once(comm, "not using the peer exchange:", info.why_not_peer);
  warn_of_uneven_sharing(comm, info.ranks_on_gpu);
  return DISTSCAN_SUCCESS;
}

distscan_status open_gpu_alone(distscan_context **context) {
  const options o = {.backend = DISTSCAN_BACKEND_CUDA, .exchange = DISTSCAN_EXCHANGE_MPI};
  return open_context(MPI_COMM_SELF, &o, context);
}

static void format_uuid(ds_uuid uuid, char *text) {
  text += sprintf(text, "GPU");
  for (size_t i = 0; i < sizeof uuid.bytes; i++) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text += sprintf(text, "%s%02x", starts_group ? "-" : "", uuid.bytes[i]);
  }
}

placement placement_of(const distscan_context *context) {
  const distscan_info info = info_of(context);
  placement where = {.backend = info.backend,
                     .gpu = info.gpu,
                     .ranks_on_gpu = info.ranks_on_gpu,
                     .threads = info.backend == DISTSCAN_BACKEND_CPU ? info.threads : 0,
                     .tuned = *info.tuning != 0};
  gethostname(where.host, sizeof where.host - 1);
  snprintf(where.device, sizeof where.device, "%s", info.device);
  snprintf(where.path, sizeof where.path, "%s", ds_device_of(context)->path);
  if (info.backend == DISTSCAN_BACKEND_CUDA) format_uuid(ds_device_of(context)->uuid, where.uuid);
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

int ranks_on_node(void) {
  MPI_Comm node;
  int count = 1;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &count);
  MPI_Comm_free(&node);
  return count;
}

distscan_status gather_records(const void *mine, size_t size, void **all) {
  const bool root = world_rank() == 0;
  *all = root ? calloc((size_t)world_size(), size) : NULL;
  const distscan_status status = agree(root && !*all ? DS_OUT_OF_MEMORY() : DISTSCAN_SUCCESS);
  if (!status) MPI_Gather(mine, (int)size, MPI_BYTE, *all, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
  return status;
}
