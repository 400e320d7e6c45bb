// What the host does with GPUs that are not there.
#include <cuda_runtime_api.h>
#include <pthread.h>

#include "engine/plan.h"
#include "kernels/gpu/host/source.h"
#include "tests/support/harness.h"
#include "tests/support/mock/cuda.h"

// Or neither `distscan compile` nor a build without NVRTC would have it.
static void expect_in_catalog(const distscan_plan *plan) {
  for (int id = 0; id < DS_KERNEL_COUNT; id++) {
    const ds_kernel *kernel = &plan->worker.kernels[id];
    EXPECT(!kernel->kind || ds_kind_serves(kernel->kind, &plan->op) ||
               ds_kind_serves(kernel->kind, NULL),
           "%s is not listed for %s", kernel->name, plan->op.name);
  }
}

static void expect_fits(const fixture *f, distscan_options o) {
  for (o.block_size = 0; o.block_size <= DS_MAX_RING_THREADS; o.block_size += DS_RING_THREAD_STEP) {
    if (o.block_size && !ds_ring_takes(o.block_size)) continue;
    now_testing("%s of %s into %s, keys %d, exact %d, block size %d", distscan_op_name(o.op),
                distscan_dtype_name(o.dtype), distscan_dtype_name(o.out_dtype), o.key_dtype,
                o.exact, o.block_size);
    static uint64_t in[4], out[4], beside[4];
    if (o.key_dtype) o.keys = beside;
    if (o.op == DISTSCAN_LINEAR) o.coeffs = beside;
    distscan_plan *plan = NULL;
    const distscan_status status = distscan_plan_create(f->context, in, out, 1, &o, &plan);
    const bool is_generic = ds_locates(o.op) || ds_is_complex(o.dtype); // none is built ahead
    if (status && is_generic && strstr(distscan_last_error(), "built without NVRTC")) continue;
    if (!EXPECT_SUCCESS(status)) continue;
    const ds_kernel_report scan = ds_plan_kernel(plan, DS_KERNEL_SCAN);
    EXPECT(!*scan.name ||
               (scan.shared_bytes <= mock_block_shared_bytes() && scan.occupancy.blocks > 0),
           "%s takes %d bytes, and %d blocks fit", scan.name, scan.shared_bytes,
           scan.occupancy.blocks);
    expect_in_catalog(plan);
    distscan_plan_destroy(plan);
  }
}

// Every operator, type and block size has a shape that fits the shared memory.
void test_fitting(const fixture *f) {
  distscan_options o = {.size = sizeof o};
  for (o.op = 0; distscan_op_name(o.op); o.op++) {
    for (o.dtype = 1; distscan_dtype_name(o.dtype); o.dtype++) {
      for (o.out_dtype = 1; distscan_dtype_name(o.out_dtype); o.out_dtype++) {
        if (ds_check_types(o.op, o.dtype, o.out_dtype)) continue;
        distscan_options by_keys = o, columns = o, exact = o;
        by_keys.key_dtype = DISTSCAN_INT64, columns.inner = 2, exact.exact = 1;
        expect_fits(f, o);
        expect_fits(f, by_keys);
        expect_fits(f, columns);
        if (ds_sums_exactly(&exact)) expect_fits(f, exact);
      }
    }
  }
}

static void *scan_and_destroy(void *context) {
  int32_t value = 1;
  const distscan_options options = {.size = sizeof options, .dtype = DISTSCAN_INT32};
  EXPECT_SUCCESS(distscan_scan(context, &value, &value, 1, &options, NULL));
  distscan_context_destroy(context);
  int current = -1;
  cudaGetDevice(&current);
  EXPECT(current == 0, "the thread was left on GPU %d", current);
  return NULL;
}

// On two ranks, of which the second has GPU 1.
void test_new_thread(const fixture *f) {
  distscan_context *context = NULL;
  distscan_config config = f->config;
  config.binding = DISTSCAN_BIND_CURRENT;
  if (!EXPECT_SUCCESS(distscan_context_create(MPI_COMM_SELF, &config, &context))) return;
  pthread_t thread;
  if (EXPECT(pthread_create(&thread, NULL, scan_and_destroy, context) == 0, "no thread"))
    pthread_join(thread, NULL);
  EXPECT(f->ranks == 2 && mock_has_context_on(f->rank) && !mock_has_context_on(1 - f->rank),
         "it started the other rank's GPU");
}

void test_one_rank(const fixture *f) {
  distscan_context *context = NULL;
  const distscan_config config = {.size = sizeof config, .backend = f->config.backend};
  EXPECT_SUCCESS(distscan_context_create(MPI_COMM_SELF, &config, &context));
  EXPECT(!mock_was_asked_for_nccl(), "it looked for NCCL");
  distscan_context_destroy(context);
}

// Rank 1's reduce, scan, or fold after NCCL's gather does not launch. Only NCCL's context is lost.
static void fail_launch(const fixture *f, distscan_backend others, int nth) {
  now_testing("launch %d, beside back end %d", nth, others);
  const bool by_nccl = f->config.exchange == DISTSCAN_EXCHANGE_NCCL;
  distscan_config config = f->config;
  if (f->rank != 1) config.backend = others;
  distscan_context *context = NULL;
  if (!EXPECT_SUCCESS(create_context(f, &config, &context))) return;
  int64_t in = 1, out = -1;
  distscan_options options = {.size = sizeof options, .dtype = DISTSCAN_INT64, .reverse = f->rank};
  EXPECT_STATUS(distscan_scan(context, &in, &out, 1, &options, NULL), DISTSCAN_ERROR_MISMATCH);
  options.reverse = 0;

  mock_fail_launch(f->rank == 1 ? nth : 0);
  EXPECT_STATUS(distscan_scan(context, &in, &out, 1, &options, NULL), DISTSCAN_ERROR_DEVICE);
  EXPECT(strstr(distscan_last_error(), "rank 1: "), "got '%s'", distscan_last_error());
  EXPECT(nth > 1 || out == -1, "the output was written");
  EXPECT_STATUS(distscan_scan(context, &in, &out, 1, &options, NULL),
                by_nccl ? DISTSCAN_ERROR_COMMUNICATION : DISTSCAN_SUCCESS);
  distscan_context_destroy(context);
}

void test_failed_launches(const fixture *f) {
  const bool by_nccl = f->config.exchange == DISTSCAN_EXCHANGE_NCCL;
  int64_t value = 1;
  const distscan_options options = {.size = sizeof options, .dtype = DISTSCAN_INT64};
  EXPECT_SUCCESS(distscan_scan(f->context, &value, &value, 1, &options, NULL));
  for (int nth = 1; nth <= 2 + by_nccl; nth++) {
    fail_launch(f, DISTSCAN_BACKEND_CUDA, nth);
    if (!by_nccl) fail_launch(f, DISTSCAN_BACKEND_CPU, nth);
  }
}

// With callbacks, only the host's name tells which ranks share a node.
void test_sharing(const fixture *f) {
  distscan_info info = {.size = sizeof info};
  EXPECT_SUCCESS(distscan_context_info(f->context, &info));
  EXPECT(f->ranks == 3 && info.gpu == f->rank % 2 && info.ranks_on_gpu == 2 - info.gpu,
         "it has GPU %d, which %d ranks use", info.gpu, info.ranks_on_gpu);
}
