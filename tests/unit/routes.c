// Common scans take their fast paths. A slow one gives the same results, so no other test would
// tell.
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"

#if DS_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

enum { COUNT = 1 << 26, SIDE = 1 << 13, LONG_SIDE = 1 << 16 };
typedef enum machine { HOPPER, OLDER_GPU, CPU, MACHINE_COUNT } machine;

// Without asking the library, whose own choice is under test.
static machine machine_of(const fixture *f) {
#if DS_HAVE_CUDA
  const char *kernels = getenv("DISTSCAN_KERNELS");
  const bool portable = kernels && strcmp(kernels, "portable") == 0;
  struct cudaDeviceProp gpu = {0};
  if (f->on_gpu) EXPECT_CUDA(cudaGetDeviceProperties(&gpu, ds_device_of(f->context)->ordinal));
  if (gpu.major >= 9 && !portable) return HOPPER;
#endif
  return f->on_gpu ? OLDER_GPU : CPU;
}

static const char *best_vectors(void) {
  const char *kernels = getenv("DISTSCAN_KERNELS");
  if (kernels) return kernels;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vl")) return "avx512";
  if (__builtin_cpu_supports("avx2")) return "avx2";
#elif defined(__aarch64__)
  return "neon";
#endif
  return "portable";
}

// clang-format off
#define VECTORS      {NULL, 2}
#define PLAIN        {{"scan_pipelined", 2}, {"scan_portable", 2},  VECTORS}
#define SEGMENTS     {{"scan_segments", 2},  {"scan_segments", 2},  VECTORS}
#define COLUMNS      {{"scan_columns", 2},   {"scan_columns", 2},   VECTORS}
#define EXACT        {{"scan_certified", 2}, {"scan_certified", 2}, {"exact", 2}}
#define CLOSED_FORM  {{"closed_form", 1},    {"closed_form", 1},    {"closed_form", 1}}
#define F32 .dtype = DISTSCAN_FLOAT32
#define I32 .dtype = DISTSCAN_INT32

static const double decay = 0.5;
static const int32_t one = 1;

static const struct {
  const char *name;
  distscan_options options;
  ds_route routes[MACHINE_COUNT];
} cases[] = {
    {"an int32 sum",           {I32}, PLAIN},
    {"a float32 sum",          {F32}, PLAIN},
    {"a float64 sum",          {.dtype = DISTSCAN_FLOAT64, .form = DISTSCAN_EXCLUSIVE}, PLAIN},
    {"a sum in reverse",       {.dtype = DISTSCAN_INT64, .reverse = 1}, PLAIN},
    {"checked offsets",        {I32, .out_dtype = DISTSCAN_INT64, .form = DISTSCAN_OFFSETS, .check_overflow = 1}, PLAIN},
    {"a count of a mask",      {.dtype = DISTSCAN_BOOL, .out_dtype = DISTSCAN_INT64}, PLAIN},
    {"a sum that skips NaN",   {F32, .skip_nan = 1}, PLAIN},
    {"exact on integers",      {I32, .exact = 1}, PLAIN},
    {"xor",                    {I32, .op = DISTSCAN_XOR}, PLAIN},
    {"a bfloat16 sum",         {.dtype = DISTSCAN_BFLOAT16}, PLAIN},
    {"max",                    {F32, .op = DISTSCAN_MAX}, PLAIN},
    {"a product",              {F32, .op = DISTSCAN_PROD}, PLAIN},
    {"logsumexp",              {F32, .op = DISTSCAN_LOGSUMEXP}, PLAIN},
    {"by keys",                {F32, .key_dtype = DISTSCAN_INT32}, SEGMENTS},
    {"by flags",               {I32, .flag_dtype = DISTSCAN_BOOL}, SEGMENTS},
    {"linear",                 {F32, .op = DISTSCAN_LINEAR}, SEGMENTS},
    {"linear with a constant", {F32, .op = DISTSCAN_LINEAR, .constant_coeff = &decay, .coeff_dtype = DISTSCAN_FLOAT64}, SEGMENTS},
    {"by length",              {F32, .segment_length = 100}, SEGMENTS},
    {"along rows",             {F32, .outer = SIDE}, SEGMENTS},
    {"down many columns",      {F32, .inner = LONG_SIDE}, COLUMNS},
    {"down a few columns",     {F32, .inner = 8}, COLUMNS},
    {"along bfloat16 rows",    {.dtype = DISTSCAN_BFLOAT16, .outer = SIDE}, SEGMENTS},
    {"uint8 by keys",          {.dtype = DISTSCAN_UINT8, .op = DISTSCAN_MAX, .key_dtype = DISTSCAN_INT32}, SEGMENTS},
    {"bfloat16 linear",        {.dtype = DISTSCAN_BFLOAT16, .op = DISTSCAN_LINEAR}, SEGMENTS},
    {"exact along rows",       {F32, .exact = 1, .outer = SIDE}, EXACT},
    {"exact down columns",     {F32, .exact = 1, .inner = SIDE}, EXACT},
    {"an exact sum",           {F32, .exact = 1}, EXACT},
    {"a formula",              {I32, .affine_base = &one}, CLOSED_FORM},
};
// clang-format on

static void expect_route(const fixture *f, distscan_options o, ds_route wanted, char *arrays) {
  const size_t stride = (COUNT + 16) * sizeof(int64_t);
  const uint64_t scans = o.outer + o.inner;
  o.size = sizeof o;
  if (!wanted.kernel) wanted.kernel = best_vectors();
  if (o.key_dtype) o.keys = arrays;
  if (o.flag_dtype) o.flags = arrays;
  if (o.op == DISTSCAN_LINEAR && !o.constant_coeff) o.coeffs = arrays;
  distscan_plan *plan = NULL;
  if (!EXPECT_SUCCESS(distscan_plan_create(f->context, o.affine_base ? NULL : arrays,
                                           arrays + stride, scans ? COUNT / scans : COUNT, &o,
                                           &plan)))
    return;
  const ds_route got = ds_plan_route(plan);
  EXPECT(strcmp(got.kernel, wanted.kernel) == 0 && got.passes == wanted.passes,
         "expected %s in %d passes, got %s in %d", wanted.kernel, wanted.passes, got.kernel,
         got.passes);
  distscan_plan_destroy(plan);
}

static void expect_strategies(const fixture *f, ds_route alone, char *arrays) {
  const int more[] = {[DISTSCAN_STRATEGY_DEFAULT] = 1,
                      [DISTSCAN_STRATEGY_SEEDED] = 1,
                      [DISTSCAN_STRATEGY_FIXUP] = f->rank > 0 ? 2 : 0,
                      [DISTSCAN_STRATEGY_DEFERRED] = 0};
  for (distscan_strategy s = 0; s < DS_LENGTH(more); s++) {
    now_testing("strategy %d", s);
    expect_route(f, (distscan_options){I32, .strategy = s},
                 (ds_route){alone.kernel, alone.passes + more[s]}, arrays);
  }
}

void test_routes(const fixture *f) {
  const machine here = machine_of(f);
  void *arrays = NULL; // which planning does not touch
  if (!EXPECT_SUCCESS(ds_device_allocate(f->context, (COUNT + 16) * sizeof(int64_t) * 2, &arrays)))
    return;
  if (f->ranks > 1) expect_strategies(f, cases[0].routes[here], arrays);
  for (size_t i = 0; i < DS_LENGTH(cases) && f->ranks == 1; i++) {
    now_testing("%s", cases[i].name);
    expect_route(f, cases[i].options, cases[i].routes[here], arrays);
  }
  ds_device_release(f->context, arrays);
}
