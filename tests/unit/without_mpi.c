// The core library, in a program that has no MPI: alone, and with threads for ranks.
#include <distscan_core.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "tests/support/expect.h"

static const distscan_config on_cpu = {.size = sizeof on_cpu, .backend = DISTSCAN_BACKEND_CPU};
static const distscan_options sum = {.size = sizeof sum, .dtype = DISTSCAN_INT64};

// ---- Threads as ranks ----

enum { RANKS = 5, BROKEN = 42 };

static pthread_barrier_t barrier;
static const void *parts[RANKS];

typedef struct member {
  int rank;
  int calls, failing_call; // counted from 1; 0 for none
  void (*run)(struct member *);
} member;

static int allgather(void *state, const void *mine, void *all, size_t bytes) {
  member *self = state;
  if (++self->calls == self->failing_call) return BROKEN;
  parts[self->rank] = mine;
  pthread_barrier_wait(&barrier);
  for (size_t rank = 0; rank < RANKS; rank++)
    memcpy((char *)all + rank * bytes, parts[rank], bytes);
  pthread_barrier_wait(&barrier);
  return 0;
}

static distscan_status join(member *self, int claimed_rank, distscan_context **context) {
  const distscan_transport transport = {sizeof transport, claimed_rank, RANKS, self,
                                        allgather,        NULL};
  return distscan_context_create_with_transport(&transport, &on_cpu, context);
}

static void *run_member(void *self) {
  ((member *)self)->run(self);
  return NULL;
}

static void on_every_rank(void (*run)(member *)) {
  member members[RANKS];
  pthread_t threads[RANKS];
  pthread_barrier_init(&barrier, NULL, RANKS);
  for (int rank = 0; rank < RANKS; rank++) {
    members[rank] = (member){.rank = rank, .run = run};
    if (pthread_create(&threads[rank], NULL, run_member, &members[rank]) != 0) abort();
  }
  for (int rank = 0; rank < RANKS; rank++) pthread_join(threads[rank], NULL);
  pthread_barrier_destroy(&barrier);
}

// ---- The tests ----

static void one_rank_scans(distscan_context *context) {
  int64_t values[] = {3, 0, 2};
  distscan_result result = {.size = sizeof result};
  distscan_info info = {.size = sizeof info};
  EXPECT_SUCCESS(distscan_scan(context, values, values, 3, &sum, &result));
  EXPECT_SUCCESS(distscan_context_info(context, &info));
  EXPECT(values[1] == 3 && values[2] == 5 && result.total.i64 == 5 && result.count == 3,
         "it ends with %" PRId64, values[2]);
  EXPECT(info.exchange == DISTSCAN_EXCHANGE_GATHER, "the exchange is %d", info.exchange);
  distscan_context_destroy(context);
}

static void one_rank_needs_no_transport(void) {
  distscan_context *context = NULL;
  EXPECT_SUCCESS(distscan_context_create_local(NULL, &context));
  one_rank_scans(context);
  member self = {.failing_call = 1};
  const distscan_transport transport = {sizeof transport, 0, 1, &self, allgather, NULL};
  EXPECT_SUCCESS(distscan_context_create_with_transport(&transport, &on_cpu, &context));
  one_rank_scans(context);
}

static void expect_refused(distscan_transport transport, const char *message) {
  distscan_context *context = NULL;
  EXPECT_STATUS(distscan_context_create_with_transport(&transport, NULL, &context),
                DISTSCAN_ERROR_ARGUMENT, message);
}

static void bad_arguments_are_refused(void) {
  const size_t size = sizeof(distscan_transport);
  expect_refused((distscan_transport){0, 0, 2, NULL, allgather, NULL},
                 "distscan_transport.size is 0");
  expect_refused((distscan_transport){size, 2, 2, NULL, allgather, NULL}, "rank 2 of 2");
  expect_refused((distscan_transport){size, -1, 2, NULL, allgather, NULL}, "rank -1 of 2");
  expect_refused((distscan_transport){size, 0, 2, NULL, NULL, NULL}, "allgather is NULL");
  distscan_context *context = NULL;
  EXPECT_STATUS(distscan_context_create_with_transport(NULL, NULL, &context),
                DISTSCAN_ERROR_ARGUMENT, "the transport is NULL");
  EXPECT_STATUS(distscan_context_create_local(NULL, NULL), DISTSCAN_ERROR_ARGUMENT, "NULL");
  const distscan_config config = {.size = sizeof config, .exchange = DISTSCAN_EXCHANGE_MPI};
  EXPECT_STATUS(distscan_context_create_local(&config, &context), DISTSCAN_ERROR_UNAVAILABLE,
                "use the GATHER exchange");
}

static void ranks_out_of_order_are_refused(member *self) {
  distscan_context *context = NULL;
  EXPECT_STATUS(join(self, self->rank == 3 ? 1 : self->rank, &context), DISTSCAN_ERROR_MISMATCH,
                "rank 1 of 5 where rank 3 of 5 belongs");
}

// Its carries are more than the transport gathers at once.
static void a_wide_batch_goes_in_pieces(member *self) {
  enum { COLUMNS = 40003 };
  distscan_context *context = NULL;
  EXPECT_SUCCESS(join(self, self->rank, &context));
  int64_t *row = malloc(COLUMNS * sizeof *row);
  distscan_options options = sum;
  options.inner = COLUMNS;
  for (options.reverse = 0; options.reverse < 2; options.reverse++) {
    for (int64_t i = 0; i < COLUMNS; i++) row[i] = i << self->rank;
    EXPECT_SUCCESS(distscan_scan(context, row, row, 1, &options, NULL));
    const int64_t times =
        options.reverse ? (1 << RANKS) - (1 << self->rank) : (2 << self->rank) - 1;
    for (int64_t i = 0; i < COLUMNS; i++)
      if (!EXPECT(row[i] == i * times, "at %" PRId64 ": expected %" PRId64 ", got %" PRId64, i,
                  i * times, row[i]))
        break;
  }
  free(row);
  distscan_context_destroy(context);
}

// Gives whether the job came as far as the failing call.
static bool fail_call(member *self, int call) {
  self->calls = 0, self->failing_call = call;
  distscan_context *context = NULL;
  distscan_plan *plan = NULL;
  int64_t value = 1;
  distscan_status status = join(self, self->rank, &context);
  if (!status) status = distscan_scan(context, &value, &value, 1, &sum, NULL);
  if (!status) status = distscan_plan_create(context, &value, &value, 1, &sum, &plan);
  if (!status) status = distscan_start(plan);
  if (!status) status = distscan_wait(plan, NULL);
  const bool failed = self->calls >= call;
  EXPECT_STATUS(status, failed ? DISTSCAN_ERROR_COMMUNICATION : DISTSCAN_SUCCESS, "code 42");
  if (failed && context)
    EXPECT_STATUS(distscan_scan(context, &value, &value, 1, &sum, NULL),
                  DISTSCAN_ERROR_COMMUNICATION, "create a new context");
  if (!failed)
    EXPECT(value == (self->rank + 1) * (self->rank + 2) / 2, "it came to %" PRId64, value);
  distscan_plan_destroy(plan);
  distscan_context_destroy(context);
  EXPECT(self->calls <= call, "the callback was called again after it failed in call %d", call);
  return failed;
}

static void each_failing_callback_is_an_error(member *self) {
  int call = 1;
  while (fail_call(self, call)) call++;
  EXPECT(call > 10, "only %d calls were seen", call - 1);
}

int main(void) {
  one_rank_needs_no_transport();
  bad_arguments_are_refused();
  on_every_rank(ranks_out_of_order_are_refused);
  on_every_rank(a_wide_batch_goes_in_pieces);
  on_every_rank(each_failing_callback_is_an_error);
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
