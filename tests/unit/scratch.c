// What a plan allocates besides its arrays: under 1% of the shard, a constant, and a carry a scan.
#include <stdlib.h>

#include "engine/plan.h"
#include "tests/support/harness.h"

enum { COUNT = 1 << 27, FIXED_BYTES = 1 << 18 };

static void expect_little_scratch(const fixture *f, distscan_options options) {
  const uint64_t scans = options.outer + options.inner, count = scans ? COUNT / scans : COUNT;
  const size_t bytes = COUNT * distscan_dtype_size(options.dtype);
  now_testing("%s of %s, tile %d, chain %d, block %d, %d scans", distscan_op_name(options.op),
              distscan_dtype_name(options.dtype), options.tile, options.chain, options.block_size,
              (int)scans);
  options.size = sizeof options;
  // A new context has no spare workspace from an earlier plan. Planning touches no buffer.
  distscan_context *context = NULL;
  distscan_plan *plan = NULL;
  void *values = NULL;
  if (!EXPECT_SUCCESS(distscan_context_create(MPI_COMM_WORLD, &f->config, &context))) return;
  EXPECT_SUCCESS(ds_device_allocate(context, bytes, &values));
  if (EXPECT_SUCCESS(distscan_plan_create(context, values, values, count, &options, &plan))) {
    const size_t most = bytes / 100 + FIXED_BYTES + scans * sizeof(ds_carry);
    EXPECT(ds_workspace_bytes(&plan->workspace) <= most, "%zu bytes of scratch, over %zu",
           ds_workspace_bytes(&plan->workspace), most);
  }
  distscan_plan_destroy(plan);
  ds_device_release(context, values);
  distscan_context_destroy(context);
}

void test_scratch(const fixture *f) {
  const distscan_dtype i32 = DISTSCAN_INT32;
  const distscan_options greediest[] = {
      {.dtype = i32, .block_size = DS_MIN_RING_THREADS},
      {.dtype = DISTSCAN_FLOAT16, .op = DISTSCAN_PROD, .block_size = DS_MIN_RING_THREADS},
      {.dtype = DISTSCAN_FLOAT32, .tile = DISTSCAN_TILE_HILLIS_STEELE},
      {.dtype = DISTSCAN_FLOAT32, .chain = DISTSCAN_CHAIN_THREE_PHASE},
      {.dtype = DISTSCAN_FLOAT32, .op = DISTSCAN_LINEAR, .constant_coeff = &(float){1}},
      {.dtype = i32, .segment_length = 3, .block_size = DS_MIN_RING_THREADS},
      {.dtype = DISTSCAN_INT8, .inner = 32},
      {.dtype = i32, .inner = 1 << 20},
      {.dtype = i32, .outer = 1 << 20}};
  for (size_t i = 0; i < DS_LENGTH(greediest); i++) expect_little_scratch(f, greediest[i]);
}
