#include "app/stream/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "app/report/placement.h"

// One that is absent, or says "max", is no limit.
static uint64_t limit_in(const char *root, const char *group, const char *name) {
  char path[PATH_MAX], text[32] = "";
  FILE *file = snprintf(path, sizeof path, "%s%s/%s", root, group, name) < PATH_MAX
                   ? fopen(path, "r")
                   : NULL;
  if (!file) return UINT64_MAX;
  const uint64_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
  fclose(file);
  return limit > 0 ? limit : UINT64_MAX;
}

// Slurm limits the job and the step, and puts a rank in a group below those.
static uint64_t limit_at_or_above(const char *root, char *group, const char *name) {
  uint64_t least = limit_in(root, group, name);
  for (char *slash; (slash = strrchr(group, '/'));) {
    *slash = '\0';
    least = ds_at_most(least, limit_in(root, group, name));
  }
  return least;
}

// A line is ID:CONTROLLERS:GROUP, with no controllers in version 2.
static uint64_t cgroup_limit(void) {
  FILE *groups = fopen("/proc/self/cgroup", "r");
  if (!groups) return UINT64_MAX;
  uint64_t least = UINT64_MAX;
  for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
    line[strcspn(line, "\n")] = '\0';
    char *group = strchr(line, '/');
    if (group && strncmp(line, "0::", 3) == 0)
      least = ds_at_most(least, limit_at_or_above("/sys/fs/cgroup", group, "memory.max"));
    else if (group && strstr(line, ":memory:"))
      least = ds_at_most(
          least, limit_at_or_above("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
  }
  fclose(groups);
  return least;
}

static uint64_t process_limit(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

// Signed, because some MPI versions compare unsigned 64-bit integers as if they were.
static uint64_t least_on_any_rank(uint64_t bytes) {
  int64_t least = (int64_t)ds_at_most(bytes, INT64_MAX);
  MPI_Allreduce(MPI_IN_PLACE, &least, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
  return (uint64_t)least;
}

uint64_t memory_cap(const options *o, int ranks_on_node) {
  if (o->memory) return o->memory;
  const uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
  uint64_t cap = ds_at_most(installed, cgroup_limit()) / (uint64_t)ranks_on_node;
  cap = ds_at_most(cap, ds_at_most(process_limit(RLIMIT_AS), process_limit(RLIMIT_DATA)));
  return least_on_any_rank(o->input ? ds_at_most(cap, USUAL_MEMORY) : cap);
}

// An eighth is left for scratch memory, and for kernels that are yet to be loaded.
uint64_t device_memory(const distscan_context *context) {
  const uint64_t sharers = ds_at_least((uint64_t)info_of(context).ranks_on_gpu, 1);
  uint64_t available = 0;
  distscan_available_memory(context, &available);
  return least_on_any_rank(available / 8 * 7 / sharers);
}
