// peers late|absent|killed|dying. Three processes scan a block-cyclic array by the peer exchange,
// with the middle one at fault. MPI would end them all with that one,
// so they talk through shared memory.
#include <distscan_core.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/support/expect.h"

enum { RANKS = 3, CULPRIT = 1, CYCLES = 5, PART_BYTES = 1 << 21, EXIT_SKIPPED = 77 };
enum { USUAL_SECONDS = 120, SHORT_SECONDS = 4 };

static struct {
  atomic_int arrivals, finished;
  char parts[RANKS][PART_BYTES];
} * shared;
static int rank, patience = USUAL_SECONDS;

static int meet(void) {
  const int wanted = (atomic_fetch_add(&shared->arrivals, 1) / RANKS + 1) * RANKS;
  for (const double end = ds_now() + patience; shared->arrivals < wanted; usleep(100))
    if (ds_now() > end) return 1;
  return 0;
}

static int allgather(void *state, const void *mine, void *all, size_t bytes) {
  (void)state, memcpy(shared->parts[rank], mine, bytes);
  if (meet()) return 1;
  for (size_t other = 0; other < RANKS; other++)
    memcpy((char *)all + other * bytes, shared->parts[other], bytes);
  return meet();
}

// The terms are ones.
static void expect_counts(const int32_t *out, uint64_t block) {
  for (uint64_t i = 0; i < CYCLES * block; i++) {
    const uint64_t wanted = (i / block * RANKS + (uint64_t)rank) * block + i % block + 1;
    if ((uint64_t)out[i] == wanted) continue;
    EXPECT(false, "rank %d: element %" PRIu64 " is %d, not %" PRIu64, rank, i, out[i], wanted);
    return;
  }
}

static void expect_working_gpu(void) {
  const distscan_config config = {.size = sizeof config, .backend = DISTSCAN_BACKEND_CUDA};
  const distscan_options sum = {.size = sizeof sum, .dtype = DISTSCAN_INT32};
  distscan_context *context = NULL;
  int32_t values[] = {3, 4};
  EXPECT_SUCCESS(distscan_context_create_local(&config, &context));
  EXPECT_SUCCESS(distscan_scan(context, values, values, 2, &sum, NULL));
  EXPECT(values[1] == 7, "got %d", values[1]);
  distscan_context_destroy(context);
}

// One that is absent starts after the others have given up, and must not wait for them either.
static void run_at_fault(const char *fault, distscan_plan *plan, const int32_t *out,
                         uint64_t block) {
  const bool is_late = strcmp(fault, "late") == 0, is_dying = strcmp(fault, "dying") == 0;
  if (rank == CULPRIT && is_late) sleep(1);
  if (rank == CULPRIT && strcmp(fault, "killed") == 0) raise(SIGKILL);
  while (rank == CULPRIT && strcmp(fault, "absent") == 0 && shared->finished < RANKS - 1)
    usleep(1000);
  if (is_dying) patience = SHORT_SECONDS;
  EXPECT_SUCCESS(distscan_start(plan));
  if (rank == CULPRIT && is_dying) raise(SIGKILL);
  const distscan_status status = distscan_wait(plan, NULL);
  if (is_late) {
    EXPECT_SUCCESS(status);
    expect_counts(out, block);
    return;
  }
  shared->finished++;
  // One that dies may have done its part, and then the transport is the first to miss it.
  EXPECT(status == DISTSCAN_ERROR_COMMUNICATION &&
             (is_dying || strstr(distscan_last_error(), "timed out")),
         "rank %d: got %d: %s", rank, status, distscan_last_error());
  EXPECT(distscan_start(plan) == DISTSCAN_ERROR_COMMUNICATION, "the context goes on");
}

// Gives the exit status.
static int scan_with_peers(const char *fault, int timeout_seconds) {
  const distscan_transport transport = {sizeof transport, rank, RANKS, NULL, allgather, NULL};
  const distscan_config config = {.size = sizeof config,
                                  .backend = DISTSCAN_BACKEND_CUDA,
                                  .exchange = DISTSCAN_EXCHANGE_PEER,
                                  .timeout_seconds = timeout_seconds};
  const distscan_description sum = {.size = sizeof sum, .dtype = DISTSCAN_INT32};
  distscan_context *context = NULL;
  distscan_plan *plan = NULL;
  uint64_t block = 0;
  distscan_status status = distscan_context_create_with_transport(&transport, &config, &context);
  if (!status) status = distscan_prepare(context, &sum, &plan);
  if (!status) status = distscan_peer_block(plan, &block);
  if (status) {
    printf("skipped: %s\n", distscan_last_error());
    return status == DISTSCAN_ERROR_UNAVAILABLE && !getenv("DISTSCAN_REQUIRE_GPU") ? EXIT_SKIPPED
                                                                                   : EXIT_FAILURE;
  }
  const uint64_t count = CYCLES * block;
  int32_t *in = calloc(2 * count, sizeof *in), *out = in + count;
  if (!in) abort();
  for (uint64_t i = 0; i < count; i++) in[i] = 1;
  const distscan_arguments arguments = {
      .size = sizeof arguments, .shape = &count, .in = in, .out = out, .cyclic_block = block};
  EXPECT_SUCCESS(distscan_set_arguments(plan, &arguments));
  run_at_fault(fault, plan, out, block);
  distscan_plan_destroy(plan);
  distscan_context_destroy(context);
  free(in);
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

// The first scan may have to compile its kernels, which a short timeout would not wait for.
static int run_rank(const char *fault) {
  const int status = scan_with_peers("late", USUAL_SECONDS);
  if (status || strcmp(fault, "late") == 0) return status;
  EXPECT(scan_with_peers(fault, SHORT_SECONDS) == EXIT_SUCCESS, "the second scan failed");
  expect_working_gpu();
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (argc != 2 || shared == MAP_FAILED) return EXIT_FAILURE;
  pid_t children[RANKS];
  for (rank = 0; rank < RANKS; rank++)
    if ((children[rank] = fork()) == 0) return run_rank(argv[1]);
  int worst = EXIT_SUCCESS;
  for (int child = 0; child < RANKS; child++) {
    int how = 0;
    if (children[child] < 0 || waitpid(children[child], &how, 0) < 0) return EXIT_FAILURE;
    const bool was_killed = child == CULPRIT && WIFSIGNALED(how) && WTERMSIG(how) == SIGKILL;
    const int code = WIFEXITED(how) ? WEXITSTATUS(how) : was_killed ? EXIT_SUCCESS : EXIT_FAILURE;
    if (code && worst != EXIT_FAILURE) worst = code;
  }
  return worst;
}
