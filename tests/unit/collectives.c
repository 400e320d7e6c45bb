// How many collectives each call makes: a small scan's time is nearly all theirs. A program of its
// own, since it takes the place of MPI's functions.
#include <distscan.h>
#include <stdio.h>
#include <stdlib.h>

static int collectives, failures;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own
#define COUNTED(name, parameters, arguments)                                                       \
  __attribute__((visibility("default"))) int MPI_##name parameters {                               \
    collectives++;                                                                                 \
    return PMPI_##name arguments;                                                                  \
  }
COUNTED(Allreduce, (const void *in, void *out, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
        (in, out, n, type, op, comm))
COUNTED(Exscan, (const void *in, void *out, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
        (in, out, n, type, op, comm))
COUNTED(Bcast, (void *data, int n, MPI_Datatype type, int root, MPI_Comm comm),
        (data, n, type, root, comm))
COUNTED(Allgather,
        (const void *in, int n, MPI_Datatype from, void *out, int m, MPI_Datatype to,
         MPI_Comm comm),
        (in, n, from, out, m, to, comm))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static void expect(int line, distscan_status status, int wanted) {
  if (status || collectives != wanted) {
    fprintf(stderr, "line %d: expected %d collectives, got %d (%s)\n", line, wanted, collectives,
            status ? distscan_last_error() : "success");
    failures++;
  }
}
#define EXPECT_COLLECTIVES(wanted, call) (collectives = 0, expect(__LINE__, call, wanted))

static distscan_status scan(distscan_context *context, distscan_options options) {
  uint64_t values[8] = {0};
  distscan_result result = {.size = sizeof result};
  options.size = sizeof options;
  return distscan_scan(context, values, values, 4, &options, &result);
}
#define SCAN(...) scan(context, (distscan_options){.dtype = __VA_ARGS__})

static void count_scans(distscan_context *context) {
  EXPECT_COLLECTIVES(2, SCAN(DISTSCAN_INT64));
  EXPECT_COLLECTIVES(2, SCAN(DISTSCAN_INT64, .form = DISTSCAN_OFFSETS, .reverse = 1));
  EXPECT_COLLECTIVES(2, SCAN(DISTSCAN_FLOAT32, .op = DISTSCAN_MAX));
  EXPECT_COLLECTIVES(3, SCAN(DISTSCAN_INT64, .check_overflow = 1));
  EXPECT_COLLECTIVES(3, SCAN(DISTSCAN_FLOAT64));
  EXPECT_COLLECTIVES(4, SCAN(DISTSCAN_FLOAT64, .form = DISTSCAN_OFFSETS));
  EXPECT_COLLECTIVES(3, SCAN(DISTSCAN_FLOAT64, .exact = 1));
  EXPECT_COLLECTIVES(4, SCAN(DISTSCAN_INT64, .inner = 2));
  EXPECT_COLLECTIVES(4, SCAN(DISTSCAN_INT64, .strategy = DISTSCAN_STRATEGY_FIXUP));

  uint64_t values[8] = {0};
  const distscan_options sum = {.size = sizeof sum, .dtype = DISTSCAN_INT64, .check_overflow = 1};
  distscan_plan *plan = NULL;
  EXPECT_COLLECTIVES(2, distscan_plan_create(context, values, values, 8, &sum, &plan));
  EXPECT_COLLECTIVES(1, distscan_start(plan));
  EXPECT_COLLECTIVES(1, distscan_wait(plan, NULL));
  distscan_plan_destroy(plan);
  EXPECT_COLLECTIVES(2, distscan_count_offsets(MPI_COMM_WORLD, values, 4, values, NULL));
  EXPECT_COLLECTIVES(3, distscan_count_offsets(MPI_COMM_WORLD, values, 8, values, NULL));
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const distscan_config config = {.size = sizeof config, .backend = DISTSCAN_BACKEND_CPU};
  distscan_context *context = NULL;
  if (distscan_context_create(MPI_COMM_WORLD, &config, &context)) MPI_Abort(MPI_COMM_WORLD, 1);
  count_scans(context);
  distscan_context_destroy(context);

  if (distscan_context_create(MPI_COMM_SELF, &config, &context)) MPI_Abort(MPI_COMM_WORLD, 1);
  EXPECT_COLLECTIVES(0, SCAN(DISTSCAN_FLOAT64));
  distscan_context_destroy(context);
  MPI_Finalize();
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
