#include "engine/outcome.h"

#include <inttypes.h>

#include "base/names.h"
#include "engine/carries.h"
#include "engine/cyclic.h"
#include "engine/peer_scan.h"
#include "engine/run.h"
#include "engine/sized.h"
#include "engine/stored_carry.h"
#include "kernels/operators/overflow.h"

// Collective. If any rank is missing from the exchange, all give it up rather than wait for ever.
static distscan_status finish_nccl(distscan_plan *plan, ds_nccl *nccl) {
  const ds_ranks *ranks = &plan->context->ranks;
  distscan_status status = ds_agree(ranks, ds_kept_failure(plan));
  if (!status) status = ds_agree(ranks, ds_nccl_finish(nccl, plan->worker.stream));
  if (status) ds_nccl_abort(nccl, plan->worker.stream);
  return status;
}

// Local. Brings the outputs and the carries that are reported to the host.
static distscan_status fetch(distscan_plan *plan) {
  const ds_carries *carries = &plan->carries;
  ds_download(plan);
  ds_keep(plan, plan->backend->copy(ds_mirrored(plan, carries->overflows), carries->overflows,
                                    carries->mirrored_bytes, plan->worker.stream));
  if (plan->arguments.given.carry_out) ds_keep(plan, ds_fetch_stored_carry(plan));
  ds_keep(plan, plan->backend->finish(plan->worker.stream));
  return ds_kept_failure(plan);
}

// Counted from the shard's start, in the order of the scan.
static uint64_t first_overflow(const distscan_plan *plan) {
  const uint64_t *overflows = ds_mirrored(plan, plan->carries.overflows);
  if (!ds_checks_in_parts(plan)) return overflows[0];
  // Only two offsets can bring a product back into range: 0, and -1, which makes -128 of 128.
  const ds_operator *op = &plan->op;
  const ds_check check = plan->description.check;
  const uint64_t offset = ds_integer_of(op, ds_mirrored(plan, plan->carries.seeds));
  if (offset == 0) return DISTSCAN_NO_OVERFLOW;
  if (check == DS_CHECK_SIGNED && offset == UINT64_MAX >> (64 - 8 * op->out_size))
    return overflows[1];
  // An exclusive scan's total is not among the values that the fixup sees.
  const uint64_t total = ds_integer_of(op, ds_mirrored(plan, plan->carries.totals));
  return overflows[0] == DISTSCAN_NO_OVERFLOW &&
                 ds_product_overflows(offset, total, op->out_size, check)
             ? plan->arguments.count
             : overflows[0];
}

// Of a run of ranks.
typedef struct outcome {
  uint64_t overflow_index; // counted in the order of the scan
  uint64_t failures;
  ds_value total; // zeros on all but one rank; only the words that it needs are sent
} outcome;

static void join_outcomes(const void *left, void *right, const void *state) {
  const size_t bytes = *(const size_t *)state;
  outcome lower, higher;
  memcpy(&lower, left, bytes);
  memcpy(&higher, right, bytes);
  for (size_t i = 0; i < (bytes - offsetof(outcome, total)) / sizeof(uint64_t); i++)
    higher.total.words[i] |= lower.total.words[i];
  if (lower.overflow_index < higher.overflow_index) higher.overflow_index = lower.overflow_index;
  higher.failures += lower.failures;
  memcpy(right, &higher, bytes);
}

// An exclusive scan shows a step's result in the element after it.
static uint64_t index_in_whole(const distscan_plan *plan, uint64_t index) {
  if (!ds_is_cyclic(plan)) return plan->shard.first + index;
  const bool exclusive = plan->description.given.form == DISTSCAN_EXCLUSIVE;
  return ds_cyclic_index(plan, index - exclusive) + exclusive;
}

static outcome own_outcome(const distscan_plan *plan) {
  const ds_carry_type *type = &plan->description.carry;
  outcome own = {.overflow_index = first_overflow(plan)};
  if (plan->arguments.many_offsets) return own; // its kernels count from the start of the whole
  if (own.overflow_index != DISTSCAN_NO_OVERFLOW)
    own.overflow_index = index_in_whole(plan, own.overflow_index);
  if (plan->foreseen) {
    const ds_carry total =
        type->op->carry->join(ds_mirrored(plan, plan->carries.opening), &plan->whole_total);
    type->to_output(type, &total, &own.total);
  } else if (plan->shard.place == plan->shard.last_filled) {
    type->to_output(type, ds_mirrored(plan, plan->carries.ends), &own.total);
  }
  return own;
}

// Collective. `status` is this rank's so far.
static distscan_status share_outcome(const distscan_plan *plan, distscan_status status,
                                     outcome *all) {
  const ds_ranks *ranks = &plan->context->ranks;
  *all = status ? (outcome){.failures = 1} : own_outcome(plan);
  if (plan->foreseen) return status;
  const size_t bytes = offsetof(outcome, total) + (plan->op.out_size + 7) / 8 * 8;
  const distscan_status sent = ds_allreduce(ranks, (ds_joiner){bytes, join_outcomes, &bytes}, all);
  return sent || !all->failures ? sent : ds_agree(ranks, status);
}

// From the order of the scan to that of the whole output.
static uint64_t index_in_output(const distscan_plan *plan, uint64_t index) {
  const ds_arguments *arguments = &plan->arguments;
  const uint64_t lines = ds_lines_of(arguments), inner = arguments->inner;
  const uint64_t rows = ds_whole_count(plan) + ds_has_extra_rows(&plan->description, arguments);
  if (index >= lines * rows) return index;
  if (plan->description.given.reverse) index = lines * rows - 1 - index;
  if (!arguments->given.starts) return index;
  const uint64_t line = index % lines; // the axis was packed first
  return (line / inner * rows + index / lines) * inner + line % inner;
}

static distscan_result result_of(const distscan_plan *plan, const outcome *all) {
  const ds_carry_type *type = &plan->description.carry;
  const uint64_t whole = ds_whole_count(plan), before = plan->shard.first;
  distscan_result result = {
      .first = plan->description.given.reverse ? whole - before - plan->arguments.count : before,
      .count = whole,
      .overflow_index = index_in_output(plan, all->overflow_index)};
  if (!plan->arguments.many_offsets && !plan->arguments.given.cyclic_block)
    type->to_output(type, ds_mirrored(plan, ds_offset_carry(plan)), result.offset_bytes);
  memcpy(result.total_bytes, &all->total, sizeof result.total_bytes);
  if (plan->op.out_size > sizeof result.total) return result;
  memcpy(&result.offset, result.offset_bytes, sizeof result.offset);
  result.total = all->total.narrow;
  return result;
}

static const char *noun_of(int traits) {
  if (traits & DS_RECURS) return "recurrence";
  return traits & DS_MULTIPLIES ? "product" : "sum";
}

static distscan_status report_overflow(const distscan_plan *plan, const distscan_result *result) {
  if (result->overflow_index == DISTSCAN_NO_OVERFLOW) return DISTSCAN_SUCCESS;
  const bool only_total = plan->description.given.form == DISTSCAN_EXCLUSIVE &&
                          result->overflow_index == result->count && !plan->arguments.many_offsets;
  return DS_FAIL(DISTSCAN_ERROR_OVERFLOW, "the %s overflows %s at index %" PRIu64 "%s",
                 noun_of(plan->op.traits), distscan_dtype_name(plan->description.given.out_dtype),
                 result->overflow_index, only_total ? ", the total" : "");
}

distscan_status ds_wait(distscan_plan *plan, distscan_result *result) {
  plan->started = false;
  plan->has_arguments = plan->agreed;
  if (!plan->agreed) return ds_kept_failure(plan); // which is already every rank's
  plan->in_flight = false;
  // Before the download, which blocks and so could not time out.
  distscan_status status =
      ds_uses_nccl(plan) ? finish_nccl(plan, plan->context->nccl) : DISTSCAN_SUCCESS;
  if (plan->flow == DS_FLOW_PEERS) status = ds_finish_with_peers(plan);
  if (status) return status;
  status = fetch(plan);
  outcome all;
  status = share_outcome(plan, status ? status : ds_check_sized("distscan_result", result), &all);
  if (!status && plan->arguments.given.carry_out) status = ds_write_stored_carry(plan);
  if (status) return status;
  const distscan_result ours = result_of(plan, &all);
  ds_write_sized(&ours, sizeof ours, result);
  return report_overflow(plan, &ours);
}
