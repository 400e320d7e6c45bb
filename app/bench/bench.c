// distscan bench: runs the rows, and prints them.
#include <inttypes.h>
#include <math.h>

#include "app/bench/alone.h"
#include "app/bench/commands.h"
#include "app/bench/own_code.h"
#include "app/bench/ranks.h"
#include "app/bench/suite.h"
#include "app/common/json.h"
#include "app/report/placement.h"

enum { BENCH_SCHEMA = 1 };

// ---- Printing ----

static void print_device(const placement *where) {
  printf("%s, %s kernels", label_of(where).text, where->path);
  if (where->threads) printf(", threads: %d", where->threads);
  printf("; every result is verified\n");
}

static void print_heading(const placement *where) {
  const bool on_gpu = where->backend == DISTSCAN_BACKEND_CUDA;
  printf("\n%-18s  %-9s  %-8s  %-8s  %10s  %9s  %7s  %7s  %12s  %7s\n", "name", "op", "dtype",
         "out", "count", "ms", "GB/s", "of copy", on_gpu ? "CUB of copy" : "loop of copy",
         on_gpu ? "vs CUB" : "vs loop");
}

static void print_row(const bench_case *c, const timing *t) {
  printf("%-18s  %-9s  %-8s  %-8s  %10" PRIu64 "  %9.4f  %7.1f  %7.3f", c->name,
         distscan_op_name(c->op), distscan_dtype_name(c->dtype), distscan_dtype_name(c->out_dtype),
         c->count, 1e3 * t->seconds, 1e-9 * (double)t->bytes / t->seconds,
         t->copy_seconds / t->seconds);
  if (isnan(t->peer_seconds))
    printf("  %12s  %7s\n", "-", "-");
  else
    printf("  %12.3f  %7.3f\n", t->copy_seconds / t->peer_seconds, t->peer_seconds / t->seconds);
  fflush(stdout);
}

static const char *const layout_names[] = {"line", "keys", "known_total", "batch", "cyclic"};

static void print_ranks_heading(const bench_case *c) {
  if (c->kind == WORK_ALL_RANKS)
    printf("\n%d ranks, by the slowest; the copy is of each one's own bytes\n", c->ranks);
  else
    printf("\nranks as threads that share this device; the copy is of all their bytes\n");
  printf("%-18s  %-5s  %-11s  %-8s  %-9s  %-8s  %10s  %9s  %7s  %7s\n", "name", "ranks", "layout",
         "exchange", "strategy", "dtype", "count", "ms", "GB/s", "of copy");
}

static void print_ranks_row(const bench_case *c, const timing *t) {
  printf("%-18s  %5d  %-11s  %-8s  %-9s  %-8s  %10" PRIu64 "  %9.4f  %7.1f  %7.3f\n", c->name,
         c->ranks, layout_names[c->layout], exchange_name(t->exchange), strategy_name(t->strategy),
         distscan_dtype_name(c->dtype), c->count, 1e3 * t->seconds,
         1e-9 * (double)t->bytes / t->seconds, t->copy_seconds / t->seconds);
  fflush(stdout);
}

static void log_ranks(json *out, const bench_case *c, const timing *t) {
  json_integer(out, "ranks", c->ranks);
  json_text(out, "ranks_are", c->kind == WORK_ALL_RANKS ? "processes" : "threads on one device");
  json_text(out, "layout", layout_names[c->layout]);
  json_text(out, "exchange", exchange_name(t->exchange));
  json_text(out, "strategy", strategy_name(t->strategy));
}

static void print_json(const placement *where, const suite *s) {
  json out = {.file = stdout};
  json_open(&out, NULL, '{');
  json_integer(&out, "schema", BENCH_SCHEMA);
  json_text(&out, "device", where->device);
  json_text(&out, "backend", backend_name(where->backend));
  json_text(&out, "kernel_path", where->path);
  json_integer(&out, "threads", where->threads);
  json_open(&out, "rows", '[');
  for (int i = 0; i < s->count; i++) {
    const timing *t = &s->timings[i];
    if (!t->bytes && s->cases[i].kind == WORK_ALL_RANKS) continue;
    const bool is_cub = where->backend == DISTSCAN_BACKEND_CUDA;
    json_open(&out, NULL, '{');
    json_text(&out, "name", s->cases[i].name);
    json_text(&out, "op", distscan_op_name(s->cases[i].op));
    json_text(&out, "dtype", distscan_dtype_name(s->cases[i].dtype));
    json_text(&out, "out_dtype", distscan_dtype_name(s->cases[i].out_dtype));
    json_text(&out, "tile", distscan_tile_name(s->cases[i].tile));
    json_text(&out, "chain", distscan_chain_name(s->cases[i].chain));
    json_bool(&out, "exact", s->cases[i].exact);
    json_integer(&out, "count", (int64_t)s->cases[i].count);
    json_real(&out, "seconds", t->seconds);
    json_real(&out, "copy_seconds", t->copy_seconds);
    json_real(&out, "cub_seconds", is_cub ? t->peer_seconds : NAN);
    json_real(&out, "loop_seconds", is_cub ? NAN : t->peer_seconds);
    json_real(&out, "of_copy", t->copy_seconds / t->seconds);
    json_real(&out, "vs_cub", is_cub ? t->peer_seconds / t->seconds : NAN);
    if (s->cases[i].ranks) log_ranks(&out, &s->cases[i], t);
    json_close(&out, '}');
  }
  json_close(&out, ']');
  json_close(&out, '}');
}

// ---- Running ----

static suite rows;
static placement rank_0;

static distscan_status measure_any(const rig *r, const bench_case *c, timing *result) {
  switch (c->kind) {
  case WORK_USER_OPERATOR:
  case WORK_FUSED:
  case WORK_COMPACT: return measure_own_code(r, c, result);
  case WORK_THREAD_RANKS: return measure_thread_ranks(r, c, result);
  case WORK_ALL_RANKS: return measure_all_ranks(r, c, result);
  default: return measure(r, c, result);
  }
}

static distscan_status run_rows(const options *o, const rig *r, int first, int end) {
  static const bench_case *printed; // the latest
  for (int i = first; i < end; i++) {
    const bench_case *c = &rows.cases[i];
    const distscan_status status = measure_any(r, c, &rows.timings[i]);
    if (status)
      return DS_FAIL(status, "%s of %s: %s", c->name, distscan_dtype_name(c->dtype),
                     distscan_last_error());
    if (o->json || world_rank() > 0) continue;
    if (c->ranks && (!printed || printed->kind != c->kind)) print_ranks_heading(c);
    if (!c->ranks && !printed) print_heading(&rank_0);
    (c->ranks ? print_ranks_row : print_row)(printed = c, &rows.timings[i]);
  }
  return DISTSCAN_SUCCESS;
}

static distscan_status open_rig(const options *o, distscan_context *context, uint64_t count,
                                int first, int end, rig *r) {
  rig_size size = {.count = count};
  for (const bench_case *c = rows.cases + first; c < rows.cases + end; c++) {
    size.with_sides |= c->side != SIDE_NONE;
    if (c->kind == WORK_THREAD_RANKS)
      size.least_words =
          ds_at_least(size.least_words, c->count * ds_size_of(c->dtype) / sizeof(uint64_t));
  }
  return rig_open(context, size, o->seed, r);
}

static int rows_of_rank_0(void) {
  int count = 0;
  while (count < rows.count && rows.cases[count].kind != WORK_ALL_RANKS) count++;
  return count;
}

static distscan_status bench_alone(const options *o) {
  options alone = *o;
  alone.exchange = DISTSCAN_EXCHANGE_AUTO;
  distscan_context *context = NULL;
  distscan_status status = open_context(MPI_COMM_SELF, &alone, &context);
  if (status) return status;
  rank_0 = placement_of(context);
  status = choose_suite(o, rank_0.backend == DISTSCAN_BACKEND_CUDA, &rows);
  if (!status && !o->json) print_device(&rank_0);
  rig r = {.context = context};
  const int end = rows_of_rank_0();
  if (!status && end > 0) status = open_rig(o, context, o->count, 0, end, &r);
  if (!status) status = run_rows(o, &r, 0, end);
  rig_close(&r);
  distscan_context_destroy(context);
  return status;
}

// Collective. The rows of one exchange, which are left out if it cannot serve these ranks.
static distscan_status bench_exchange(const options *o, int first, int end) {
  const distscan_config config = {.size = sizeof config,
                                  .backend = o->backend,
                                  .exchange = rows.cases[first].exchange,
                                  .threads = o->threads};
  distscan_context *context = NULL;
  distscan_status status = distscan_context_create(MPI_COMM_WORLD, &config, &context);
  if (!status && *info_of(context).why_not_peer)
    status = DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "%s", info_of(context).why_not_peer);
  const bool is_left_out = status == DISTSCAN_ERROR_UNAVAILABLE && !o->exchange;
  if (is_left_out && world_rank() == 0)
    say("skipped: the %s exchange: %s", exchange_name(config.exchange), distscan_last_error());
  rig r = {.context = context};
  if (!status)
    status = agree(open_rig(o, context, most_of_a_rank(o->count, world_size()), first, end, &r));
  if (!status) status = run_rows(o, &r, first, end);
  rig_close(&r);
  distscan_context_destroy(context);
  return is_left_out ? DISTSCAN_SUCCESS : status;
}

distscan_status run_bench(const options *o) {
  distscan_status status = run_on_rank_0(bench_alone, o);
  if (status) return status;
  share_from_rank_0(&rank_0, sizeof rank_0);
  if (world_rank() > 0) choose_suite(o, rank_0.backend == DISTSCAN_BACKEND_CUDA, &rows);
  for (int first = rows_of_rank_0(), end = first; first < rows.count && !status; first = end) {
    while (end < rows.count && rows.cases[end].exchange == rows.cases[first].exchange) end++;
    status = bench_exchange(o, first, end);
  }
  if (!status && o->json && world_rank() == 0) print_json(&rank_0, &rows);
  return status;
}
