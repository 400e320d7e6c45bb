#include "app/bench/thread_ranks.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include "app/report/placement.h"
#include "engine/context.h"

typedef struct member member;

typedef struct company {
  const distscan_context *beside;
  distscan_config config;
  rank_work *work;
  void *state;
  int ranks;
  atomic_int arrivals, has_begun; // the latter is -1 if a thread could not be made
  member *members;
} company;

struct member {
  company *all;
  const void *part;                                // of an allgather
  _Atomic(const void *) offered[MAX_THREAD_RANKS]; // to each rank, until it has taken that
  int rank;
  distscan_status status;
  char message[DS_MESSAGE_BYTES];
};

// It spins, as MPI does: to wake a thread takes as long as a small scan.
static void meet(company *all) {
  const int wanted = (atomic_fetch_add(&all->arrivals, 1) / all->ranks + 1) * all->ranks;
  while (all->arrivals < wanted) sched_yield();
}

static int allgather(void *state, const void *mine, void *gathered, size_t bytes) {
  member *self = state;
  self->part = mine;
  meet(self->all);
  for (int rank = 0; rank < self->all->ranks; rank++)
    memcpy((char *)gathered + (size_t)rank * bytes, self->all->members[rank].part, bytes);
  meet(self->all);
  return 0;
}

static int send_receive(void *state, int to, const void *sent, int from, void *received,
                        size_t bytes) {
  member *self = state;
  if (to >= 0) self->offered[to] = sent;
  if (from >= 0) {
    _Atomic(const void *) *offer = &self->all->members[from].offered[self->rank];
    while (!*offer) sched_yield();
    memcpy(received, *offer, bytes);
    *offer = NULL;
  }
  while (to >= 0 && self->offered[to]) sched_yield();
  return 0;
}

static void *run_member(void *argument) {
  member *self = argument;
  const company *all = self->all;
  while (!all->has_begun) sched_yield();
  if (all->has_begun < 0) return NULL;
  const distscan_transport transport = {sizeof transport, self->rank,  all->ranks, self,
                                        allgather,        send_receive};
  ds_caller caller;
  ds_enter(all->beside, &caller);
  distscan_context *context = NULL;
  self->status = distscan_context_create_with_transport(&transport, &all->config, &context);
  if (!self->status) self->status = all->work(context, all->state);
  snprintf(self->message, sizeof self->message, "%s", distscan_last_error());
  distscan_context_destroy(context);
  ds_leave(all->beside, &caller);
  return NULL;
}

distscan_status run_thread_ranks(const distscan_context *beside, int ranks,
                                 distscan_exchange exchange, rank_work *work, void *state) {
  const distscan_info info = info_of(beside);
  member members[MAX_THREAD_RANKS];
  company all = {.beside = beside,
                 .config = {.size = sizeof all.config,
                            .backend = info.backend,
                            .exchange = exchange,
                            .binding = DISTSCAN_BIND_CURRENT,
                            .timeout_seconds = 20,
                            .threads = info.threads > ranks ? info.threads / ranks : 1},
                 .work = work,
                 .state = state,
                 .ranks = ranks,
                 .members = members};
  pthread_t threads[MAX_THREAD_RANKS];
  int made = 0;
  for (; made < ranks; made++) {
    members[made] = (member){.all = &all, .rank = made};
    if (pthread_create(&threads[made], NULL, run_member, &members[made]) != 0) break;
  }
  all.has_begun = made == ranks ? 1 : -1;
  for (int i = 0; i < made; i++) pthread_join(threads[i], NULL);
  if (made == 0 || made < ranks) return RUN_FAILED("cannot start a thread for each rank");
  return members->status ? DS_FAIL(members->status, "%s", members->message) : DISTSCAN_SUCCESS;
}
