// Scans that are captured in a CUDA graph, and replayed on new input.
#include <cuda_runtime_api.h>
#include <stdlib.h>

#include "tests/support/harness.h"

enum { COLUMNS = 3, COUNT = COLUMNS * 333337, PERIOD = 700001 };

static cudaGraphExec_t capture(distscan_plan *plan, const distscan_options *options) {
  cudaGraph_t graph = NULL;
  cudaGraphExec_t executable = NULL;
  EXPECT_CUDA(cudaStreamBeginCapture(options->stream, cudaStreamCaptureModeGlobal));
  EXPECT_SUCCESS(distscan_start(plan));
  if (options->strategy == DISTSCAN_STRATEGY_DEFERRED) EXPECT_SUCCESS(distscan_apply_offset(plan));
  EXPECT_CUDA(cudaStreamEndCapture(options->stream, &graph));
  EXPECT_CUDA(cudaGraphInstantiate(&executable, graph, 0));
  EXPECT_CUDA(cudaGraphDestroy(graph));
  return executable;
}

// One replay is uniform, and one overflows: neither may leave a trace in the next.
static uint32_t term(int replay, uint32_t index) {
  if (replay == 2 && index == 77) return UINT32_MAX;
  return replay == 1 ? 3 : 1 + index * (index + (uint32_t)replay) % 11;
}

static void expect_sums(const fixture *f, const distscan_options *options, int run,
                        const uint32_t *shard, uint32_t total) {
  const uint64_t first = (uint64_t)f->rank * COUNT, period = options->segment_length;
  uint32_t sums[COLUMNS] = {0}, wrong = 0;
  for (uint32_t i = 0; i < (uint32_t)f->ranks * COUNT; i++) {
    uint32_t *sum = &sums[i % options->inner];
    if (period && i / options->inner % period == 0) *sum = 0;
    *sum += term(run, i);
    wrong += i - first < COUNT && shard[i - first] != *sum;
  }
  const uint32_t expected = ds_has_many_offsets(options) ? 0 : sums[0];
  EXPECT(wrong == 0 && total == expected, "%u wrong; the total is %u, not %u", wrong, total,
         expected);
}

static void replay(const fixture *f, distscan_strategy strategy, uint32_t period, uint32_t inner,
                   cudaStream_t stream, void *values) {
  const distscan_options options = {.size = sizeof options,
                                    .dtype = DISTSCAN_UINT32,
                                    .strategy = strategy,
                                    .check_overflow = strategy != DISTSCAN_STRATEGY_DEFERRED,
                                    .stream = stream,
                                    .enqueue_only = 1,
                                    .segment_length = period,
                                    .inner = inner};
  distscan_plan *plan = NULL;
  if (!EXPECT_SUCCESS(
          distscan_plan_create(f->context, values, values, COUNT / inner, &options, &plan)))
    return;
  cudaGraphExec_t graph = capture(plan, &options);
  uint32_t *host = must_allocate(COUNT * sizeof *host);
  const uint32_t first = (uint32_t)f->rank * COUNT;
  for (int run = 0; run < 4; run++) {
    now_testing("strategy %d, period %u, inner %u, replay %d", strategy, period, inner, run);
    for (uint32_t i = 0; i < COUNT; i++) host[i] = term(run, first + i);
    EXPECT_CUDA(cudaMemcpyAsync(values, host, COUNT * sizeof *host, cudaMemcpyDefault, stream));
    EXPECT_CUDA(cudaGraphLaunch(graph, stream));
    distscan_result result = {.size = sizeof result};
    const bool overflows = run == 2 && options.check_overflow;
    EXPECT_STATUS(distscan_wait(plan, &result),
                  overflows ? DISTSCAN_ERROR_OVERFLOW : DISTSCAN_SUCCESS);
    EXPECT_CUDA(cudaMemcpy(host, values, COUNT * sizeof *host, cudaMemcpyDefault));
    expect_sums(f, &options, run, host, result.total.u32);
  }
  free(host);
  EXPECT_CUDA(cudaGraphExecDestroy(graph));
  distscan_plan_destroy(plan);
}

// The second replay has a term that breaks every later tie, and the third must not see that.
static void replay_exact(const fixture *f, cudaStream_t stream, void *values) {
  const distscan_options options = {.size = sizeof options,
                                    .dtype = DISTSCAN_FLOAT32,
                                    .stream = stream,
                                    .enqueue_only = 1,
                                    .exact = 1};
  distscan_plan *plan = NULL;
  if (!EXPECT_SUCCESS(distscan_plan_create(f->context, values, values, COUNT, &options, &plan)))
    return;
  cudaGraphExec_t graph = capture(plan, &options);
  float *host = must_allocate(COUNT * sizeof *host);
  for (int run = 0; run < 3; run++) {
    now_testing("exact, replay %d", run);
    const float stray = run == 1 ? 0x1p-100F : 0;
    for (uint32_t i = 0; i < COUNT; i++) host[i] = i == COUNT / 2 ? stray : 33;
    EXPECT_CUDA(cudaMemcpyAsync(values, host, COUNT * sizeof *host, cudaMemcpyDefault, stream));
    EXPECT_CUDA(cudaGraphLaunch(graph, stream));
    EXPECT_SUCCESS(distscan_wait(plan, NULL));
    EXPECT_CUDA(cudaMemcpy(host, values, COUNT * sizeof *host, cudaMemcpyDefault));
    uint32_t wrong = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
      const double sum = 33.0 * (f->rank * (COUNT - 1) + (int)i + (i < COUNT / 2));
      const bool breaks_ties = stray > 0 && sum > 0x1p24 && (f->rank > 0 || i >= COUNT / 2);
      wrong += host[i] != (float)(sum + (breaks_ties ? 0.25 : 0));
    }
    EXPECT(wrong == 0, "%u wrong", wrong);
  }
  free(host);
  EXPECT_CUDA(cudaGraphExecDestroy(graph));
  distscan_plan_destroy(plan);
}

// The plan gets its first arguments during the capture. A longer scan then makes it grow.
static void replay_after_growth(const fixture *f, cudaStream_t stream, uint32_t *values) {
  now_testing("a plan that has grown since its capture");
  const distscan_description sum = {
      .size = sizeof sum, .dtype = DISTSCAN_UINT32, .enqueue_only = 1};
  uint64_t count = COUNT / 16;
  uint32_t *total = values + COUNT - 1, last = 0;
  distscan_arguments arguments = {.size = sizeof arguments,
                                  .shape = &count,
                                  .in = values,
                                  .out = values,
                                  .finals = total,
                                  .stream = stream};
  distscan_context *context = NULL; // which has no spare workspace
  distscan_plan *plan = NULL;
  cudaGraph_t graph = NULL;
  cudaGraphExec_t executable = NULL;
  if (!EXPECT_SUCCESS(create_context(f, &f->config, &context))) return;
  EXPECT_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_SUCCESS(distscan_prepare(context, &sum, &plan));
  EXPECT_STATUS(distscan_run(plan, &arguments, NULL), DISTSCAN_ERROR_ARGUMENT);
  EXPECT_SUCCESS(distscan_set_arguments(plan, &arguments));
  EXPECT_SUCCESS(distscan_start(plan));
  EXPECT_CUDA(cudaStreamEndCapture(stream, &graph));
  EXPECT_CUDA(cudaGraphInstantiate(&executable, graph, 0));

  count = COUNT - 1;
  for (int run = 0; run < 2; run++) {
    EXPECT_CUDA(cudaMemsetAsync(values, 1, COUNT * sizeof *values, stream));
    EXPECT_CUDA(cudaGraphLaunch(executable, stream));
    EXPECT_CUDA(cudaMemcpyAsync(&last, total, sizeof last, cudaMemcpyDefault, stream));
    EXPECT_CUDA(cudaStreamSynchronize(stream));
    const uint32_t expected = UINT32_C(0x01010101) * (COUNT / 16) * (uint32_t)f->ranks;
    EXPECT(last == expected, "replay %d: expected %u, got %u", run, expected, last);
    EXPECT_SUCCESS(distscan_run(plan, &arguments, NULL));
  }
  EXPECT_CUDA(cudaGraphExecDestroy(executable));
  EXPECT_CUDA(cudaGraphDestroy(graph));
  distscan_plan_destroy(plan);
  distscan_context_destroy(context);
}

void test_graphs(const fixture *f) {
  cudaStream_t stream = NULL;
  void *values = NULL;
  EXPECT_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  EXPECT_CUDA(cudaMalloc(&values, COUNT * sizeof(uint32_t)));
  for (distscan_strategy s = DISTSCAN_STRATEGY_SEEDED; s <= DISTSCAN_STRATEGY_DEFERRED; s++)
    replay(f, s, 0, 1, stream, values);
  replay(f, DISTSCAN_STRATEGY_SEEDED, PERIOD, 1, stream, values);
  replay(f, DISTSCAN_STRATEGY_SEEDED, 0, COLUMNS, stream, values);
  replay_exact(f, stream, values);
  replay_after_growth(f, stream, values);
  EXPECT_CUDA(cudaFree(values));
  EXPECT_CUDA(cudaStreamDestroy(stream));
}
