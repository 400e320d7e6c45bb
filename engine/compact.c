#include "engine/compact.h"

#include "engine/carries.h"
#include "engine/scan.h"
#include "engine/sized.h"

enum { WIDEST_UNIT = 8, MAX_ELEMENT_SIZE = 1 << 30 };

distscan_status ds_plan_compaction(distscan_context *context, distscan_status status,
                                   const void *in, const void *keep, void *out, uint64_t count,
                                   size_t element_size, void *stream, distscan_plan **plan) {
  if (element_size == 0 || element_size > MAX_ELEMENT_SIZE)
    status = DS_BAD_ARGUMENT("element_size cannot be %zu; it takes 1 to 2^30", element_size);
  else if (count > UINT64_MAX / element_size)
    status = DS_BAD_ARGUMENT("the elements take more than 2^64 bytes");
  // An element moves as units of the widest integer that it and both arrays are aligned to.
  const uintptr_t sizes = element_size | (uintptr_t)in | (uintptr_t)out | WIDEST_UNIT;
  const size_t unit = sizes & -sizes;
  const distscan_description counting = {
      .size = sizeof counting, .dtype = DISTSCAN_UINT64, .strategy = DISTSCAN_STRATEGY_DEFERRED};
  ds_operator op = {0};
  if (!status) status = ds_find_operator(counting.op, 0, counting.dtype, counting.dtype, &op);
  op.in_size = op.out_size = op.term_size = unit, op.units = (uint32_t)(element_size / unit);
  op.traits = DS_SELECTS | DS_INTEGERS;
  const distscan_arguments arguments = {.size = sizeof arguments,
                                        .shape = &(uint64_t){count * op.units},
                                        .in = in,
                                        .out = out,
                                        .keys = keep,
                                        .stream = stream};
  return ds_create_plan(context, status, &counting, status ? NULL : &op, &arguments, plan);
}

distscan_status distscan_compact(distscan_context *context, const void *in, const void *keep,
                                 void *out, uint64_t count, size_t element_size, void *stream,
                                 distscan_kept *kept) {
  distscan_plan *plan = NULL;
  distscan_result result = {.size = sizeof result};
  distscan_status status = kept ? ds_check_sized("distscan_kept", kept)
                                : DS_BAD_ARGUMENT("the place for the kept is NULL");
  status = ds_plan_compaction(context, status, in, keep, out, count, element_size, stream, &plan);
  if (!status) status = distscan_start(plan);
  if (!status) status = distscan_wait(plan, &result);
  if (!status) {
    const ds_carry *end = ds_mirrored(plan, plan->carries.ends);
    const distscan_kept ours = {.own = end->accumulator[0] - result.offset.u64,
                                .first = result.offset.u64,
                                .count = result.total.u64};
    ds_write_sized(&ours, sizeof ours, kept);
  }
  distscan_plan_destroy(plan);
  return status;
}
