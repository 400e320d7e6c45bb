// What only the CUDA runtime can show: occupancy, streams, time-outs and kinds of memory.
#include <cuda_runtime_api.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/plan.h"
#include "tests/support/harness.h"

enum { COUNT = 100000 };

static void expect_runtime_agrees(const distscan_plan *plan) {
  for (int id = 0; id < DS_KERNEL_COUNT; id++) {
    const ds_kernel *kernel = &plan->worker.kernels[id];
    // Before 12.8, the runtime knows only its own kernels.
    if (!kernel->kind || (kernel->is_compiled && CUDART_VERSION < 12080)) continue;
    int blocks = 0;
    EXPECT_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, kernel->entry, kernel->threads, (size_t)kernel->dynamic_bytes));
    EXPECT(blocks == kernel->occupancy.blocks, "%s: the runtime says %d blocks, the model %d",
           kernel->name, blocks, kernel->occupancy.blocks);
  }
}

static void expect_plan_agrees(const fixture *f, const distscan_options *options) {
  distscan_plan *plan = NULL;
  if (EXPECT_SUCCESS(distscan_plan_create(f->context, NULL, NULL, 0, options, &plan)))
    expect_runtime_agrees(plan);
  distscan_plan_destroy(plan);
}

static void expect_block_sizes_agree(const fixture *f, distscan_options options) {
  const bool is_ring = !options.tile && !options.chain;
  if (!is_ring && !(ds_traits_of(&options) & DS_SCHEDULES)) return;
  for (int size = 0; size <= DS_MAX_THREADS; size += 32) {
    options.block_size = size;
    ds_set_tagging(f->context, size ? DS_TAG_ALWAYS : DS_TAG_NEVER);
    if (!size || (is_ring ? ds_ring_takes(size) : !(size & (size - 1))))
      expect_plan_agrees(f, &options);
  }
}

// Every kernel of one operator.
static void expect_methods_agree(const fixture *f, distscan_options options) {
  distscan_options closed_form = options;
  closed_form.affine_base = &(const distscan_value){.u64 = 0};
  if (options.op == DISTSCAN_SUM && !ds_is_float(options.dtype))
    expect_plan_agrees(f, &closed_form);
  distscan_options segments = options, columns = options;
  segments.segment_length = columns.inner = 2;
  expect_block_sizes_agree(f, segments);
  expect_plan_agrees(f, &columns);
  for (options.tile = 0; distscan_tile_name(options.tile); options.tile++)
    for (options.chain = 0; distscan_chain_name(options.chain); options.chain++)
      expect_block_sizes_agree(f, options);
}

void test_gpu_occupancy(const fixture *f) {
  distscan_options options = {.size = sizeof options};
  for (options.op = 0; options.op < DISTSCAN_ARGMIN; options.op++) {
    for (options.dtype = 1; options.dtype < DISTSCAN_COMPLEX64; options.dtype++) {
      for (options.out_dtype = 1; distscan_dtype_name(options.out_dtype); options.out_dtype++) {
        // Pairs further apart run the same kernels.
        if (ds_check_types(options.op, options.dtype, options.out_dtype) ||
            ds_size_of(options.out_dtype) > 2 * ds_size_of(options.dtype))
          continue;
        now_testing("%s of %s", distscan_op_name(options.op), distscan_dtype_name(options.dtype));
        expect_methods_agree(f, options);
        distscan_options skipping = options;
        skipping.skip_nan = 1;
        if (ds_is_float(options.dtype)) expect_methods_agree(f, skipping);
      }
    }
  }
}

// Holds a stream until it is opened, or for so many seconds.
typedef struct gate {
  int seconds;
  atomic_bool opened, passed;
} gate;

static void wait_at_gate(void *argument) {
  gate *g = argument;
  for (const double deadline = ds_now() + g->seconds; !g->opened && ds_now() < deadline;)
    usleep(1000);
  g->passed = true;
}

typedef struct streamed_scan {
  cudaStream_t stream;
  void *values;
  distscan_plan *plan;
} streamed_scan;

// On a stream of its own, unless one is given.
static streamed_scan open_streamed(const fixture *f, distscan_context *context, cudaStream_t stream,
                                   bool enqueue_only) {
  streamed_scan s = {.stream = stream};
  if (!stream) EXPECT_CUDA(cudaStreamCreateWithFlags(&s.stream, cudaStreamNonBlocking));
  EXPECT_CUDA(cudaMalloc(&s.values, COUNT * sizeof(uint32_t)));
  EXPECT_CUDA(cudaMemsetAsync(s.values, 0, COUNT * sizeof(uint32_t), s.stream));
  const distscan_options options = {.size = sizeof options,
                                    .dtype = DISTSCAN_UINT32,
                                    .strategy = f->strategy,
                                    .enqueue_only = enqueue_only,
                                    .stream = s.stream};
  EXPECT_SUCCESS(distscan_plan_create(context, s.values, s.values, COUNT, &options, &s.plan));
  return s;
}

static void close_streamed(const streamed_scan *s) {
  distscan_plan_destroy(s->plan);
  EXPECT_CUDA(cudaStreamSynchronize(s->stream));
  EXPECT_CUDA(cudaFree(s->values));
  if (s->stream != cudaStreamPerThread) EXPECT_CUDA(cudaStreamDestroy(s->stream));
}

// The input is written on the caller's stream, behind a gate that opens only after the start.
static void expect_stream_order(const fixture *f, cudaStream_t stream) {
  const bool only_enqueues = f->ranks == 1 || f->by_nccl;
  const streamed_scan s = open_streamed(f, f->context, stream, false);
  gate g = {.seconds = only_enqueues ? 20 : 1};
  EXPECT_CUDA(cudaLaunchHostFunc(s.stream, wait_at_gate, &g));
  EXPECT_CUDA(cudaMemsetAsync(s.values, 1, COUNT * sizeof(uint32_t), s.stream));
  EXPECT_SUCCESS(distscan_start(s.plan));
  if (only_enqueues) EXPECT(!g.passed, "the start waited for the stream");
  usleep(200000); // for any work that is on the wrong stream to run too soon
  g.opened = true;

  EXPECT_SUCCESS(distscan_wait(s.plan, NULL));
  uint32_t last = 0;
  EXPECT_CUDA(
      cudaMemcpy(&last, (uint32_t *)s.values + COUNT - 1, sizeof last, cudaMemcpyDeviceToHost));
  const uint32_t expected = 0x01010101U * COUNT * (uint32_t)(f->rank + 1);
  EXPECT(last == expected, "expected %u, got %u", expected, last);
  close_streamed(&s);
}

// A blocking scan is refused before it can spoil the capture.
static cudaGraphExec_t capture_start(const fixture *f, const streamed_scan *s) {
  cudaGraph_t graph = NULL;
  cudaGraphExec_t executable = NULL;
  const distscan_options options = {
      .size = sizeof options, .dtype = DISTSCAN_UINT32, .stream = s->stream};
  EXPECT_CUDA(cudaStreamBeginCapture(s->stream, cudaStreamCaptureModeGlobal));
  EXPECT_STATUS(distscan_scan(f->context, s->values, s->values, COUNT, &options, NULL),
                DISTSCAN_ERROR_ARGUMENT);
  EXPECT_SUCCESS(distscan_start(s->plan));
  EXPECT_CUDA(cudaStreamEndCapture(s->stream, &graph));
  EXPECT_CUDA(cudaGraphInstantiate(&executable, graph, 0));
  EXPECT_CUDA(cudaGraphDestroy(graph));
  return executable;
}

void test_streams(const fixture *f) {
  now_testing("a created stream");
  expect_stream_order(f, NULL);
  now_testing("cudaStreamPerThread");
  expect_stream_order(f, cudaStreamPerThread);
}

// Rank 1's stream stalls past the time-out: every rank gets the error, and none hangs.
static void expect_timeout(const fixture *f, bool in_graph) {
  distscan_config config = f->config;
  config.timeout_seconds = 5; // NCCL must also start within it
  distscan_context *context = NULL;
  if (!EXPECT_SUCCESS(distscan_context_create(MPI_COMM_WORLD, &config, &context))) return;
  const streamed_scan s = open_streamed(f, context, NULL, in_graph);
  cudaGraphExec_t graph = in_graph ? capture_start(f, &s) : NULL;
  gate g = {.seconds = config.timeout_seconds + 2};
  if (f->rank == 1) EXPECT_CUDA(cudaLaunchHostFunc(s.stream, wait_at_gate, &g));
  for (int run = 0; run < 2; run++) {
    if (!graph) EXPECT_SUCCESS(distscan_start(s.plan));
    if (graph && run == 0) EXPECT_CUDA(cudaGraphLaunch(graph, s.stream));
    EXPECT_STATUS(distscan_wait(s.plan, NULL), DISTSCAN_ERROR_COMMUNICATION);
    const char *reason = run == 0 ? "did not finish the exchange" : "create a new context";
    EXPECT(strstr(distscan_last_error(), reason), "got '%s'", distscan_last_error());
  }
  EXPECT_CUDA(cudaStreamSynchronize(s.stream));
  if (graph) EXPECT_CUDA(cudaGraphExecDestroy(graph));
  close_streamed(&s);
  distscan_context_destroy(context);
}

void test_nccl_timeout(const fixture *f) { expect_timeout(f, false); }
void test_graph_timeout(const fixture *f) { expect_timeout(f, true); }

// On the GPU that the caller chose, from managed memory into pinned.
void test_memory_kinds(const fixture *f) {
  int gpus = 0, current = -1;
  EXPECT_CUDA(cudaGetDeviceCount(&gpus));
  EXPECT_CUDA(cudaSetDevice(gpus - 1));
  distscan_config config = f->config;
  config.binding = DISTSCAN_BIND_CURRENT;
  distscan_context *context = NULL;
  distscan_info info = {.size = sizeof info};
  if (!EXPECT_SUCCESS(distscan_context_create(MPI_COMM_WORLD, &config, &context))) return;
  EXPECT_SUCCESS(distscan_context_info(context, &info));
  EXPECT(info.gpu == gpus - 1, "bound to GPU %d of %d", info.gpu, gpus);

  void *managed = NULL, *pinned = NULL;
  EXPECT_CUDA(cudaMallocManaged(&managed, COUNT * sizeof(int32_t), cudaMemAttachGlobal));
  EXPECT_CUDA(cudaMallocHost(&pinned, COUNT * sizeof(int32_t)));
  int32_t *in = managed, *out = pinned;
  for (int i = 0; i < COUNT; i++) in[i] = 1;
  EXPECT_CUDA(cudaSetDevice(0));
  const distscan_options options = {.size = sizeof options, .dtype = DISTSCAN_INT32};
  EXPECT_SUCCESS(distscan_scan(context, in, out, COUNT, &options, NULL));
  for (int i = 0; i < COUNT; i++)
    if (!EXPECT(out[i] == f->rank * COUNT + i + 1, "at %d: got %d", i, out[i])) break;
  EXPECT_CUDA(cudaGetDevice(&current));
  EXPECT(current == 0, "the scan left GPU %d current", current);

  EXPECT_CUDA(cudaFree(managed));
  EXPECT_CUDA(cudaFreeHost(pinned));
  distscan_context_destroy(context);
}
