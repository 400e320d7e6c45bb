#include "base/cores.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"

enum { WORD_BITS = 8 * sizeof(unsigned long) };

// NULL unless the program itself uses OpenMP.
int omp_in_parallel(void) __attribute__((weak));
int omp_get_num_places(void) __attribute__((weak));
int omp_get_place_num_procs(int place) __attribute__((weak));
void omp_get_place_proc_ids(int place, int *ids) __attribute__((weak));

bool ds_in_parallel_region(void) { return omp_in_parallel && omp_in_parallel(); }

void ds_add_core(ds_cores *cores, int core) {
  if (core >= 0 && core < DS_MAX_CORES) cores->words[core / WORD_BITS] |= 1UL << core % WORD_BITS;
}

static bool has_core(const ds_cores *cores, int core) {
  return cores->words[core / WORD_BITS] >> core % WORD_BITS & 1;
}

int ds_count_cores(const ds_cores *cores) {
  int count = 0;
  for (size_t i = 0; i < DS_LENGTH(cores->words); i++)
    count += __builtin_popcountl(cores->words[i]);
  return count;
}

bool ds_read_cores(ds_cores *cores) {
  *cores = (ds_cores){0};
  sched_getaffinity(0, sizeof *cores, (cpu_set_t *)cores);
  const int places = omp_get_num_places ? omp_get_num_places() : 0;
  for (int place = 0; place < places; place++) {
    int ids[DS_MAX_CORES];
    const int count = omp_get_place_num_procs(place);
    if (count > DS_MAX_CORES) continue;
    omp_get_place_proc_ids(place, ids);
    for (int i = 0; i < count; i++) ds_add_core(cores, ids[i]);
  }
  return places > 0;
}

// ---- Quotas ----

// Of a file's first line; 0 if it has none there.
static double number_in(const char *folder, const char *name, int position) {
  char path[2 * PATH_MAX], line[64] = "", *next = line;
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (!file) return 0;
  if (!fgets(line, sizeof line, file)) *line = 0;
  fclose(file);
  long number = 0;
  for (int i = 0; i <= position; i++) number = strtol(next, &next, 10);
  return (double)number;
}

// A container may show only the upper folders of its cgroup's path, or none but the top.
static double quota_along(const char *root, bool is_version_2, char *cgroup) {
  double least = INFINITY;
  for (char *end = cgroup + strlen(cgroup); end; end = strrchr(cgroup, '/')) {
    char folder[PATH_MAX + 32];
    *end = 0;
    snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, is_version_2 ? "" : "/cpu",
             cgroup);
    const double quota = number_in(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota > 0)
      least = fmin(least, quota / (is_version_2 ? number_in(folder, "cpu.max", 1)
                                                : number_in(folder, "cpu.cfs_period_us", 0)));
  }
  return least;
}

double ds_read_quota(const char *root) {
  char line[PATH_MAX];
  snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
  FILE *file = fopen(line, "re");
  double least = INFINITY;
  while (file && fgets(line, sizeof line, file)) { // NUMBER:CONTROLLERS:PATH
    char *rest = line;
    strsep(&rest, ":");
    char *controllers = strsep(&rest, ":"), *cgroup = strsep(&rest, "\n");
    for (const char *name; cgroup && (name = strsep(&controllers, ","));)
      if (!*name || strcmp(name, "cpu") == 0)
        least = fmin(least, quota_along(root, !*name, cgroup));
  }
  if (file) fclose(file);
  return least;
}

// ---- The default ----

// The first of a list; 0 if it is not set.
static double count_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? fmax(0, (double)strtol(text, NULL, 10)) : 0;
}

// By Open MPI, MPICH, Slurm or torchrun. An mpirun's ranks may inherit Slurm's count.
static double launched_on_node(void) {
  const double by_mpi = fmax(count_in("OMPI_COMM_WORLD_LOCAL_SIZE"), count_in("MPI_LOCALNRANKS"));
  return fmax(by_mpi > 0 ? by_mpi : count_in("SLURM_STEP_TASKS_PER_NODE"),
              count_in("LOCAL_WORLD_SIZE"));
}

// Each core is divided among the ranks that may run on it.
static double share_of_cores(const ds_cores *masks, int ranks, int own) {
  double share = 0;
  for (int core = 0; core < DS_MAX_CORES; core++) {
    if (!has_core(&masks[own], core)) continue;
    int users = 0;
    for (int rank = 0; rank < ranks; rank++) users += has_core(&masks[rank], core);
    share += 1.0 / users;
  }
  return share;
}

int ds_default_threads(const ds_cores *masks, int ranks, int own, double quota) {
  // The masks of processes outside the context are not known, so they may be the same.
  const double processes = fmax(ranks, launched_on_node()), asked = count_in("OMP_NUM_THREADS");
  double threads = fmin(share_of_cores(masks, ranks, own) * ranks, quota) / processes;
  if (asked > 0) threads = fmin(threads, asked);
  return (int)fmax(1, threads + 1e-6); // thirds must add up to one
}
