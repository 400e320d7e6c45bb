// Usage: team counts|calls|sharing|fork|region
// A context's threads, as a program sees them.
#include <dirent.h>
#include <distscan_core.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/expect.h"

enum { LONG = 3000000, SHORT = 20000, EXIT_SKIPPED = 77, PATIENCE_MS = 20000 };

static distscan_context *open_context(int threads) {
  const distscan_config config = {
      .size = sizeof config, .backend = DISTSCAN_BACKEND_CPU, .threads = threads};
  distscan_context *context = NULL;
  EXPECT_SUCCESS(distscan_context_create_local(&config, &context));
  return context;
}

static int threads_of(const distscan_context *context) {
  distscan_info info = {.size = sizeof info};
  EXPECT_SUCCESS(distscan_context_info(context, &info));
  return info.threads;
}

static int threads_in_process(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  if (!tasks) abort();
  for (const struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
  closedir(tasks);
  return count;
}

static void number_ones(distscan_context *context, const distscan_function *join, uint64_t count) {
  const distscan_description sum = {
      .size = sizeof sum, .dtype = join ? DISTSCAN_DTYPE_DEFAULT : DISTSCAN_INT32, .join = join};
  int32_t *values = malloc(count * sizeof *values);
  if (!values) abort();
  for (uint64_t i = 0; i < count; i++) values[i] = 1;
  const distscan_arguments all = {sizeof all, .shape = &count, .in = values, .out = values};
  EXPECT_SUCCESS(distscan_run_once(context, &sum, &all, NULL));
  for (int32_t i = 0; i < (int32_t)count; i++)
    if (!EXPECT(values[i] == i + 1, "element %d is %d", i, values[i])) break;
  free(values);
}

// ---- A join that holds up the first thread until a second has come ----

static atomic_int arrivals, scans;
static _Thread_local int latest_scan;

static int32_t add_in_company(int32_t left, int32_t right) {
  if (latest_scan != scans) {
    latest_scan = scans;
    arrivals++;
    for (int waited = 0; arrivals < 2 && waited < PATIENCE_MS; waited++) usleep(1000);
  }
  return left + right;
}
DISTSCAN_JOIN(adding_in_company, add_in_company, int32_t);

static void expect_company(distscan_context *context) {
  arrivals = 0;
  scans++;
  number_ones(context, &adding_in_company, LONG);
  EXPECT(arrivals >= 2 && arrivals <= threads_of(context), "%d threads took part", arrivals);
}

// ---- The cases ----

static void test_counts(void) {
  setenv("OMP_NUM_THREADS", "1", 1);
  distscan_context *context = open_context(0), *refused = NULL;
  const int absurd[] = {-1, DISTSCAN_MAX_THREADS + 1, INT32_MAX, INT32_MIN};
  for (int i = 0; i < 4; i++) {
    const distscan_config config = {.size = sizeof config, .threads = absurd[i]};
    EXPECT_STATUS(distscan_context_create_local(&config, &refused), DISTSCAN_ERROR_ARGUMENT,
                  "it takes 1 to 1024");
    EXPECT_STATUS(distscan_context_set_threads(context, absurd[i]), DISTSCAN_ERROR_ARGUMENT,
                  "threads cannot be");
  }
  const int before = threads_in_process();
  number_ones(context, NULL, LONG);
  EXPECT_SUCCESS(distscan_context_set_threads(context, 5));
  number_ones(context, NULL, SHORT);
  EXPECT(threads_in_process() == before, "there are %d threads", threads_in_process());
  number_ones(context, NULL, LONG);
  EXPECT(threads_in_process() == before + 4, "there are %d threads", threads_in_process());
  EXPECT_SUCCESS(distscan_context_set_threads(context, 0));
  EXPECT(threads_of(context) == 1, "the default is %d", threads_of(context));
  distscan_context_destroy(context);
}

static int joins;
static int32_t add_and_count(int32_t left, int32_t right) { return joins++, left + right; }
DISTSCAN_JOIN(counting, add_and_count, int32_t);
DISTSCAN_EXACT_JOIN(counting_exactly, add_and_count, int32_t);

static void test_calls(void) {
  distscan_context *context = open_context(1);
  number_ones(context, &counting_exactly, LONG);
  EXPECT(joins == LONG - 1, "an exact join had %d calls", joins);
  joins = 0;
  number_ones(context, &counting, LONG);
  EXPECT(joins > LONG && joins <= 2 * LONG, "another had %d", joins);
  distscan_context_destroy(context);
}

static void *scan_apart(void *threads) {
  distscan_context *context = open_context(*(int *)threads);
  for (int i = 0; i < 3; i++) number_ones(context, NULL, LONG);
  distscan_context_destroy(context);
  return NULL;
}

static void test_sharing(void) {
  distscan_context *context = open_context(3);
  expect_company(context), expect_company(context);
  distscan_context_destroy(context);
  int threads[] = {0, 0, 2, DISTSCAN_MAX_THREADS};
  pthread_t callers[4];
  for (int i = 0; i < 4; i++) pthread_create(&callers[i], NULL, scan_apart, &threads[i]);
  for (int i = 0; i < 4; i++) pthread_join(callers[i], NULL);
}

static void test_fork(void) {
  distscan_context *context = open_context(3);
  expect_company(context);
  for (int uses_it = 0; uses_it < 2; uses_it++) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      if (uses_it) expect_company(context);
      distscan_context_destroy(context);
      _exit(failures);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT(status == 0, "the child ended with status %d", status);
  }
  expect_company(context);
  distscan_context_destroy(context);
}

// By default it starts no threads there; if asked, it does.
static int test_region(void) {
#ifdef _OPENMP
  distscan_context *context = open_context(0);
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
#pragma omp single
    {
      const int before = threads_in_process();
      number_ones(context, NULL, LONG);
      EXPECT(threads_in_process() == before, "there are %d threads", threads_in_process());
      EXPECT_SUCCESS(distscan_context_set_threads(context, 2));
      expect_company(context);
    }
    scan_apart(&(int){2});
  }
  distscan_context_destroy(context);
  return EXIT_SUCCESS;
#else
  puts("skipped: needs OpenMP");
  return EXIT_SKIPPED;
#endif
}

int main(int argc, char **argv) {
  const char *name = argc > 1 ? argv[1] : "";
  int status = EXIT_SUCCESS;
  if (strcmp(name, "counts") == 0)
    test_counts();
  else if (strcmp(name, "calls") == 0)
    test_calls();
  else if (strcmp(name, "sharing") == 0)
    test_sharing();
  else if (strcmp(name, "fork") == 0)
    test_fork();
  else if (EXPECT(strcmp(name, "region") == 0, "there is no such case"))
    status = test_region();
  return failures ? EXIT_FAILURE : status;
}
