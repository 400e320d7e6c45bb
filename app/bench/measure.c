#include "app/bench/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/bench/add_rate.h"
#include "app/bench/inputs.h"
#include "app/bench/peer.h"
#include "app/common/threads.h"
#include "app/report/placement.h"
#include "app/verify/verify.h"

enum { WARM_UPS = 2, GPU_ROUNDS = 21, CPU_ROUNDS = 7, SHAPE_ROUNDS = 7, POISON = 0xA5 };
enum { SIDE_ALIGNMENT = 256 };

typedef struct trial {
  const rig *r;
  const bench_case *c;
  bool on_gpu;
  distscan_options options;
  distscan_value offset, affine_base, coeff;
  distscan_plan *plan;
  distscan_result result;
  void *out;      // in the rig's
  peer_scan peer; // with no scratch if there is none
  size_t side_start, out_bytes, moved_bytes;
} trial;

distscan_status rig_open(distscan_context *context, rig_size size, uint64_t seed, rig *r) {
  *r = (rig){.context = context, .seed = seed};
  // A side array follows the input, and the copy of as many bytes is half as long again.
  const uint64_t plain = ds_at_most(size.count, UINT64_MAX / 8) + SIDE_ALIGNMENT;
  const uint64_t least = size.least_words + SIDE_ALIGNMENT;
  const uint64_t in = ds_at_least(size.with_sides ? 2 * plain : plain, least);
  const uint64_t out = ds_at_least(size.with_sides ? plain / 2 * 3 : plain, least);
  r->side_start = plain / 2 * 2 * sizeof(int64_t);
  const bool on_gpu = info_of(context).backend == DISTSCAN_BACKEND_CUDA;
  r->is_slow = !on_gpu;
  distscan_status status = allocate_elements(DISTSCAN_INT64, in, &r->host_in);
  if (!status) status = allocate_elements(DISTSCAN_INT64, out, &r->host_out);
  if (!status) status = allocate_elements(DISTSCAN_INT64, plain, &r->first_out);
  if (status || !on_gpu) {
    r->in = r->host_in;
    r->out = r->host_out;
    return status;
  }
  status = ds_device_allocate(context, in * sizeof(int64_t), &r->in);
  return status ? status : ds_device_allocate(context, out * sizeof(int64_t), &r->out);
}

void rig_close(rig *r) {
  if (r->in != r->host_in) ds_device_release(r->context, r->in);
  if (r->out != r->host_out) ds_device_release(r->context, r->out);
  free(r->host_in);
  free(r->host_out);
  free(r->first_out);
}

static distscan_status move(const trial *t, void *to, const void *from, size_t bytes) {
  return to == from ? DISTSCAN_SUCCESS : ds_device_copy(t->r->context, to, from, bytes);
}

// Of each scan of a batch.
static uint64_t length_of(const bench_case *c) {
  return c->count / (c->outer ? c->outer : 1) / (c->inner ? c->inner : 1);
}

// Points the options at the side array that follows the input in `arrays`.
static void point_at_side(const trial *t, const char *arrays, distscan_options *scan) {
  const side_kind kind = t->c->side;
  scan->keys = kind == SIDE_KEYS ? arrays + t->side_start : NULL;
  scan->flags = kind == SIDE_FLAGS ? arrays + t->side_start : NULL;
  scan->coeffs = kind == SIDE_COEFFS ? arrays + t->side_start : NULL;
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
  return c->kind == WORK_SCAN || c->kind == WORK_OFFSETS || c->kind == WORK_CLOSED_FORM;
}

static bool has_fixup(const bench_case *c) {
  return c->kind == WORK_FIXUP || c->kind == WORK_SCAN_FIXUP;
}

static distscan_status enqueue_ours(void *argument) {
  const trial *t = argument;
  if (is_whole_scan(t->c)) return distscan_start(t->plan);
  if (t->c->kind == WORK_FIXUP) return ds_plan_fixup_alone(t->plan);
  if (t->c->kind == WORK_DEFERRED) return ds_plan_own_scan_alone(t->plan);
  if (t->c->kind == WORK_SCAN_FIXUP) {
    const distscan_status status = ds_plan_own_scan_alone(t->plan);
    return status ? status : ds_plan_fixup_alone(t->plan);
  }
  const distscan_status status = ds_plan_reduce_alone(t->plan);
  return status || t->c->kind == WORK_REDUCE ? status : ds_plan_scan_alone(t->plan);
}

// A fixup gets what it would in a real scan: this rank's own scan, with no offset.
static distscan_status prepare_fixup(const trial *t) {
  distscan_options local = t->options;
  local.init = NULL;
  return distscan_scan(t->r->context, t->r->in, t->r->out, t->c->count, &local, NULL);
}

static distscan_status run_once(void *argument, contender which, double *seconds) {
  trial *t = argument;
  static distscan_status (*const enqueue[CONTENDERS])(void *) = {
      [COPY] = enqueue_copy, [PEER] = enqueue_peer, [OURS] = enqueue_ours};
  *seconds = NAN;
  if (which == PEER && !t->peer.scratch) return DISTSCAN_SUCCESS;
  distscan_status status =
      which == OURS && t->c->kind == WORK_FIXUP ? prepare_fixup(t) : DISTSCAN_SUCCESS;
  if (!status) status = ds_device_time(t->r->context, enqueue[which], t, seconds);
  if (!status && which == OURS && is_whole_scan(t->c)) status = distscan_wait(t->plan, &t->result);
  return status;
}

// ---- Checking ----

static distscan_status run_and_check(trial *t, contender which) {
  const rig *r = t->r;
  double seconds = 0;
  distscan_status status = ds_device_fill(r->context, t->out, POISON, t->out_bytes);
  if (!status) status = run_once(t, which, &seconds);
  if (!status) status = move(t, r->first_out, t->out, t->out_bytes);
  if (!status && !is_whole_scan(t->c) && !has_fixup(t->c))
    status = ds_plan_reduced_total(t->plan, &t->result.total);
  if (status) return status;
  distscan_options on_host = t->options;
  point_at_side(t, r->host_in, &on_host);
  if (on_host.outer) on_host.segment_length = length_of(t->c), on_host.outer = 0;
  const claim scan = {.options = &on_host,
                      .in = r->host_in,
                      .out = t->c->kind == WORK_REDUCE ? NULL : r->first_out,
                      .count = t->c->count / (on_host.inner ? on_host.inner : 1),
                      .total = which == OURS && !has_fixup(t->c) ? &t->result.total : NULL,
                      .rounded_twice = has_fixup(t->c),
                      .no_wider_carry = which == PEER,
                      .threads = count_cores()};
  status = verify(MPI_COMM_SELF, &scan);
  return status && which == PEER ? RUN_FAILED("CUB: %s", distscan_last_error()) : status;
}

// The last timed run must have written the very bits that the first, verified one did.
static distscan_status check_repeated(const trial *t) {
  const rig *r = t->r;
  const distscan_status status = move(t, r->host_out, t->out, t->out_bytes);
  if (status || memcmp(r->host_out, r->first_out, t->out_bytes) == 0) return status;
  return RUN_FAILED("two runs gave different bits");
}

// ---- One case ----

static distscan_status open_peer(trial *t) {
  const bench_case *c = t->c;
  const bool serves = c->side ? peer_serves_with_side(c->op, c->dtype)
                              : peer_serves(c->op, c->dtype) && !ds_has_many_offsets(&t->options);
  if (!t->on_gpu || c->without_peer || !serves || c->reverse || c->kind != WORK_SCAN ||
      c->dtype != c->out_dtype || t->c->count > PEER_MAX_ELEMENTS)
    return DISTSCAN_SUCCESS;
  t->peer = (peer_scan){.op = c->op,
                        .dtype = c->dtype,
                        .in = t->r->in,
                        .keys = t->options.keys,
                        .flags = t->options.flags,
                        .coeffs = t->options.coeffs,
                        .out = t->out,
                        .count = t->c->count};
  distscan_status status = enqueue_peer(t);
  if (!status) status = ds_device_allocate(t->r->context, t->peer.scratch_bytes, &t->peer.scratch);
  return status ? status : run_and_check(t, PEER);
}

static distscan_status make_plan(trial *t) {
  const rig *r = t->r;
  ds_set_tagging(r->context, t->c->tags ? DS_TAG_ALWAYS : DS_TAG_NEVER);
  return distscan_plan_create(r->context, t->options.affine_base ? NULL : r->in, t->out,
                              length_of(t->c), &t->options, &t->plan);
}

static distscan_status open_trial(trial *t) {
  const rig *r = t->r;
  const bench_case *c = t->c;
  t->on_gpu = r->in != r->host_in;
  t->out = (char *)r->out + (c->skewed && t->on_gpu ? distscan_dtype_size(c->out_dtype) : 0);
  const size_t in_bytes = c->count * distscan_dtype_size(c->dtype);
  const size_t side_bytes = c->count * distscan_dtype_size(side_dtype_of(c));
  t->side_start = ds_divide_up(in_bytes, SIDE_ALIGNMENT) * SIDE_ALIGNMENT;
  const uint64_t outputs = c->kind == WORK_REDUCE ? 0 : c->count + (c->kind == WORK_OFFSETS);
  t->out_bytes = outputs * distscan_dtype_size(c->out_dtype);
  t->moved_bytes = t->out_bytes + (c->kind == WORK_FIXUP ? t->out_bytes : in_bytes + side_bytes);
  t->result.size = sizeof t->result;

  generate(c->op == DISTSCAN_PROD ? PATTERN_FACTORS : PATTERN_RANDOM, ~r->seed,
           &(array_part){.dtype = c->out_dtype, .values = &t->offset, .count = 1});
  t->options =
      (distscan_options){.size = sizeof t->options,
                         .dtype = c->dtype,
                         .out_dtype = c->out_dtype,
                         .op = c->op,
                         .form = c->kind == WORK_OFFSETS ? DISTSCAN_OFFSETS : DISTSCAN_INCLUSIVE,
                         .check_overflow = c->checked,
                         .init = has_fixup(c) ? &t->offset : NULL,
                         .strategy = c->kind == WORK_SCAN_FIXUP ? DISTSCAN_STRATEGY_DEFERRED : 0,
                         .reverse = c->reverse,
                         .exact = c->exact,
                         .tile = c->tile,
                         .chain = c->chain,
                         .block_size = c->block_size,
                         .key_dtype = c->side == SIDE_KEYS ? side_dtype_of(c) : 0,
                         .flag_dtype = c->side == SIDE_FLAGS ? side_dtype_of(c) : 0,
                         .segment_length = c->segment_length,
                         .outer = c->outer,
                         .inner = c->inner};
  point_at_side(t, r->in, &t->options);
  generate(ds_is_float(c->out_dtype) ? PATTERN_RANDOM : PATTERN_FACTORS, ~r->seed,
           &(array_part){.dtype = c->out_dtype, .values = &t->coeff, .count = 1});
  if (c->op == DISTSCAN_LINEAR && c->side != SIDE_COEFFS) t->options.constant_coeff = &t->coeff;
  if (c->kind == WORK_CLOSED_FORM) describe_as_affine(c->input, &t->affine_base, &t->options);
  make_inputs(c, r->seed, r->host_in, (char *)r->host_in + t->side_start);
  const distscan_status status = move(t, r->in, r->host_in, t->side_start + side_bytes);
  return status ? status : make_plan(t);
}

static int compare_seconds(const void *left, const void *right) {
  return (*(const double *)left > *(const double *)right) -
         (*(const double *)left < *(const double *)right);
}

static double median_of(double *seconds, int rounds) {
  qsort(seconds + WARM_UPS, (size_t)rounds, sizeof *seconds, compare_seconds);
  return seconds[WARM_UPS + rounds / 2];
}

distscan_status time_contenders(const rig *r, timed_run *run, void *state, uint64_t bytes,
                                timing *result) {
  const int rounds = r->is_slow ? CPU_ROUNDS : GPU_ROUNDS;
  double seconds[CONTENDERS][WARM_UPS + GPU_ROUNDS], median[CONTENDERS];
  for (int round = 0; round < WARM_UPS + rounds; round++) {
    for (contender which = 0; which < CONTENDERS; which++) {
      const distscan_status status = run(state, which, &seconds[which][round]);
      if (status) return status;
    }
  }
  for (contender which = 0; which < CONTENDERS; which++)
    median[which] = median_of(seconds[which], rounds);
  *result = (timing){.seconds = median[OURS],
                     .copy_seconds = median[COPY],
                     .peer_seconds = median[PEER],
                     .bytes = bytes};
  return DISTSCAN_SUCCESS;
}

distscan_status measure(const rig *r, const bench_case *c, timing *result) {
  trial t = {.r = r, .c = c};
  distscan_status status = open_trial(&t);
  if (!status) status = open_peer(&t);
  if (!status) status = run_and_check(&t, OURS);
  if (!status) status = time_contenders(r, run_once, &t, t.moved_bytes, result);
  if (!status) status = check_repeated(&t);
  ds_device_release(r->context, t.peer.scratch);
  distscan_plan_destroy(t.plan);
  return status;
}

// ---- One case in many shapes ----

void use_shape(const rig *r, const bench_case *c, ds_shape shape) {
  *ds_tuning_of(r->context) = (ds_tuning){
      {{(int)distscan_dtype_size(c->dtype), (int)distscan_dtype_size(c->out_dtype), shape}}, 1};
}

static bool was_timed(const shape_timing *shapes, const shape_timing *shape) {
  for (const ds_kernel_report *own = &shape->kernel; shapes < shape; shapes++)
    if (shapes->kernel.threads == own->threads && shapes->kernel.stages == own->stages &&
        shapes->kernel.loads == own->loads)
      return true;
  return false;
}

static distscan_status time_shape(trial *t, uint64_t total, shape_timing *shape) {
  double seconds[WARM_UPS + SHAPE_ROUNDS];
  for (size_t round = 0; round < DS_LENGTH(seconds); round++) {
    const distscan_status status = run_once(t, OURS, &seconds[round]);
    if (status) return status;
    if (t->result.total.u64 != total)
      return RUN_FAILED("%d threads in %d stages give a wrong total", shape->kernel.threads,
                        shape->kernel.stages);
  }
  shape->seconds = median_of(seconds, SHAPE_ROUNDS);
  return DISTSCAN_SUCCESS;
}

distscan_status measure_shapes(const rig *r, const bench_case *c, shape_timing *shapes, int count) {
  trial t = {.r = r, .c = c};
  use_shape(r, c, shapes->wanted);
  distscan_status status = open_trial(&t);
  if (!status) status = run_and_check(&t, OURS);
  const uint64_t total = t.result.total.u64;
  for (shape_timing *shape = shapes; shape < shapes + count && !status; shape++) {
    distscan_plan_destroy(t.plan);
    use_shape(r, c, shape->wanted);
    status = make_plan(&t);
    if (status) break;
    shape->kernel = ds_plan_kernel(t.plan, DS_KERNEL_SCAN);
    if (!was_timed(shapes, shape)) status = time_shape(&t, total, shape);
  }
  distscan_plan_destroy(t.plan);
  return status;
}

// ---- The roofline ----

static distscan_status enqueue_adding(void *argument) {
  const trial *t = argument;
  const char *failure = enqueue_adds(t->c->dtype, t->r->out);
  return failure ? RUN_FAILED("timing additions failed: %s", failure) : DISTSCAN_SUCCESS;
}

distscan_status measure_add_rate(const rig *r, distscan_dtype dtype, double *adds_per_second) {
  trial t = {.r = r, .c = &(bench_case){.dtype = dtype}};
  double seconds[WARM_UPS + SHAPE_ROUNDS] = {0};
  distscan_status status = DISTSCAN_SUCCESS;
  for (size_t round = 0; round < DS_LENGTH(seconds) && !status; round++)
    status = ds_device_time(r->context, enqueue_adding, &t, &seconds[round]);
  *adds_per_second = (double)ADDING_THREADS * ADDS_PER_THREAD / median_of(seconds, SHAPE_ROUNDS);
  return status;
}
