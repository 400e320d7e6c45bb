// One program holds the C tests: distscan_tests SUITE BACKEND EXCHANGE STRATEGY [DRAWS [TILE
// CHAIN]].
#ifndef TESTS_SUPPORT_HARNESS_H
#define TESTS_SUPPORT_HARNESS_H

#include "comm/mpi/transport.h"
#include "engine/private.h"

typedef struct fixture {
  distscan_context *context;
  distscan_config config;
  distscan_strategy strategy;
  distscan_tile tile;
  distscan_chain chain;
  int rank, ranks;
  int draws; // for the random suites
  bool on_gpu;
  bool has_many_sms; // so that it takes long arrays to fill its rings; and time allows for them
  bool by_callbacks, by_nccl;
  bool pipelines; // each batch that can be
} fixture;

typedef struct suite {
  const char *name;
  void (*run)(const fixture *);
} suite;

// Each program's own, up to one with no name.
extern const suite suites[];

// Counts a failure and prints it, with the rank and what is being tested. The run goes on, so that
// no rank is left waiting.
#define EXPECT(condition, ...) ((condition) ? true : (fail(__FILE__, __LINE__, __VA_ARGS__), false))
#define EXPECT_STATUS(call, wanted) expect_status(__FILE__, __LINE__, (call), (wanted))
#define EXPECT_SUCCESS(call) EXPECT_STATUS(call, DISTSCAN_SUCCESS)
#define EXPECT_CUDA(call) EXPECT((call) == cudaSuccess, "%s failed", #call)

void fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool expect_status(const char *file, int line, distscan_status got, distscan_status wanted);

// Names what the next failures belong to.
void now_testing(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Zeroed; ends the test if there is no memory.
void *must_allocate(size_t bytes);

// Over MPI_COMM_WORLD: as such, or through callbacks.
distscan_status create_context(const fixture *f, const distscan_config *config,
                               distscan_context **context);

// The same sequence on every rank.
uint64_t random_bits(void);
static inline uint64_t random_below(uint64_t limit) { return random_bits() % limit; }
static inline bool one_in(uint64_t chances) { return random_below(chances) == 0; }

void test_accuracy(const fixture *f);
void test_affine_inputs(const fixture *f);
void test_after_scans(const fixture *f);
void test_arguments(const fixture *f);
void test_batch_cases(const fixture *f);
void test_batch_combinations(const fixture *f);
void test_batch_draws(const fixture *f);
void test_binding(const fixture *f);
void test_cache(const fixture *f);
void test_cases(const fixture *f);
void test_choices(const fixture *f);
void test_coeffs(const fixture *f);
void test_combinations(const fixture *f);
void test_compaction(const fixture *f);
void test_cores(const fixture *f);
void test_cyclic(const fixture *f);
void test_count_offsets(const fixture *f);
void test_allocation_failures(const fixture *f);
void test_deferred(const fixture *f);
void test_exact(const fixture *f);
void test_float_modes(const fixture *f);
void test_generic(const fixture *f);
void test_operands(const fixture *f);
void test_jobs(const fixture *f);
void test_last_heads(const fixture *f);
void test_large(const fixture *f);
void test_numbers(const fixture *f);
void test_occupancy(const fixture *f);
void test_operand_order(const fixture *f);
void test_overflow(const fixture *f);
void test_plans(const fixture *f);
void test_random_scans(const fixture *f);
void test_routes(const fixture *f);
void test_rounds(const fixture *f);
void test_row_starts(const fixture *f);
void test_runs(const fixture *f);
void test_schedules(const fixture *f);
void test_scratch(const fixture *f);
void test_shard_totals(const fixture *f);
void test_small(const fixture *f);
void test_user_code(const fixture *f);
void test_user_source(const fixture *f);
void test_verifier(const fixture *f);
// These need the CUDA runtime.
void test_boxes(const fixture *f);
void test_certainty(const fixture *f);
void test_compiler(const fixture *f);
void test_gpu_occupancy(const fixture *f);
void test_graph_timeout(const fixture *f);
void test_graphs(const fixture *f);
void test_memory_kinds(const fixture *f);
void test_occupancy_oracle(const fixture *f);
void test_streams(const fixture *f);
void test_nccl_timeout(const fixture *f);
void test_same_bits(const fixture *f);
void test_shared_gpu(const fixture *f);
// And these the mock of it.
void test_block(const fixture *f);
void test_failed_launches(const fixture *f);
void test_fitting(const fixture *f);
void test_look_back(const fixture *f);
void test_new_thread(const fixture *f);
void test_one_rank(const fixture *f);
void test_sharing(const fixture *f);
void test_warp(const fixture *f);

#endif
