#include "app/bench/ranks.h"

#include <math.h>

#include "app/bench/shares.h"
#include "app/bench/thread_ranks.h"
#include "engine/context.h"

#define PER_THREAD_STREAM ((void *)2) // cudaStreamPerThread

enum { POISON = 0xA5, ALIGNED_ITEMS = 32, BLOCK_WITHOUT_PEERS = 1 << 16, MOST_BLOCK = 1 << 23 };

// What the ranks of one process have in common.
typedef struct venture {
  const rig *r;
  const bench_case *c;
  bool shares_rig;
  timing *result;
} venture;

typedef struct trial {
  const venture *v;
  distscan_context *context;
  const ds_backend *backend;
  share own;
  size_t start, keys_start; // of its arrays in the rig's
  distscan_plan *plan;
} trial;

uint64_t most_of_a_rank(uint64_t count, int ranks) {
  return ds_at_most(count, count / (uint64_t)ranks + MOST_BLOCK);
}

static size_t size_of(const trial *t) { return ds_size_of(t->v->c->dtype); }

static uint64_t bytes_moved(const trial *t, uint64_t count) {
  return count * (2 * size_of(t) + (t->v->c->side == SIDE_KEYS ? sizeof(int32_t) : 0));
}

static distscan_status agree_on(const trial *t, distscan_status status) {
  return ds_agree(&t->context->ranks, status);
}

static distscan_status move(const trial *t, void *to, const void *from, size_t at, size_t bytes) {
  const distscan_status status =
      to == from
          ? DISTSCAN_SUCCESS
          : t->backend->copy((char *)to + at, (const char *)from + at, bytes, PER_THREAD_STREAM);
  return status ? status : t->backend->finish(PER_THREAD_STREAM);
}

// ---- Setting up ----

static distscan_status deal(trial *t) {
  const bench_case *c = t->v->c;
  const ds_ranks *ranks = &t->context->ranks;
  uint64_t block = c->layout == LAYOUT_CYCLIC ? BLOCK_WITHOUT_PEERS : 0;
  const distscan_status status =
      block && t->context->peers ? distscan_peer_block(t->plan, &block) : DISTSCAN_SUCCESS;
  t->own = share_of(c, t->v->r->seed, ranks->rank, ranks->count, block);
  const uint64_t first =
      t->v->shares_rig ? ds_divide_up(t->own.before, ALIGNED_ITEMS) + (uint64_t)ranks->rank : 0;
  t->start = first * ALIGNED_ITEMS * size_of(t);
  t->keys_start = t->v->r->side_start + first * ALIGNED_ITEMS * sizeof(int32_t);
  return status;
}

static distscan_status fill(const trial *t) {
  const rig *r = t->v->r;
  make_share(&t->own, (char *)r->host_in + t->start, (char *)r->host_in + t->keys_start);
  distscan_status status = move(t, r->in, r->host_in, t->start, t->own.count * size_of(t));
  if (!status && t->v->c->side)
    status = move(t, r->in, r->host_in, t->keys_start, t->own.count * sizeof(int32_t));
  return status;
}

static distscan_status set_arguments(const trial *t, distscan_value *total) {
  const bench_case *c = t->v->c;
  const rig *r = t->v->r;
  ds_put_bits(size_of(t), total, 0, total_of_share(&t->own));
  const uint64_t shape[] = {c->outer ? c->outer : 1, t->own.rows, c->inner ? c->inner : 1};
  const distscan_arguments arguments = {.size = sizeof arguments,
                                        .dimensions = 3,
                                        .axis = 1,
                                        .shape = shape,
                                        .in = (char *)r->in + t->start,
                                        .out = (char *)r->out + t->start,
                                        .keys = c->side ? (char *)r->in + t->keys_start : NULL,
                                        .stream = PER_THREAD_STREAM,
                                        .cyclic_block = t->own.block,
                                        .shard_totals =
                                            c->layout == LAYOUT_KNOWN_TOTAL ? total : NULL};
  return distscan_set_arguments(t->plan, &arguments);
}

// ---- Timing and checking ----

static distscan_status enqueue_copy(void *argument) {
  const trial *t = argument;
  const rig *r = t->v->r;
  const uint64_t count = t->v->shares_rig ? t->v->c->count : t->own.count;
  return ds_device_copy(r->context, r->out, r->in, bytes_moved(t, count) / 2);
}

static distscan_status time_scan(const trial *t, double *seconds) {
  const double began = ds_now();
  const distscan_status status = distscan_start(t->plan);
  t->backend->finish(PER_THREAD_STREAM); // the wait says what is wrong
  *seconds = ds_now() - began;
  return status ? status : distscan_wait(t->plan, NULL);
}

static void keep_longest(const void *left, void *right, const void *state) {
  double both[2];
  (void)state, memcpy(&both[0], left, sizeof *both), memcpy(&both[1], right, sizeof *both);
  memcpy(right, &both[both[0] < both[1]], sizeof *both);
}

static distscan_status run_once(void *argument, contender which, double *seconds) {
  trial *t = argument;
  *seconds = which == PEER ? NAN : 0;
  distscan_status status = which == PEER ? DISTSCAN_SUCCESS : agree_on(t, DISTSCAN_SUCCESS);
  if (status || which == PEER) return status;
  if (which == OURS)
    status = time_scan(t, seconds);
  else
    status = agree_on(t, t->v->shares_rig && t->own.rank > 0
                             ? DISTSCAN_SUCCESS
                             : ds_device_time(t->v->r->context, enqueue_copy, t, seconds));
  if (status) return status;
  return ds_allreduce(&t->context->ranks, (ds_joiner){sizeof *seconds, keep_longest, NULL},
                      seconds);
}

static distscan_status run_and_check(trial *t) {
  const rig *r = t->v->r;
  const size_t bytes = t->own.count * size_of(t);
  distscan_status status =
      agree_on(t, t->backend->fill((char *)r->out + t->start, POISON, bytes, PER_THREAD_STREAM));
  if (!status) status = time_scan(t, &(double){0});
  if (status) return status;
  if (t->v->c->strategy == DISTSCAN_STRATEGY_DEFERRED) status = distscan_apply_offset(t->plan);
  if (!status) status = move(t, r->host_out, r->out, t->start, bytes);
  return agree_on(t, status ? status : check_share(&t->own, (char *)r->host_out + t->start));
}

static distscan_status measure_rank(distscan_context *context, void *state) {
  trial t = {.v = state, .context = context, .backend = context->device.backend};
  const bench_case *c = t.v->c;
  const distscan_description description = {.size = sizeof description,
                                            .dtype = c->dtype,
                                            .key_dtype = c->side ? DISTSCAN_INT32 : 0,
                                            .strategy = c->strategy,
                                            .block_size = c->block_size};
  ds_delay_peers(context, 1000 * (uint64_t)c->delay_microseconds);
  distscan_value total;
  timing own = {0};
  distscan_plan_info info = {.size = sizeof info};
  distscan_status status = distscan_prepare(context, &description, &t.plan);
  if (!status) status = deal(&t);
  if (!status) status = agree_on(&t, fill(&t));
  if (!status) status = set_arguments(&t, &total);
  if (!status) status = time_contenders(t.v->r, run_once, &t, bytes_moved(&t, c->count), &own);
  if (!status) status = run_and_check(&t);
  if (!status) status = distscan_describe_plan(t.plan, &info);
  own.exchange = info.exchange, own.strategy = info.strategy;
  if (!t.v->shares_rig || context->ranks.rank == 0) *t.v->result = own;
  distscan_plan_destroy(t.plan);
  return status;
}

distscan_status measure_thread_ranks(const rig *r, const bench_case *c, timing *result) {
  return run_thread_ranks(r->context, c->ranks, c->exchange, measure_rank,
                          &(venture){r, c, true, result});
}

distscan_status measure_all_ranks(const rig *r, const bench_case *c, timing *result) {
  rig alike = *r;
  alike.is_slow = !r->context->least_ranks_on_gpu;
  return measure_rank(r->context, &(venture){&alike, c, false, result});
}
