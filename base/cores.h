// The cores that a rank may use, and how many threads fit on them.
#ifndef DS_BASE_CORES_H
#define DS_BASE_CORES_H

#include <stdbool.h>
#include <stdint.h>

enum { DS_MAX_CORES = 4096 };

// An affinity mask, laid out as Linux has it.
typedef struct ds_cores {
  unsigned long words[DS_MAX_CORES / (8 * sizeof(unsigned long))];
} ds_cores;

// Those of the calling thread. OpenMP may have bound that to one of its places; then they are those
// of all the places, and it gives true.
bool ds_read_cores(ds_cores *cores);

void ds_add_core(ds_cores *cores, int core);
int ds_count_cores(const ds_cores *cores);

// The tightest quota of the process's cgroup and those above it, in cores; INFINITY for none.
// `root` goes before each path.
double ds_read_quota(const char *root);

// For rank `own` of the `ranks` on a node, whose masks these are. The launcher may have started
// more, and OMP_NUM_THREADS may ask for fewer.
int ds_default_threads(const ds_cores *masks, int ranks, int own, double quota);

bool ds_in_parallel_region(void);

#endif
