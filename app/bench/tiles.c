// distscan tiles: what each tile algorithm costs, by count, and on a GPU by the clock.
#include <inttypes.h>
#include <math.h>

#include "app/bench/alone.h"
#include "app/bench/commands.h"
#include "app/bench/measure.h"
#include "app/common/json.h"
#include "app/report/placement.h"

enum { TILE_COUNT = DISTSCAN_TILE_BLELLOCH + 1, CHAIN_COUNT = DISTSCAN_CHAIN_THREE_PHASE + 1 };

typedef struct algorithm {
  const char *name;
  int threads;
  ds_counts counts;
  int unpadded_conflict;
  timing timings[CHAIN_COUNT]; // zeros if it was not timed
} algorithm;

typedef struct survey {
  distscan_dtype dtype;
  int items, size, lanes; // the size is the items, made up to a power of two
  size_t carry_bytes;
  algorithm serial, tiles[TILE_COUNT];
  char device[256]; // empty without a GPU
  double adds_per_second, copy_bytes_per_second;
} survey;

static distscan_status count_all(survey *s) {
  s->serial = (algorithm){"serial", 1, .counts = {.adds = s->items - 1, .steps = s->items - 1}};
  distscan_status status = DISTSCAN_SUCCESS;
  for (int tile = 0; tile < TILE_COUNT && !status; tile++) {
    algorithm *a = &s->tiles[tile];
    ds_tiling tiling = {(distscan_tile)tile, s->size, s->lanes, ds_pad_shift(s->carry_bytes)};
    *a = (algorithm){distscan_tile_name(tiling.tile),
                     .threads = s->size / ds_items_per_lane(tiling.tile)};
    status = ds_count_schedule(tiling, s->carry_bytes, &a->counts);
    ds_counts unpadded = a->counts;
    tiling.pad_shift = DS_NO_PADDING;
    if (!status && tile == DISTSCAN_TILE_BLELLOCH)
      status = ds_count_schedule(tiling, s->carry_bytes, &unpadded);
    a->unpadded_conflict = unpadded.bank_conflict;
  }
  return status;
}

static distscan_status time_all(survey *s, const rig *r, uint64_t count) {
  distscan_status status = measure_add_rate(r, s->dtype, &s->adds_per_second);
  for (int tile = 0; tile < TILE_COUNT; tile++) {
    algorithm *a = &s->tiles[tile];
    if (a->threads < s->lanes || a->threads > DS_MAX_THREADS) continue;
    for (int chain = 0; chain < CHAIN_COUNT && !status; chain++) {
      const bench_case c = {a->name,
                            WORK_SCAN,
                            DISTSCAN_SUM,
                            s->dtype,
                            s->dtype,
                            count,
                            .tile = (distscan_tile)tile,
                            .chain = (distscan_chain)chain,
                            .block_size = tile || chain ? a->threads : 0,
                            .without_peer = true};
      timing *t = &a->timings[chain];
      status = measure(r, &c, t);
      s->copy_bytes_per_second = fmax(s->copy_bytes_per_second, (double)t->bytes / t->copy_seconds);
    }
  }
  return status;
}

static distscan_status time_if_on_gpu(const options *o, survey *s) {
  if (o->backend == DISTSCAN_BACKEND_CPU) return DISTSCAN_SUCCESS;
  distscan_context *context = NULL;
  distscan_status status = open_gpu_alone(&context);
  if (status) return o->backend == DISTSCAN_BACKEND_CUDA ? status : DISTSCAN_SUCCESS;
  const ds_device *gpu = ds_device_of(context);
  if (s->lanes == gpu->sm.lanes && s->size >= s->lanes && s->size <= 2 * DS_MAX_THREADS) {
    memcpy(s->device, gpu->name, sizeof s->device);
    rig r;
    status = rig_open(context, (rig_size){.count = o->count}, o->seed, &r);
    if (!status) status = time_all(s, &r, o->count);
    rig_close(&r);
  }
  distscan_context_destroy(context);
  return status;
}

// Of memory traffic: each element is read once and written once.
static double adds_per_byte(const survey *s, const algorithm *a) {
  return (double)a->counts.adds / (2.0 * s->items * (double)distscan_dtype_size(s->dtype));
}

// The adds per byte beyond which arithmetic is the limit, and no longer memory.
static double ridge(const survey *s) { return s->adds_per_second / s->copy_bytes_per_second; }

// The most that the roofline allows, as a fraction of a copy's speed.
static double roof(const survey *s, const algorithm *a) {
  return fmin(1, ridge(s) / adds_per_byte(s, a));
}

static const char *bound_by(const survey *s, const algorithm *a) {
  return roof(s, a) < 1 ? "adds" : "memory";
}

static int idle_steps(const algorithm *a) {
  int steps = 0;
  for (int step = 0; step < a->counts.steps; step++)
    steps += 4 * a->counts.active_lanes[step] < a->threads;
  return steps;
}

static void print_counts(const survey *s, const algorithm *a) {
  const ds_counts *c = &a->counts;
  printf("%-21s  %9" PRId64 "  %7d  %8d  %12d  %13" PRId64 "  %7" PRId64 "  %13.2f", a->name,
         c->adds, c->steps, c->barriers, c->shared_bytes, c->shared_writes, c->swaps,
         adds_per_byte(s, a));
  if (c->bank_conflict > 1)
    printf("  %d-way", c->bank_conflict);
  else
    printf("  none");
  if (a->unpadded_conflict > c->bank_conflict) printf(" (%d-way unpadded)", a->unpadded_conflict);
  putchar('\n');
}

static void print_lanes(const algorithm *a) {
  printf("%s: %d of %d steps use under a quarter of %d lanes\n ", a->name, idle_steps(a),
         a->counts.steps, a->threads);
  for (int step = 0; step < a->counts.steps; step++) printf(" %d", a->counts.active_lanes[step]);
  putchar('\n');
}

static void print_timings(const survey *s, uint64_t count) {
  printf("\n%s, %" PRIu64 " elements; every result is verified\n", s->device, count);
  printf("roofline: %.0f GB/s by copy and %.0f Gadds/s meet at %.2f adds per byte\n\n",
         1e-9 * s->copy_bytes_per_second, 1e-9 * s->adds_per_second, ridge(s));
  printf("%-21s  %-11s  %8s  %7s  %7s  %s\n", "tile", "chain", "ms", "GB/s", "of copy", "roof");
  for (const algorithm *a = s->tiles; a < s->tiles + TILE_COUNT; a++) {
    for (int chain = 0; chain < CHAIN_COUNT && a->timings[chain].bytes; chain++) {
      const timing *t = &a->timings[chain];
      printf("%-21s  %-11s  %8.3f  %7.1f  %7.3f  %.2f, by %s%s\n", a->name,
             distscan_chain_name((distscan_chain)chain), 1e3 * t->seconds,
             1e-9 * (double)t->bytes / t->seconds, t->copy_seconds / t->seconds, roof(s, a),
             bound_by(s, a), a == s->tiles && chain == 0 ? "; the default, in its own tiles" : "");
    }
  }
}

static void print_text(const survey *s, uint64_t count) {
  printf("%d elements of %s, a %zu-byte carry, %d lanes", s->items, distscan_dtype_name(s->dtype),
         s->carry_bytes, s->lanes);
  if (s->size != s->items) printf("; the identity fills the tile to %d", s->size);
  printf("\n\n%-21s  %9s  %7s  barriers  shared bytes  shared writes  %7s  adds per byte  bank "
         "conflict\n",
         "tile", "adds", "steps", "swaps");
  print_counts(s, &s->serial);
  for (int tile = 0; tile < TILE_COUNT; tile++) print_counts(s, &s->tiles[tile]);
  puts("\nLanes that add, step by step");
  for (int tile = 0; tile < TILE_COUNT; tile++) print_lanes(&s->tiles[tile]);
  if (*s->device)
    print_timings(s, count);
  else
    puts("\nNot timed: that needs a GPU, its 32 lanes, and a tile that fits a block.");
}

static void json_counts(json *out, const survey *s, const algorithm *a) {
  json_integer(out, "adds", a->counts.adds);
  json_integer(out, "steps", a->counts.steps);
  json_integer(out, "barriers", a->counts.barriers);
  json_integer(out, "shared_bytes", a->counts.shared_bytes);
  json_real(out, "adds_per_byte", adds_per_byte(s, a));
  json_integer(out, "shared_writes", a->counts.shared_writes);
  json_integer(out, "swaps", a->counts.swaps);
  json_integer(out, "threads", a->threads);
}

static void json_timings(json *out, const survey *s, const algorithm *a) {
  json_open(out, "measured", '{');
  json_text(out, "device", s->device);
  json_real(out, "ridge", ridge(s));
  json_real(out, "roof", roof(s, a));
  json_text(out, "bound_by", bound_by(s, a));
  for (int chain = 0; chain < CHAIN_COUNT; chain++) {
    const timing *t = &a->timings[chain];
    json_open(out, distscan_chain_name((distscan_chain)chain), '{');
    json_real(out, "seconds", t->seconds);
    json_real(out, "gb_per_second", 1e-9 * (double)t->bytes / t->seconds);
    json_real(out, "of_copy", t->copy_seconds / t->seconds);
    json_close(out, '}');
  }
  json_close(out, '}');
}

static void print_json(const survey *s) {
  json out = {.file = stdout};
  json_open(&out, NULL, '{');
  json_open(&out, s->serial.name, '{');
  json_counts(&out, s, &s->serial);
  json_close(&out, '}');
  for (const algorithm *a = s->tiles; a < s->tiles + TILE_COUNT; a++) {
    json_open(&out, a->name, '{');
    json_counts(&out, s, a);
    json_integer(&out, "bank_conflict", a->counts.bank_conflict);
    json_integer(&out, "bank_conflict_unpadded", a->unpadded_conflict);
    json_open(&out, "active_lanes", '[');
    for (int step = 0; step < a->counts.steps; step++)
      json_integer(&out, NULL, a->counts.active_lanes[step]);
    json_close(&out, ']');
    if (a->timings[0].bytes) json_timings(&out, s, a);
    json_close(&out, '}');
  }
  json_close(&out, '}');
}

static distscan_status survey_tiles(const options *o) {
  survey s = {o->dtype ? o->dtype : DISTSCAN_INT32, o->tile_items, .size = 2, .lanes = o->lanes};
  if (distscan_dtype_size(s.dtype) < 4)
    return BAD_INPUT("the tiles serve types of 4 or 8 bytes, not %s", distscan_dtype_name(s.dtype));
  while (s.size < s.items) s.size *= 2;
  s.carry_bytes = s.dtype == DISTSCAN_FLOAT32 ? sizeof(double) : distscan_dtype_size(s.dtype);
  distscan_status status = count_all(&s);
  if (!status) status = time_if_on_gpu(o, &s);
  if (status) return status;
  if (o->json)
    print_json(&s);
  else
    print_text(&s, o->count);
  return DISTSCAN_SUCCESS;
}

distscan_status run_tiles(const options *o) { return run_on_rank_0(survey_tiles, o); }
