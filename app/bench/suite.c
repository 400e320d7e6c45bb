#include "app/bench/suite.h"

#include <math.h>

enum { SMALLEST_SIZE = 1 << 10, MAIN_TYPES = 4, WIDE_TYPES = 6, ALL_TYPES = 10 };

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

// ---- Over several ranks ----

static void add_over_ranks(const options *o, bench_case c, uint64_t count, suite *s) {
  enum { SEQUENCES = 8, MOST_FEATURES = 512 };
  c.dtype = c.out_dtype = o->dtype ? o->dtype : DISTSCAN_INT32;
  if (o->op != DISTSCAN_SUM || !ds_is_integer(c.dtype) || c.dtype == DISTSCAN_BOOL ||
      (o->out_dtype && o->out_dtype != c.dtype) || count < SEQUENCES)
    return;
  c.block_size = o->block_size;
  if (c.layout == LAYOUT_KEYS) c.side = SIDE_KEYS;
  if (c.layout == LAYOUT_BATCH)
    c.outer = SEQUENCES, c.inner = ds_at_most(count / SEQUENCES, MOST_FEATURES);
  add(s, c, c.outer ? count - count % (c.outer * c.inner) : count);
}

// Each rank has --count elements, but for the two beside a middle one.
static void add_thread_ranks(const options *o, bool on_gpu, suite *s) {
#define CYCLIC .ranks = 4, .layout = LAYOUT_CYCLIC, .exchange = DISTSCAN_EXCHANGE_PEER
  static const bench_case works[] = {
      {"middle_by_keys", .ranks = 3, .layout = LAYOUT_KEYS, .has_middle = true},
      {"middle_known_total", .ranks = 3, .layout = LAYOUT_KNOWN_TOTAL, .has_middle = true},
      {"ranks_seeded", .ranks = 4},
      {"ranks_batch", .ranks = 4, .layout = LAYOUT_BATCH, .strategy = DISTSCAN_STRATEGY_PIPELINED},
      {"ranks_cyclic", CYCLIC},
      {"ranks_cyclic_2us", CYCLIC, .delay_microseconds = 2},
      {"ranks_cyclic_5us", CYCLIC, .delay_microseconds = 5},
      {"ranks_cyclic_20us", CYCLIC, .delay_microseconds = 20}};
  for (size_t i = 0; i < DS_LENGTH(works); i++) {
    bench_case c = works[i];
    c.kind = WORK_THREAD_RANKS;
    if (!c.delay_microseconds || (on_gpu && DS_HAVE_NVRTC))
      add_over_ranks(o, c, o->count * (c.has_middle ? 1 : (uint64_t)c.ranks), s);
  }
}

static void add_all_ranks(const options *o, suite *s) {
  static const distscan_exchange exchanges[] = {DISTSCAN_EXCHANGE_MPI, DISTSCAN_EXCHANGE_TREE,
                                                DISTSCAN_EXCHANGE_NCCL, DISTSCAN_EXCHANGE_PEER};
  static const bench_case works[] = {
      {.layout = LAYOUT_LINE, .strategy = DISTSCAN_STRATEGY_SEEDED},
      {.layout = LAYOUT_LINE, .strategy = DISTSCAN_STRATEGY_FIXUP},
      {.layout = LAYOUT_LINE, .strategy = DISTSCAN_STRATEGY_DEFERRED},
      {.layout = LAYOUT_KEYS},
      {.layout = LAYOUT_KNOWN_TOTAL},
      {.layout = LAYOUT_BATCH, .strategy = DISTSCAN_STRATEGY_SEEDED},
      {.layout = LAYOUT_BATCH, .strategy = DISTSCAN_STRATEGY_PIPELINED},
      {.layout = LAYOUT_CYCLIC}};
  for (size_t i = 0; i < DS_LENGTH(exchanges) * DS_LENGTH(works); i++) {
    bench_case c = works[i % DS_LENGTH(works)];
    c.name = "all_ranks", c.kind = WORK_ALL_RANKS, c.ranks = world_size();
    c.exchange = exchanges[i / DS_LENGTH(works)];
    if ((!o->exchange || o->exchange == c.exchange) &&
        (c.exchange != DISTSCAN_EXCHANGE_PEER || c.layout == LAYOUT_CYCLIC))
      add_over_ranks(o, c, o->count, s);
  }
}

// ---- All the rows ----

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

distscan_status choose_suite(const options *o, bool on_gpu, suite *s) {
  if (o->exact)
    choose_exact_cases(o, s);
  else
    choose_cases(o, on_gpu, s);
  const distscan_status status = ds_check_types(o->op, s->cases[0].dtype, s->cases[0].out_dtype);
  // One rank runs the rows of all only if it is asked to, as the start of a sweep.
  const bool is_asked = o->only && is_listed("all_ranks", o->only);
  if (!o->exact && !o->sizes && !o->tile && !o->chain) {
    add_thread_ranks(o, on_gpu, s);
    if (world_size() > 1 || is_asked) add_all_ranks(o, s);
  }
  return status || !o->only ? status : keep_only(o->only, s);
}
