#include "bench/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/generate.h"
#include "app/placement.h"
#include "app/verify.h"
#include "bench/peer.h"

enum { WARM_UPS = 2, GPU_ROUNDS = 21, CPU_ROUNDS = 7, POISON = 0xA5 };

// The contenders take turns in every round, so that drift in the clocks treats them alike.
enum { COPY, PEER, OURS, CONTENDERS };

typedef struct trial {
  const rig *r;
  const bench_case *c;
  bool on_gpu;
  distscan_options options;
  distscan_value offset;
  distscan_plan *plan;
  distscan_result result;
  peer_scan peer; // with no scratch if there is none
  size_t in_bytes, out_bytes, moved_bytes;
} trial;

distscan_status rig_open(distscan_context *context, uint64_t count, uint64_t seed, rig *r) {
  *r = (rig){.context = context, .count = count, .seed = seed};
  const uint64_t room = count + (count < UINT64_MAX);
  const bool on_gpu = info_of(context).backend == DISTSCAN_BACKEND_CUDA;
  distscan_status status = allocate_elements(DISTSCAN_INT64, room, &r->host_in);
  if (!status) status = allocate_elements(DISTSCAN_INT64, room, &r->host_out);
  if (!status) status = allocate_elements(DISTSCAN_INT64, room, &r->host_again);
  if (status || !on_gpu) {
    r->in = r->host_in;
    r->out = r->host_out;
    return status;
  }
  status = ds_device_allocate(context, room * sizeof(int64_t), &r->in);
  return status ? status : ds_device_allocate(context, room * sizeof(int64_t), &r->out);
}

void rig_close(rig *r) {
  if (r->in != r->host_in) ds_device_release(r->context, r->in);
  if (r->out != r->host_out) ds_device_release(r->context, r->out);
  free(r->host_in);
  free(r->host_out);
  free(r->host_again);
}

static distscan_status move(const trial *t, void *to, const void *from, size_t bytes) {
  return to == from ? DISTSCAN_SUCCESS : ds_device_copy(t->r->context, to, from, bytes);
}

// ---- The contenders ----

static distscan_status enqueue_copy(void *argument) {
  const trial *t = argument;
  return move(t, t->r->out, t->r->in, t->moved_bytes / 2);
}

static distscan_status enqueue_peer(void *argument) {
  const char *failure = peer_inclusive_scan(&((trial *)argument)->peer);
  return failure ? RUN_FAILED("CUB failed: %s", failure) : DISTSCAN_SUCCESS;
}

static bool is_whole_scan(const bench_case *c) {
  return c->kind == WORK_SCAN || c->kind == WORK_OFFSETS;
}

static distscan_status enqueue_ours(void *argument) {
  const trial *t = argument;
  if (is_whole_scan(t->c)) return distscan_start(t->plan);
  return t->c->kind == WORK_REDUCE ? ds_plan_reduce_alone(t->plan) : ds_plan_fixup_alone(t->plan);
}

// A fixup gets what it would in a real scan: this rank's own scan, with no offset.
static distscan_status prepare_fixup(const trial *t) {
  distscan_options local = t->options;
  local.init = NULL;
  return distscan_scan(t->r->context, t->r->in, t->r->out, t->r->count, &local, NULL);
}

static distscan_status run_once(trial *t, int contender, double *seconds) {
  static distscan_status (*const enqueue[CONTENDERS])(void *) = {
      [COPY] = enqueue_copy, [PEER] = enqueue_peer, [OURS] = enqueue_ours};
  *seconds = NAN;
  if (contender == PEER && !t->peer.scratch) return DISTSCAN_SUCCESS;
  distscan_status status =
      contender == OURS && t->c->kind == WORK_FIXUP ? prepare_fixup(t) : DISTSCAN_SUCCESS;
  if (!status) status = ds_device_time(t->r->context, enqueue[contender], t, seconds);
  if (!status && contender == OURS && is_whole_scan(t->c))
    status = distscan_wait(t->plan, &t->result);
  return status;
}

// ---- Checking ----

static distscan_status run_and_check(trial *t, int contender) {
  const rig *r = t->r;
  double seconds = 0;
  distscan_status status = ds_device_fill(r->context, r->out, POISON, t->out_bytes);
  if (!status) status = run_once(t, contender, &seconds);
  if (!status) status = move(t, r->host_out, r->out, t->out_bytes);
  if (!status && t->c->kind == WORK_REDUCE)
    status = ds_plan_reduced_total(t->plan, &t->result.total);
  if (status) return status;
  const claim scan = {.options = &t->options,
                      .in = r->host_in,
                      .out = t->c->kind == WORK_REDUCE ? NULL : r->host_out,
                      .count = r->count,
                      .total =
                          contender == OURS && t->c->kind != WORK_FIXUP ? &t->result.total : NULL,
                      .rounded_twice = t->c->kind == WORK_FIXUP,
                      .summed_in_float32 = contender == PEER && t->c->dtype == DISTSCAN_FLOAT32};
  status = verify(MPI_COMM_SELF, &scan);
  return status && contender == PEER ? RUN_FAILED("CUB: %s", distscan_last_error()) : status;
}

// The last timed run must have written the very bits that the first, verified one did.
static distscan_status check_repeated(const trial *t) {
  const rig *r = t->r;
  const distscan_status status = move(t, r->host_out, r->out, t->out_bytes);
  if (status || memcmp(r->host_out, r->host_again, t->out_bytes) == 0) return status;
  return RUN_FAILED("two runs gave different bits");
}

// ---- One case ----

static distscan_status open_peer(trial *t) {
  const bench_case *c = t->c;
  if (!t->on_gpu || c->kind != WORK_SCAN || c->dtype != c->out_dtype ||
      t->r->count > PEER_MOST_ELEMENTS)
    return DISTSCAN_SUCCESS;
  t->peer = (peer_scan){
      .op = c->op, .dtype = c->dtype, .in = t->r->in, .out = t->r->out, .count = t->r->count};
  distscan_status status = enqueue_peer(t);
  if (!status) status = ds_device_allocate(t->r->context, t->peer.scratch_bytes, &t->peer.scratch);
  return status ? status : run_and_check(t, PEER);
}

static distscan_status open_trial(trial *t) {
  const rig *r = t->r;
  const bench_case *c = t->c;
  t->on_gpu = r->in != r->host_in;
  t->in_bytes = r->count * distscan_dtype_size(c->dtype);
  const uint64_t outputs = c->kind == WORK_REDUCE ? 0 : r->count + (c->kind == WORK_OFFSETS);
  t->out_bytes = outputs * distscan_dtype_size(c->out_dtype);
  t->moved_bytes = t->out_bytes + (c->kind == WORK_FIXUP ? t->out_bytes : t->in_bytes);
  t->result.size = sizeof t->result;

  generate(PATTERN_RANDOM, ~r->seed,
           &(shard){.dtype = c->out_dtype, .values = &t->offset, .count = 1});
  t->options =
      (distscan_options){.size = sizeof t->options,
                         .dtype = c->dtype,
                         .out_dtype = c->out_dtype,
                         .op = c->op,
                         .form = c->kind == WORK_OFFSETS ? DISTSCAN_OFFSETS : DISTSCAN_INCLUSIVE,
                         .check_overflow = c->checked,
                         .init = c->kind == WORK_FIXUP ? &t->offset : NULL};
  generate(c->checked ? PATTERN_RANDOM : PATTERN_RANDOM_BITS, r->seed,
           &(shard){.dtype = c->dtype, .values = r->host_in, .count = r->count});
  const distscan_status status = move(t, r->in, r->host_in, t->in_bytes);
  return status ? status
                : distscan_plan_create(r->context, r->in, r->out, r->count, &t->options, &t->plan);
}

static int compare_seconds(const void *left, const void *right) {
  return (*(const double *)left > *(const double *)right) -
         (*(const double *)left < *(const double *)right);
}

static distscan_status time_contenders(trial *t, timing *result) {
  const int rounds = t->on_gpu ? GPU_ROUNDS : CPU_ROUNDS;
  double seconds[CONTENDERS][WARM_UPS + GPU_ROUNDS], median[CONTENDERS];
  for (int round = 0; round < WARM_UPS + rounds; round++) {
    for (int contender = 0; contender < CONTENDERS; contender++) {
      const distscan_status status = run_once(t, contender, &seconds[contender][round]);
      if (status) return status;
    }
  }
  for (int contender = 0; contender < CONTENDERS; contender++) {
    qsort(seconds[contender] + WARM_UPS, (size_t)rounds, sizeof(double), compare_seconds);
    median[contender] = seconds[contender][WARM_UPS + rounds / 2];
  }
  *result = (timing){median[OURS], median[COPY], median[PEER], t->moved_bytes};
  return DISTSCAN_SUCCESS;
}

distscan_status measure(const rig *r, const bench_case *c, timing *result) {
  trial t = {.r = r, .c = c};
  distscan_status status = open_trial(&t);
  if (!status) status = open_peer(&t);
  if (!status) status = run_and_check(&t, OURS);
  if (!status) memcpy(r->host_again, r->host_out, t.out_bytes);
  if (!status) status = time_contenders(&t, result);
  if (!status) status = check_repeated(&t);
  ds_device_release(r->context, t.peer.scratch);
  distscan_plan_destroy(t.plan);
  return status;
}
