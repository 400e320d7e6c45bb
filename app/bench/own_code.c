#include "app/bench/own_code.h"

#include "app/bench/functions.h"
#include "app/bench/peer.h"
#include "engine/compact.h"

#define EXPANDED_SOURCE(...) DISTSCAN_SOURCE(__VA_ARGS__)
EXPANDED_SOURCE(source, BENCH_FUNCTIONS(static));
DISTSCAN_JOIN(composing, compose, map);
DISTSCAN_EXACT_JOIN(composing_exactly, compose, map);
DISTSCAN_LOAD(weighing, weigh, uint32_t, ledger);
DISTSCAN_STORE(noting, note_page, uint32_t, ledger);

enum { POISON = 0xA5, ALIGNMENT = 256 };

// The input is two arrays of 32 bits, or one of maps, or values and then their marks.
typedef struct trial {
  const rig *r;
  const bench_case *c;
  size_t second_start, in_bytes, out_bytes;
  distscan_plan *plan;
  peer_scan peer;
} trial;

static bool is_on_gpu(const trial *t) { return t->r->in != t->r->host_in; }

static void make_input(trial *t) {
  const uint64_t count = t->c->count;
  uint32_t *words = t->r->host_in;
  t->second_start = ds_divide_up(count * sizeof *words, ALIGNMENT) * ALIGNMENT;
  t->in_bytes = t->second_start + count * (t->c->kind == WORK_COMPACT ? 1 : sizeof *words);
  generate(PATTERN_FACTORS, t->r->seed,
           &(array_part){DISTSCAN_UINT32, words, 0, t->second_start / sizeof *words + count});
  if (t->c->kind == WORK_COMPACT)
    generate(PATTERN_RANDOM, ~t->r->seed,
             &(array_part){DISTSCAN_BOOL, (char *)words + t->second_start, 0, count});
}

// Gives the bytes of its output.
static size_t run_by_hand(const trial *t, void *out) {
  const uint64_t count = t->c->count;
  const uint32_t *words = t->r->host_in;
  const void *second = (const char *)words + t->second_start;
  if (t->c->kind == WORK_USER_OPERATOR) {
    map running = {1, 0};
    for (uint64_t i = 0; i < count; i++)
      ((map *)out)[i] = running = compose(running, ((const map *)words)[i]);
    return count * sizeof running;
  }
  if (t->c->kind == WORK_FUSED) {
    const ledger given = {words, second, out};
    uint32_t sum = 0;
    for (uint64_t i = 0; i < count; i++) note_page(&given, i, sum += weigh(&given, i));
    return count * sizeof sum;
  }
  size_t kept = 0;
  for (uint64_t i = 0; i < count; kept += ((const bool *)second)[i++])
    ((uint32_t *)out)[kept] = words[i];
  return kept * sizeof *words;
}

static distscan_status make_plan(trial *t) {
  const rig *r = t->r;
  const void *second = (const char *)r->in + t->second_start;
  t->peer = (peer_scan){
      .in = r->in, .flags = second, .coeffs = second, .out = r->out, .count = t->c->count};
  if (t->c->kind == WORK_COMPACT)
    return ds_plan_compaction(r->context, DISTSCAN_SUCCESS, r->in, second, r->out, t->c->count,
                              sizeof(uint32_t), NULL, &t->plan);
  distscan_description d = {.size = sizeof d, .block_size = t->c->block_size, .source = source};
  distscan_arguments a = {.size = sizeof a, .shape = &t->c->count};
  const ledger given = {r->in, second, r->out};
  if (t->c->kind == WORK_FUSED)
    d.dtype = t->c->dtype, d.load = &weighing, d.store = &noting, a.parameters = &given;
  else
    d.join = t->c->exact ? &composing_exactly : &composing, a.in = r->in, a.out = r->out;
  const distscan_status status = distscan_prepare(r->context, &d, &t->plan);
  return status ? status : distscan_set_arguments(t->plan, &a);
}

static distscan_status enqueue_copy(void *argument) {
  const trial *t = argument;
  return ds_device_copy(t->r->context, t->r->out, t->r->in, (t->in_bytes + t->out_bytes) / 2);
}

static distscan_status enqueue_peer(void *argument) {
  trial *t = argument;
  if (!is_on_gpu(t)) {
    run_by_hand(t, t->r->out);
    return DISTSCAN_SUCCESS;
  }
  const peer_work of_own = t->c->kind == WORK_FUSED ? PEER_FUSED : PEER_USER_OPERATOR;
  const char *failure = peer_run(t->c->kind == WORK_COMPACT ? PEER_COMPACT : of_own, &t->peer);
  return failure ? RUN_FAILED("CUB failed: %s", failure) : DISTSCAN_SUCCESS;
}

static distscan_status enqueue_ours(void *argument) {
  return distscan_start(((trial *)argument)->plan);
}

static distscan_status run_once(void *argument, contender which, double *seconds) {
  static distscan_status (*const enqueue[CONTENDERS])(void *) = {
      [COPY] = enqueue_copy, [PEER] = enqueue_peer, [OURS] = enqueue_ours};
  const trial *t = argument;
  *seconds = NAN;
  if (which == PEER && is_on_gpu(t) && !t->peer.scratch) return DISTSCAN_SUCCESS;
  const distscan_status status = ds_device_time(t->r->context, enqueue[which], argument, seconds);
  return status || which != OURS ? status : distscan_wait(t->plan, NULL);
}

static distscan_status check_output(const trial *t, const char *whose) {
  const rig *r = t->r;
  const distscan_status status = is_on_gpu(t)
                                     ? ds_device_copy(r->context, r->host_out, r->out, t->out_bytes)
                                     : DISTSCAN_SUCCESS;
  if (status || memcmp(r->host_out, r->first_out, t->out_bytes) == 0) return status;
  return RUN_FAILED("%s result differs from a plain loop's", whose);
}

static distscan_status open_cub(trial *t) {
  if (!is_on_gpu(t) || t->c->count > PEER_MAX_ELEMENTS) return DISTSCAN_SUCCESS;
  distscan_status status = enqueue_peer(t);
  if (!status) status = ds_device_allocate(t->r->context, t->peer.scratch_bytes, &t->peer.scratch);
  if (!status) status = ds_device_fill(t->r->context, t->r->out, POISON, t->out_bytes);
  if (!status) status = enqueue_peer(t);
  return status ? status : check_output(t, "CUB's");
}

distscan_status measure_own_code(const rig *r, const bench_case *c, timing *result) {
  trial t = {.r = r, .c = c};
  make_input(&t);
  t.out_bytes = run_by_hand(&t, r->first_out);
  distscan_status status = make_plan(&t);
  if (!status && is_on_gpu(&t)) status = ds_device_copy(r->context, r->in, r->host_in, t.in_bytes);
  if (!status) status = open_cub(&t);
  if (!status) status = time_contenders(r, run_once, &t, t.in_bytes + t.out_bytes, result);
  if (!status) status = ds_device_fill(r->context, r->out, POISON, t.out_bytes);
  if (!status) status = run_once(&t, OURS, &(double){0});
  if (!status) status = check_output(&t, "distscan's");
  ds_device_release(r->context, t.peer.scratch);
  distscan_plan_destroy(t.plan);
  return status;
}
