// distscan tune: times the default scan in every shape, and saves the best for this model of GPU.
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "app/bench/alone.h"
#include "app/bench/commands.h"
#include "app/bench/measure.h"
#include "app/files/target.h"
#include "app/report/report.h"
#include "base/escape.h"

enum { TUNE_SCHEMA = 1, MAX_SHAPES = 256, MAX_LOADS = 4 };

// A smaller gain over the built-in shape may be noise.
#define MIN_GAIN 1.005

// One for each pair of element sizes.
static const bench_case cases[] = {
    {"scan", WORK_SCAN, DISTSCAN_SUM, DISTSCAN_INT32, DISTSCAN_INT32, .without_peer = true},
    {"scan", WORK_SCAN, DISTSCAN_SUM, DISTSCAN_INT64, DISTSCAN_INT64, .without_peer = true},
    {"scan", WORK_SCAN, DISTSCAN_SUM, DISTSCAN_INT32, DISTSCAN_INT64, .without_peer = true},
};

typedef struct sweep {
  bench_case c;
  shape_timing shapes[MAX_SHAPES]; // the first is the built-in one
  int count, chosen;
  timing built_in, best; // in full, and verified
} sweep;

static void list_shapes(sweep *s) {
  static const int stages[] = {2, 3, 4, 6, 8, 12, DS_MAX_STAGES};
  s->count = 1;
  for (int threads = DS_MIN_RING_THREADS; ds_ring_takes(threads); threads += DS_RING_THREAD_STEP)
    for (size_t i = 0; i < DS_LENGTH(stages); i++)
      for (int loads = 1; loads <= MAX_LOADS && loads < stages[i]; loads++)
        s->shapes[s->count++].wanted = (ds_shape){threads, stages[i], loads};
}

// Among the shapes with so many threads, or among all for 0. Negative if none of them ran.
static int fastest(const sweep *s, int threads) {
  int best = -1;
  for (int i = 0; i < s->count; i++) {
    const shape_timing *shape = &s->shapes[i];
    if (shape->seconds == 0 || (threads && shape->kernel.threads != threads)) continue;
    if (best < 0 || shape->seconds < s->shapes[best].seconds) best = i;
  }
  return best;
}

// The fastest of many is partly luck, so it must beat the built-in shape again.
static distscan_status run_sweep(const rig *r, sweep *s) {
  list_shapes(s);
  distscan_status status = measure_shapes(r, &s->c, s->shapes, s->count);
  if (status) return status;
  s->chosen = fastest(s, 0);
  use_shape(r, &s->c, (ds_shape){0});
  status = measure(r, &s->c, &s->built_in);
  use_shape(r, &s->c, s->shapes[s->chosen].wanted);
  if (!status) status = measure(r, &s->c, &s->best);
  if (s->built_in.seconds < MIN_GAIN * s->best.seconds) s->chosen = 0, s->best = s->built_in;
  return status;
}

static void print_sweep(const sweep *s) {
  printf("\n%s to %s: the best for each block size\n"
         "threads  stages  loads  blocks/SM  theoretical occupancy        ms  of copy\n",
         distscan_dtype_name(s->c.dtype), distscan_dtype_name(s->c.out_dtype));
  for (int threads = DS_MIN_RING_THREADS; ds_ring_takes(threads); threads += DS_RING_THREAD_STEP) {
    const int best = fastest(s, threads);
    if (best < 0) continue;
    const ds_kernel_report *kernel = &s->shapes[best].kernel;
    printf("%7d  %6d  %5d  %9d  %20.1f%%  %8.4f  %7.3f\n", threads, kernel->stages, kernel->loads,
           kernel->occupancy.blocks, 100 * kernel->occupancy.fraction,
           1e3 * s->shapes[best].seconds, s->best.copy_seconds / s->shapes[best].seconds);
  }
  const ds_kernel_report *kernel = &s->shapes[s->chosen].kernel;
  printf("chosen: %d threads, %d stages, %d loads: %.3f of a copy (built in: %.3f)\n",
         kernel->threads, kernel->stages, kernel->loads, s->best.copy_seconds / s->best.seconds,
         s->built_in.copy_seconds / s->built_in.seconds);
}

static void json_sweep(json *out, const sweep *s) {
  for (int i = 0; i < s->count; i++) {
    if (s->shapes[i].seconds == 0) continue;
    json_open(out, NULL, '{');
    json_text(out, "dtype", distscan_dtype_name(s->c.dtype));
    json_text(out, "out_dtype", distscan_dtype_name(s->c.out_dtype));
    log_kernel(out, &s->shapes[i].kernel);
    json_real(out, "seconds", s->shapes[i].seconds);
    json_real(out, "of_copy", s->best.copy_seconds / s->shapes[i].seconds);
    json_bool(out, "chosen", i == s->chosen);
    json_close(out, '}');
  }
}

static void print_sweeps(const options *o, const ds_device *gpu, const sweep *sweeps,
                         const char *path) {
  if (!o->json) {
    printf("%s, %s kernels, sums of %" PRIu64 " elements\n", gpu->name, gpu->path, o->count);
    for (size_t i = 0; i < DS_LENGTH(cases); i++) print_sweep(&sweeps[i]);
    printf("\nsaved in %s\n", ds_escape(path).text);
    return;
  }
  json out = {.file = stdout};
  json_open(&out, NULL, '{');
  json_integer(&out, "schema", TUNE_SCHEMA);
  json_text(&out, "device", gpu->name);
  json_text(&out, "file", path);
  json_open(&out, "rows", '[');
  for (size_t i = 0; i < DS_LENGTH(cases); i++) json_sweep(&out, &sweeps[i]);
  json_close(&out, ']');
  json_close(&out, '}');
}

static distscan_status save(const ds_device *gpu, const sweep *sweeps, target *file) {
  ds_tuning tuning = {0};
  for (const sweep *s = sweeps; s < sweeps + DS_LENGTH(cases); s++) {
    const ds_kernel_report *kernel = &s->shapes[s->chosen].kernel;
    tuning.entries[tuning.count++] =
        (ds_tuned_shape){(int)distscan_dtype_size(s->c.dtype),
                         (int)distscan_dtype_size(s->c.out_dtype),
                         {kernel->threads, kernel->stages, kernel->loads}};
  }
  ds_print_tuning(file->file, gpu, &tuning);
  const distscan_status status = target_flush(file);
  return status ? status : target_commit(file);
}

// Opening the file reports any that could not be made.
static void make_parent_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path, 0777);
  }
}

static distscan_status tune_into(const options *o, distscan_context *context, target *file) {
  sweep *sweeps = calloc(DS_LENGTH(cases), sizeof *sweeps);
  if (!sweeps) return DS_OUT_OF_MEMORY();
  rig r;
  distscan_status status = rig_open(context, (rig_size){.count = o->count}, o->seed, &r);
  for (size_t i = 0; i < DS_LENGTH(cases) && !status; i++) {
    sweeps[i].c = cases[i];
    sweeps[i].c.count = o->count;
    status = run_sweep(&r, &sweeps[i]);
  }
  if (!status) status = save(ds_device_of(context), sweeps, file);
  if (!status) print_sweeps(o, ds_device_of(context), sweeps, file->name);
  rig_close(&r);
  free(sweeps);
  return status;
}

static distscan_status tune(const options *o) {
  distscan_context *context = NULL;
  distscan_status status = open_gpu_alone(&context);
  if (status)
    return DS_FAIL(status, "%s; there is nothing to tune on a CPU", distscan_last_error());
  char path[PATH_MAX];
  target file = {0};
  if (ds_tuning_path(ds_device_of(context), path)) {
    make_parent_folders(path);
    status = target_open(path, REPLACES, &file);
  } else {
    status = BAD_INPUT("there is nowhere to save the tuning; set DISTSCAN_TUNING to a file's name");
  }
  if (!status) status = tune_into(o, context, &file);
  target_close(&file);
  distscan_context_destroy(context);
  return status;
}

distscan_status run_tune(const options *o) { return run_on_rank_0(tune, o); }
