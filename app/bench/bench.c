// distscan bench: chooses what to measure, and prints it.
#include <inttypes.h>
#include <math.h>

#include "app/bench/alone.h"
#include "app/bench/commands.h"
#include "app/bench/own_code.h"
#include "app/common/json.h"
#include "app/report/placement.h"

enum { BENCH_SCHEMA = 1, MAX_CASES = 256, SMALLEST_SIZE = 1 << 10 };

enum { MAIN_TYPES = 4, WIDE_TYPES = 6, ALL_TYPES = 10 };

typedef struct suite {
  bench_case cases[MAX_CASES];
  timing timings[MAX_CASES];
  int count;
} suite;

static void add(suite *s, bench_case c, uint64_t count) {
  c.count = count;
  s->cases[s->count++] = c;
}

static bool can_run(const options *o, const bench_case *c) {
  const int traits =
      ds_traits_of(&(distscan_options){.op = c->op, .dtype = c->dtype, .out_dtype = c->out_dtype});
  if (traits & DS_RECURS && c->kind != WORK_SCAN) return false;
  switch (c->kind) {
  case WORK_FIXUP:
  case WORK_SCAN_FIXUP:
  case WORK_DEFERRED: return !(traits & DS_NEEDS_SEED);
  case WORK_SEEDED: return !c->tags || traits & DS_TAGS;
  case WORK_CLOSED_FORM:
    return DS_HAS(traits, DS_ADDS | DS_INTEGERS) && !check_pattern(c->input, c->dtype, o->count);
  default: return true;
  }
}

static void add_for_type(const options *o, bench_case c, distscan_dtype dtype, suite *s) {
  const bool counts = dtype == DISTSCAN_BOOL && (o->op == DISTSCAN_SUM || o->op == DISTSCAN_LINEAR);
  c.op = o->op, c.dtype = dtype;
  if (c.op == DISTSCAN_LINEAR && !c.side && !c.constant) c.side = SIDE_COEFFS;
  c.out_dtype = counts ? DISTSCAN_INT64 : dtype;
  if (o->out_dtype) c.out_dtype = o->out_dtype;
  if (c.kind != WORK_CLOSED_FORM)
    c.tile = o->tile, c.chain = o->chain, c.block_size = o->block_size;
  if (!can_run(o, &c)) return;
  for (uint64_t count = SMALLEST_SIZE; o->sizes && count < o->count && count <= UINT64_C(1) << 40;
       count *= 2)
    add(s, c, count);
  const uint64_t scans = c.outer + c.inner; // of a square
  add(s, c, scans ? scans * scans : o->count);
}

// Adds the work for the type that the options name, or else for the first `types` usual ones.
static void add_for_each_type(const options *o, bench_case c, size_t types, suite *s) {
  static const distscan_dtype usual[ALL_TYPES] = {
      DISTSCAN_INT32,  DISTSCAN_INT64, DISTSCAN_FLOAT32, DISTSCAN_FLOAT64, DISTSCAN_UINT32,
      DISTSCAN_UINT64, DISTSCAN_INT8,  DISTSCAN_INT16,   DISTSCAN_FLOAT16, DISTSCAN_BFLOAT16};
  if (o->dtype || o->out_dtype) {
    add_for_type(o, c, o->dtype ? o->dtype : o->out_dtype, s);
    return;
  }
  for (size_t i = 0; i < types; i++)
    if (!ds_check_types(o->op, usual[i], usual[i])) add_for_type(o, c, usual[i], s);
}

static void add_segmented(const options *o, suite *s) {
  const uint64_t edge = (uint64_t)sqrt((double)o->count);
  const bench_case works[] = {
      {"by_keys", WORK_SCAN, .side = SIDE_KEYS},
      {"by_flags", WORK_SCAN, .side = SIDE_FLAGS},
      {"by_length", WORK_SCAN, .segment_length = MEAN_SEGMENT},
      {"axis_0", WORK_SCAN, .inner = edge},
      {"axis_1", WORK_SCAN, .outer = edge},
  };
  if (o->op == DISTSCAN_LINEAR) {
    add_for_each_type(o, (bench_case){"constant_coeff", WORK_SCAN, .constant = true}, MAIN_TYPES,
                      s);
    return;
  }
  for (const bench_case *c = works; c < works + DS_LENGTH(works); c++)
    add_for_each_type(o, *c, MAIN_TYPES, s);
}

static void add_own_code(const options *o, bool on_gpu, suite *s) {
  static const bench_case works[] = {{"user_operator", .kind = WORK_USER_OPERATOR},
                                     {"exact_join", WORK_USER_OPERATOR, .exact = true},
                                     {"fused", .kind = WORK_FUSED},
                                     {"compact", .kind = WORK_COMPACT}};
  const bool is_int32 = (!o->dtype || o->dtype == DISTSCAN_INT32) &&
                        (!o->out_dtype || o->out_dtype == DISTSCAN_INT32);
  if (o->op != DISTSCAN_SUM || !is_int32 || (on_gpu && !DS_HAVE_NVRTC)) return;
  for (const bench_case *c = works; c < works + DS_LENGTH(works); c++)
    if (!on_gpu || !c->exact) add_for_type(o, *c, DISTSCAN_INT32, s); // a GPU treats both alike
}

static void choose_exact_cases(const options *o, suite *s) {
  static const distscan_dtype floats[] = {DISTSCAN_FLOAT32, DISTSCAN_FLOAT64};
  const bench_case works[] = {
      {"scan", .kind = WORK_SCAN},
      {"normal", WORK_SCAN, .input = PATTERN_NORMAL},
      {"any_bits", WORK_SCAN, .input = PATTERN_BITS},
      {"reverse", WORK_SCAN, .reverse = true},
      {"by_flags", WORK_SCAN, .side = SIDE_FLAGS},
      {"axis_0", WORK_SCAN, .inner = (uint64_t)sqrt((double)o->count)},
  };
  for (size_t i = 0; i < (o->sizes ? 3 : DS_LENGTH(works)); i++) {
    bench_case c = works[i];
    c.exact = c.without_peer = true;
    if (o->dtype || o->out_dtype) add_for_each_type(o, c, 0, s);
    for (size_t k = 0; !o->dtype && !o->out_dtype && k < DS_LENGTH(floats); k++)
      add_for_type(o, c, floats[k], s);
  }
}

static void choose_cases(const options *o, bool on_gpu, suite *s) {
  static const bench_case works[] = {
      {"reverse", WORK_SCAN, .reverse = true},
      {"unaligned", WORK_SCAN, .skewed = true},
      {"fixup", .kind = WORK_FIXUP},
      {"reduce", .kind = WORK_REDUCE},
      {"scan_and_fixup", .kind = WORK_SCAN_FIXUP},
      {"deferred", .kind = WORK_DEFERRED},
      {"seeded_untagged", .kind = WORK_SEEDED},
      {"seeded", WORK_SEEDED, .tags = true},
      {"seeded_uniform", WORK_SEEDED, .input = PATTERN_ONES, .tags = true},
      {"closed_form", WORK_CLOSED_FORM, .input = PATTERN_IOTA},
  };
  const bool only_plain = o->tile || o->chain || o->sizes;
  add_for_each_type(o, (bench_case){"scan", .kind = WORK_SCAN}, only_plain ? WIDE_TYPES : ALL_TYPES,
                    s);
  if (only_plain) return;
  for (const bench_case *c = works; c < works + DS_LENGTH(works); c++)
    if (on_gpu || !c->skewed) add_for_each_type(o, *c, MAIN_TYPES, s);
  add_segmented(o, s);
  add_own_code(o, on_gpu, s);
  if (o->op != DISTSCAN_SUM || o->dtype || o->out_dtype) return;
  // What the command itself runs most: checked sums into int64.
  add(s,
      (bench_case){"offsets_checked", WORK_OFFSETS, o->op, DISTSCAN_INT32, DISTSCAN_INT64,
                   .checked = true, .block_size = o->block_size},
      o->count);
  add(s,
      (bench_case){"mask_checked", WORK_OFFSETS, o->op, DISTSCAN_BOOL, DISTSCAN_INT64,
                   .checked = true, .block_size = o->block_size},
      o->count);
  add(s,
      (bench_case){"fixup_checked", WORK_FIXUP, o->op, DISTSCAN_INT64, DISTSCAN_INT64,
                   .checked = true},
      o->count);
}

static bool is_listed(const char *name, const char *list) {
  for (const char *at = list; (at = strstr(at, name)); at++)
    if ((at == list || at[-1] == ',') && strcspn(at, ",") == strlen(name)) return true;
  return false;
}

static distscan_status keep_only(const char *list, suite *s) {
  char names[512] = "";
  int kept = 0, unknown = 1;
  for (const char *at = list; *at; at++) unknown += *at == ',';
  for (int i = 0; i < s->count; i++) {
    const bench_case c = s->cases[i];
    if (!is_listed(c.name, names)) {
      unknown -= is_listed(c.name, list);
      snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? "," : "", c.name);
    }
    if (is_listed(c.name, list)) s->cases[kept++] = c;
  }
  s->count = kept;
  return unknown ? BAD_INPUT("--only cannot be '%s'; with these options it takes some of: %s", list,
                             names)
                 : DISTSCAN_SUCCESS;
}

static void print_heading(const placement *where) {
  const bool on_gpu = where->backend == DISTSCAN_BACKEND_CUDA;
  printf("%s, %s kernels", label_of(where).text, where->path);
  if (!on_gpu) printf(", threads: %d", where->threads);
  printf("; every result is verified\n\n");
  printf("%-15s  %-9s  %-8s  %-8s  %10s  %9s  %7s  %7s  %12s  %7s\n", "name", "op", "dtype", "out",
         "count", "ms", "GB/s", "of copy", on_gpu ? "CUB of copy" : "loop of copy",
         on_gpu ? "vs CUB" : "vs loop");
}

static void print_row(const bench_case *c, const timing *t) {
  printf("%-15s  %-9s  %-8s  %-8s  %10" PRIu64 "  %9.4f  %7.1f  %7.3f", c->name,
         distscan_op_name(c->op), distscan_dtype_name(c->dtype), distscan_dtype_name(c->out_dtype),
         c->count, 1e3 * t->seconds, 1e-9 * (double)t->bytes / t->seconds,
         t->copy_seconds / t->seconds);
  if (isnan(t->peer_seconds))
    printf("  %12s  %7s\n", "-", "-");
  else
    printf("  %12.3f  %7.3f\n", t->copy_seconds / t->peer_seconds, t->peer_seconds / t->seconds);
  fflush(stdout);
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
    json_close(&out, '}');
  }
  json_close(&out, ']');
  json_close(&out, '}');
}

static distscan_status run_suite(const options *o, const rig *r, suite *s) {
  const placement where = placement_of(r->context);
  if (!o->json) print_heading(&where);
  for (int i = 0; i < s->count; i++) {
    const bench_case *c = &s->cases[i];
    const distscan_status status =
        (c->kind >= WORK_USER_OPERATOR ? measure_own_code : measure)(r, c, &s->timings[i]);
    if (status)
      return DS_FAIL(status, "%s of %s: %s", c->name, distscan_dtype_name(c->dtype),
                     distscan_last_error());
    if (!o->json) print_row(c, &s->timings[i]);
  }
  if (o->json) print_json(&where, s);
  return DISTSCAN_SUCCESS;
}

static distscan_status bench_alone(const options *o) {
  distscan_context *context = NULL;
  distscan_status status = open_context(MPI_COMM_SELF, o, &context);
  if (status) return status;
  suite s = {0};
  if (o->exact)
    choose_exact_cases(o, &s);
  else
    choose_cases(o, info_of(context).backend == DISTSCAN_BACKEND_CUDA, &s);
  status = ds_check_types(o->op, s.cases[0].dtype, s.cases[0].out_dtype);
  if (!status && o->only) status = keep_only(o->only, &s);
  rig r = {.context = context};
  bool with_sides = false;
  for (int i = 0; i < s.count; i++) with_sides |= s.cases[i].side != SIDE_NONE;
  if (!status) status = rig_open(context, o->count, with_sides, o->seed, &r);
  if (!status) status = run_suite(o, &r, &s);
  rig_close(&r);
  distscan_context_destroy(context);
  return status;
}

distscan_status run_bench(const options *o) { return run_on_rank_0(bench_alone, o); }
