// The default number of threads, on made-up nodes.
#include "base/cores.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/support/harness.h"

static const char *const variables[] = {"OMP_NUM_THREADS", "OMPI_COMM_WORLD_LOCAL_SIZE",
                                        "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE",
                                        "LOCAL_WORLD_SIZE"};

static void test_shares(void) {
  static const struct { // NOLINT(clang-analyzer-optin.performance.Padding)
    const char *what;
    int ranks, cores[3][2]; // each rank's first, and how many
    double quota;
    const char *variable, *value;
    int expected[3];
  } rows[] = {
      {"one rank", 1, {{0, 16}}, INFINITY, NULL, NULL, {16}},
      {"unbound ranks", 3, {{0, 16}, {0, 16}, {0, 16}}, INFINITY, NULL, NULL, {5, 5, 5}},
      {"thirds", 3, {{0, 6}, {0, 6}, {0, 6}}, INFINITY, NULL, NULL, {2, 2, 2}},
      {"two on one socket", 3, {{0, 8}, {100, 8}, {0, 8}}, INFINITY, NULL, NULL, {4, 8, 4}},
      {"more ranks than cores", 3, {{0, 2}, {0, 2}, {0, 2}}, INFINITY, NULL, NULL, {1, 1, 1}},
      {"a quota", 2, {{0, 8}, {8, 8}}, 5, NULL, NULL, {2, 2}},
      {"a tiny quota", 1, {{0, 8}}, 0.1, NULL, NULL, {1}},
      {"OpenMP's limit", 1, {{0, 16}}, INFINITY, "OMP_NUM_THREADS", "3,2", {3}},
      {"which cannot oversubscribe", 1, {{0, 4}}, INFINITY, "OMP_NUM_THREADS", "64", {4}},
      {"or be nonsense", 1, {{0, 4}}, INFINITY, "OMP_NUM_THREADS", "-2", {4}},
      {"ranks outside the context", 1, {{0, 16}}, INFINITY, "LOCAL_WORLD_SIZE", "8", {2}},
      {"Slurm's", 2, {{0, 16}, {0, 16}}, INFINITY, "SLURM_STEP_TASKS_PER_NODE", "4(x2)", {4, 4}},
  };
  for (size_t row = 0; row < DS_LENGTH(rows); row++) {
    now_testing("%s", rows[row].what);
    for (size_t i = 0; i < DS_LENGTH(variables); i++) unsetenv(variables[i]);
    if (rows[row].variable) setenv(rows[row].variable, rows[row].value, 1);
    ds_cores masks[3] = {0};
    for (int rank = 0; rank < rows[row].ranks; rank++)
      for (int i = 0; i < rows[row].cores[rank][1]; i++)
        ds_add_core(&masks[rank], rows[row].cores[rank][0] + i);
    for (int rank = 0; rank < rows[row].ranks; rank++) {
      const int got = ds_default_threads(masks, rows[row].ranks, rank, rows[row].quota);
      EXPECT(got == rows[row].expected[rank], "rank %d gets %d", rank, got);
    }
  }
}

static void write_file(const char *root, const char *name, const char *text) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", root, name);
  for (char *slash = path + strlen(root); slash; slash = strchr(slash + 1, '/'))
    *slash = 0, mkdir(path, 0700), *slash = '/';
  FILE *file = fopen(path, "w");
  if (EXPECT(file, "cannot write %s", path)) fputs(text, file), fclose(file);
}

// Each step adds a file to those before.
static void test_quotas(const char *root) {
  static const struct {
    const char *file, *text;
    double expected;
  } steps[] = {
      {"proc/self/cgroup", "0::/job/step\n", INFINITY},
      {"sys/fs/cgroup/job/step/cpu.max", "max 100000\n", INFINITY},
      {"sys/fs/cgroup/cpu.max", "800000 100000\n", 8},
      {"sys/fs/cgroup/job/cpu.max", "125000 50000\n", 2.5},
      {"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n", INFINITY},
      {"sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n", INFINITY},
      {"sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n", INFINITY},
      {"sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "300000\n", 3},
  };
  for (size_t i = 0; i < DS_LENGTH(steps); i++) {
    now_testing("%s", steps[i].file);
    write_file(root, steps[i].file, steps[i].text);
    EXPECT(ds_read_quota(root) == steps[i].expected, "the quota is %g", ds_read_quota(root));
  }
}

void test_cores(const fixture *f) {
  (void)f;
  test_shares();
  const char *folder = getenv("TEST_FOLDER");
  if (EXPECT(folder, "TEST_FOLDER is not set")) test_quotas(folder);
}
