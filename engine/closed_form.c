#include "engine/closed_form.h"

#include <inttypes.h>

#include "base/element.h"
#include "engine/stored_carry.h"

static distscan_status check_terms(ds_affine line, distscan_dtype dtype, uint64_t count) {
  if (count == 0) return DISTSCAN_SUCCESS;
  // Counted from the type's lowest value, every term lies between 0 and `range`.
  const uint64_t below_zero = ds_sign_bit_of(dtype);
  const uint64_t range = ds_highest_of(dtype) + below_zero, base = line.base + below_zero;
  const bool falls = (int64_t)line.stride < 0;
  const uint64_t room = falls ? base : range - base;
  const uint64_t step = falls ? -line.stride : line.stride;
  if (step == 0 || count - 1 <= room / step) return DISTSCAN_SUCCESS;
  return DS_BAD_ARGUMENT("the affine input leaves %s at index %" PRIu64 "; use a wider dtype",
                         distscan_dtype_name(dtype), room / step + 1);
}

// Enqueues what the run comes to before the row at `end`. `host` holds it until the copy is done.
static distscan_status put_sum(const distscan_plan *plan, uint64_t end, ds_carry *host,
                               void *carry) {
  const ds_affine line = plan->description.line;
  *host = plan->description.carry.init;
  if (plan->arguments.given.carry_in) memcpy(host, ds_stored_openings(plan), sizeof *host);
  *host = ds_carry_of_integer(&plan->op, ds_integer_of(&plan->op, host) + ds_affine_sum(line, end) -
                                             ds_affine_sum(line, plan->shard.run_first));
  return plan->backend->copy(carry, host, sizeof *host, plan->worker.stream);
}

// No fold follows, so the opening is made the shard's own seed.
distscan_status ds_open_closed_form(const distscan_plan *plan) {
  const ds_carries *carries = &plan->carries;
  ds_carry seed, last;
  distscan_status status =
      check_terms(plan->description.line, plan->description.given.dtype, ds_whole_count(plan));
  if (!status) status = put_sum(plan, plan->shard.first, &seed, carries->opening);
  if (!status && carries->finals)
    status = put_sum(plan, plan->shard.run_end, &last, carries->finals);
  return status ? status : plan->backend->finish(plan->worker.stream);
}
