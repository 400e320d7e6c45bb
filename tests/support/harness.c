#include "tests/support/harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77, MAX_PRINTED_FAILURES = 10 };

static int failures;
static char subject[512];

void fail(const char *file, int line, const char *format, ...) {
  if (++failures > MAX_PRINTED_FAILURES) return;
  char message[DS_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  fprintf(stderr, "rank %d: %s:%d: %s: %s\n", rank, file, line, subject, message);
}

bool expect_status(const char *file, int line, distscan_status got, distscan_status wanted) {
  if (got != wanted)
    fail(file, line, "expected status %d, got %d (%s)", wanted, got,
         got ? distscan_last_error() : "success");
  return got == wanted;
}

void now_testing(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(subject, sizeof subject, format, arguments);
  va_end(arguments);
}

void *must_allocate(size_t bytes) {
  void *memory = calloc(bytes + 1, 1);
  if (!memory) abort();
  return memory;
}

static uint64_t random_state = 1;

uint64_t random_bits(void) { // Marsaglia's xorshift, scrambled by a multiplication
  random_state ^= random_state >> 12;
  random_state ^= random_state << 25;
  random_state ^= random_state >> 27;
  const uint64_t bits = random_state * 0x2545F4914F6CDD1D;
  return bits ^ bits >> 32;
}

static int allgather(void *state, const void *mine, void *all, size_t bytes) {
  (void)state;
  return MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static int send_receive(void *state, int to, const void *sent, int from, void *received,
                        size_t bytes) {
  (void)state;
  return MPI_Sendrecv(sent, to < 0 ? 0 : (int)bytes, MPI_BYTE, to < 0 ? MPI_PROC_NULL : to, 0,
                      received, from < 0 ? 0 : (int)bytes, MPI_BYTE,
                      from < 0 ? MPI_PROC_NULL : from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

distscan_status create_context(const fixture *f, const distscan_config *config,
                               distscan_context **context) {
  const distscan_transport transport = {sizeof transport, f->rank,     f->ranks, NULL,
                                        allgather,        send_receive};
  return f->by_callbacks ? distscan_context_create_with_transport(&transport, config, context)
                         : distscan_context_create(MPI_COMM_WORLD, config, context);
}

// NCCL accepts ranks on one GPU if it takes each for another host, and they talk over loopback.
static void pose_as_separate_hosts(int rank) {
  char host[32];
  snprintf(host, sizeof host, "distscan-test-%d", rank);
  setenv("NCCL_HOSTID", host, 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_IB_DISABLE", "1", 1);
}

// Fails if the machine lacks what the test needs.
static distscan_status probe_machine(const fixture *f) {
  distscan_config config = f->config;
  config.exchange = DISTSCAN_EXCHANGE_MPI;
  distscan_context *context = NULL;
  const distscan_status status = distscan_context_create(MPI_COMM_WORLD, &config, &context);
  if (status) return status;
  distscan_info info = {.size = sizeof info};
  distscan_context_info(context, &info);
  MPI_Allreduce(MPI_IN_PLACE, &info.ranks_on_gpu, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  distscan_context_destroy(context);
  if (!f->by_nccl) return DISTSCAN_SUCCESS;
  if (info.ranks_on_gpu > 1) pose_as_separate_hosts(f->rank);
  int version = 0;
  return ds_mpi_agree(MPI_COMM_WORLD, ds_nccl_version(&version));
}

// Without asking the library, which might refuse them wrongly.
static bool lacks_vectors(void) {
#ifdef __x86_64__
  const char *kernels = getenv("DISTSCAN_KERNELS");
  if (kernels && strcmp(kernels, "avx2") == 0) return !__builtin_cpu_supports("avx2");
  if (kernels && strcmp(kernels, "avx512") == 0) return !__builtin_cpu_supports("avx512vl");
#endif
  return false;
}

// Some fall back on another, which the suite would then test in their place.
static bool has_its_exchange(const fixture *f) {
  distscan_info info = {.size = sizeof info};
  distscan_context_info(f->context, &info);
  if (f->config.exchange == DISTSCAN_EXCHANGE_PEER && (!f->on_gpu || f->ranks == 1)) return true;
  return EXPECT(info.exchange == f->config.exchange && !(f->by_nccl && *info.why_mpi),
                "the exchange is %d: %s%s", info.exchange, info.why_not_peer, info.why_mpi);
}

static int run_suite(const char *name, fixture *f) {
  now_testing("%s", name);
  const distscan_status probed = probe_machine(f);
  if ((probed == DISTSCAN_ERROR_UNAVAILABLE && f->on_gpu && !getenv("DISTSCAN_REQUIRE_GPU")) ||
      (probed && lacks_vectors())) {
    if (f->rank == 0) printf("skipped: %s\n", distscan_last_error());
    return EXIT_SKIPPED;
  }
  const suite *chosen = suites;
  while (chosen->name && strcmp(chosen->name, name) != 0) chosen++;
  if (EXPECT(chosen->name, "there is no such suite") &&
      EXPECT_SUCCESS(create_context(f, &f->config, &f->context)) && has_its_exchange(f))
    chosen->run(f);
  distscan_context_destroy(f->context);
  MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (f->rank == 0) printf("%s: %d failures\n", name, failures);
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
  if (argc < 5) {
    fputs("usage: distscan_tests SUITE cpu|cuda EXCHANGE seeded|fixup|pipelined [DRAWS [TILE "
          "CHAIN]]\n"
          "EXCHANGE is mpi, gather, peer, nccl[-callbacks] or tree[-callbacks|-nccl]\n",
          stderr);
    return EXIT_FAILURE;
  }
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &(int){0});
  fixture f = {.config = {.size = sizeof f.config}, .on_gpu = strcmp(argv[2], "cuda") == 0};
  f.config.backend = f.on_gpu ? DISTSCAN_BACKEND_CUDA : DISTSCAN_BACKEND_CPU;
  const char *threads = getenv("DISTSCAN_TEST_THREADS");
  if (threads) f.config.threads = (int)strtol(threads, NULL, 10);
  f.has_many_sms = f.on_gpu && !getenv("DISTSCAN_EMULATOR") && !getenv("DISTSCAN_TEST_SMALL");
  f.by_callbacks = strcmp(argv[3], "gather") == 0 || strstr(argv[3], "callbacks");
  f.by_nccl = strstr(argv[3], "nccl");
  f.config.exchange = f.by_callbacks ? DISTSCAN_EXCHANGE_GATHER : DISTSCAN_EXCHANGE_MPI;
  if (f.by_nccl) f.config.exchange = DISTSCAN_EXCHANGE_NCCL;
  if (strstr(argv[3], "tree")) f.config.exchange = DISTSCAN_EXCHANGE_TREE;
  if (strstr(argv[3], "peer")) f.config.exchange = DISTSCAN_EXCHANGE_PEER;
  f.pipelines = strcmp(argv[4], "pipelined") == 0;
  f.strategy = strcmp(argv[4], "fixup") == 0 ? DISTSCAN_STRATEGY_FIXUP : DISTSCAN_STRATEGY_SEEDED;
  f.draws = argc > 5 ? (int)strtol(argv[5], NULL, 10) : 100;
  if (argc > 7) { // a word that is none ends out of range, and fails every plan
    while (distscan_tile_name(f.tile) && strcmp(distscan_tile_name(f.tile), argv[6]) != 0) f.tile++;
    while (distscan_chain_name(f.chain) && strcmp(distscan_chain_name(f.chain), argv[7]) != 0)
      f.chain++;
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &f.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &f.ranks);

  // Each configuration draws its own scans, and DISTSCAN_TEST_SEED draws others.
  const char *seed = getenv("DISTSCAN_TEST_SEED");
  random_state = ds_text_setting(seed) + (uint64_t)f.ranks * 1000 + (uint64_t)f.strategy * 10 +
                 f.config.exchange + (uint64_t)(2 * f.tile + f.chain) * 100;
  const int status = run_suite(argv[1], &f);
  MPI_Finalize();
  return status;
}
