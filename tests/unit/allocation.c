// Fails each of the library's allocations in turn on rank 1. The linker routes them through here.
#include <string.h>

#include "tests/support/harness.h"

static int allocations_until_failure; // 0: none fails

static bool fails_now(void) {
  return allocations_until_failure > 0 && --allocations_until_failure == 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names
void *__real_malloc(size_t bytes), *__real_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t bytes), *__wrap_calloc(size_t count, size_t size);

void *__wrap_malloc(size_t bytes) { return fails_now() ? NULL : __real_malloc(bytes); }
void *__wrap_calloc(size_t count, size_t size) {
  return fails_now() ? NULL : __real_calloc(count, size);
}
// NOLINTEND(bugprone-reserved-identifier)

static void expect_rank_1_out_of_memory(distscan_status status) {
  EXPECT_STATUS(status, DISTSCAN_ERROR_MEMORY);
  EXPECT(strncmp(distscan_last_error(), "rank 1: ", 8) == 0, "got '%s'", distscan_last_error());
}

// Returns false once a whole job has made fewer than `nth` allocations.
static bool fail_host_allocation(const fixture *f, int nth) {
  now_testing("allocation %d", nth);
  allocations_until_failure = f->rank == 1 ? nth : 0;
  const distscan_options options = {.size = sizeof options, .dtype = DISTSCAN_INT64};
  distscan_context *context = NULL;
  int64_t value = 1;
  distscan_status status = distscan_context_create(MPI_COMM_WORLD, &f->config, &context);
  if (!status) status = distscan_scan(context, &value, &value, 1, &options, NULL);
  distscan_plan *plan = NULL;
  const bool scanned = !status;
  if (!status) status = distscan_plan_create(context, NULL, NULL, 0, &options, &plan);
  distscan_plan_destroy(plan);
  uint64_t counts[5] = {0};
  if (!status) status = distscan_count_offsets(MPI_COMM_WORLD, counts, 5, counts, NULL);
  int failed = allocations_until_failure == 0;
  allocations_until_failure = 0;
  MPI_Bcast(&failed, 1, MPI_INT, 1, MPI_COMM_WORLD);
  if (failed)
    expect_rank_1_out_of_memory(status);
  else
    EXPECT_SUCCESS(status);
  EXPECT(value == (scanned ? f->rank + 1 : 1), "the value became %d", (int)value);
  distscan_context_destroy(context);
  return failed;
}

// No GPU can stage 8 TiB. Planning touches no buffer, so the host need not have it either.
static void fail_gpu_allocation(const fixture *f) {
  const distscan_options options = {.size = sizeof options, .dtype = DISTSCAN_INT64};
  int64_t value = 1;
  distscan_plan *plan = NULL;
  const uint64_t count = f->rank == 1 ? UINT64_C(1) << 40 : 1;
  expect_rank_1_out_of_memory(
      distscan_plan_create(f->context, &value, &value, count, &options, &plan));
  EXPECT_SUCCESS(distscan_scan(f->context, &value, &value, 1, &options, NULL));
  EXPECT(value == f->rank + 1, "the scan after the failure gave %d", (int)value);
}

// Once it has had its largest arguments, on other pointers and lengths.
static void runs_allocate_nothing(const fixture *f, uint64_t width) {
  enum { MOST = 3000 };
  static int64_t in[MOST], out[MOST], finals[4];
  const distscan_description sum = {.size = sizeof sum, .dtype = DISTSCAN_INT64};
  distscan_plan *plan = NULL;
  if (!EXPECT_SUCCESS(distscan_prepare(f->context, &sum, &plan))) return;
  for (uint64_t skipped = 0; skipped <= MOST; skipped += MOST / 4) {
    const uint64_t shape[] = {(MOST - skipped) / width, width};
    const distscan_arguments arguments = {.size = sizeof arguments,
                                          .dimensions = 2,
                                          .shape = shape,
                                          .in = in,
                                          .in_strides = (const int64_t[]){8, 0},
                                          .out = out + skipped,
                                          .finals = finals};
    allocations_until_failure = skipped > 0;
    EXPECT_SUCCESS(distscan_run(plan, &arguments, NULL));
    allocations_until_failure = 0;
  }
  distscan_plan_destroy(plan);
}

void test_allocation_failures(const fixture *f) {
  if (f->on_gpu) {
    fail_gpu_allocation(f);
    return;
  }
  runs_allocate_nothing(f, 1);
  runs_allocate_nothing(f, 4);
  int nth = 1;
  while (fail_host_allocation(f, nth)) nth++;
  EXPECT(nth > 3, "only %d allocations were seen", nth - 1);
}
