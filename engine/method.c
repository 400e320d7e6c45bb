#include "engine/method.h"

// One rank alone has nothing to exchange. But a deferred scan leaves out its opening, and the keys
// at the two ends of a shard come only with its totals.
static bool needs_totals(const distscan_plan *plan) {
  const distscan_arguments *a = &plan->arguments.given;
  if (ds_is_cyclic(plan)) return false; // those flows find their own seeds
  return ds_plan_exchanges(plan) || (a->shard_totals && a->check_shard_totals) ||
         (plan->description.given.strategy == DISTSCAN_STRATEGY_DEFERRED && !plan->opens_empty) ||
         (plan->description.key_size && (a->carry_in || a->carry_out || a->next_keys));
}

static bool converts_coeffs(const ds_description *description) {
  return ds_reads_coeffs(description) && !description->op.generic &&
         description->given.coeff_dtype != description->given.out_dtype;
}

// The scan of one long array fetches such elements one by one, as it does unaligned ones. Its
// reduce does not.
static bool is_one_plain_line(const distscan_plan *plan) {
  const ds_operator *op = &plan->description.op;
  return !plan->arguments.many_offsets && !plan->needs_totals && !op->conversion.from &&
         op->in_size >= sizeof(uint32_t) && !DS_HAS(op->traits, DS_RECURS);
}

// A GPU has kernels for a whole batch, which alone serve these. No back end can join a view's
// lines, or those whose ends an operand must know.
static bool needs_whole_batch(const distscan_plan *plan) {
  const ds_arguments *arguments = &plan->arguments;
  const ds_buffer *buffers = arguments->buffers;
  if (buffers[DS_COEFFS].view.is_strided || buffers[DS_KEYS].view.is_strided) return true;
  if (plan->description.user.reads_next) return true;
  return plan->backend->reads_in_place &&
         (arguments->inner > 1 || converts_coeffs(&plan->description) ||
          (ds_has_operands(&plan->description.op) && plan->flow != DS_FLOW_PEERS) ||
          (buffers[DS_IN].view.is_strided && !is_one_plain_line(plan)));
}

// Scans that lie one after another, and need no carries of their own, are the segments of one,
// which is faster.
static bool can_join_lines(const distscan_plan *plan) {
  const ds_arguments *arguments = &plan->arguments;
  const distscan_arguments *a = &arguments->given;
  const uint64_t period = plan->description.given.segment_length;
  if (plan->needs_totals || arguments->groups || a->starts || a->initials || a->carry_in ||
      a->count_after || ds_wants_finals(arguments) ||
      ds_has_extra_rows(&plan->description, arguments))
    return false;
  return arguments->outer > 1 && arguments->count > 0 &&
         (!period || arguments->count % period == 0);
}

// As the kernels see it.
static bool has_many_offsets(const distscan_plan *plan) {
  return plan->arguments.many_offsets || plan->flow == DS_FLOW_BLOCKS;
}

static ds_method method_for(const distscan_plan *plan, bool in_columns) {
  const ds_description *description = &plan->description;
  const distscan_description *d = &description->given;
  const distscan_context *context = plan->context;
  const ds_operator *op = &plan->op;
  const bool many_offsets = has_many_offsets(plan);
  ds_method method = {.tile = d->tile,
                      .chain = d->chain,
                      .closed_form = d->affine_base,
                      .reverse = d->reverse,
                      .exact = description->exact ? d->out_dtype : 0,
                      .segmented = many_offsets || in_columns || DS_HAS(op->traits, DS_RECURS) ||
                                   ds_runs_generically(op),
                      .reads_coeffs = ds_reads_coeffs(description),
                      .many_offsets = many_offsets,
                      .in_columns = in_columns,
                      .with_peers = plan->flow == DS_FLOW_PEERS,
                      .has_heads = ds_marks_segments(description),
                      .key_size = description->key_size};
  if (!ds_is_scheduled(&method) && !method.segmented && !method.exact && !method.closed_form &&
      !method.with_peers) {
    if (!(op->traits & (DS_HEAVY | DS_SELECTS))) // the tuning is of plain sums
      method.shape = ds_find_shape(&context->tuning, op->in_size, op->out_size);
    const bool reduces = context->ranks.count > 1 && d->strategy == DISTSCAN_STRATEGY_SEEDED;
    method.tags =
        DS_HAS(op->traits, DS_TAGS) &&
        (context->tagging == DS_TAG_ALWAYS || (context->tagging == DS_TAG_WHEN_SEEDED && reduces));
  }
  if (d->block_size && d->block_size != method.shape.threads)
    method.shape = (ds_shape){.threads = d->block_size};
  return method;
}

distscan_status ds_choose_method(distscan_plan *plan) {
  const ds_arguments *arguments = &plan->arguments;
  const distscan_description *d = &plan->description.given;
  ds_method *method = &plan->worker.method;
  plan->needs_totals = needs_totals(plan);
  const bool is_whole = needs_whole_batch(plan);
  plan->joins_lines = !is_whole && can_join_lines(plan);
  const bool in_columns = is_whole || plan->flow == DS_FLOW_BLOCKS || ds_kernel_lines(plan) > 1 ||
                          ds_has_extra_rows(&plan->description, arguments);
  if (plan->is_fitted && method->many_offsets == has_many_offsets(plan) &&
      method->in_columns == in_columns && method->with_peers == (plan->flow == DS_FLOW_PEERS))
    return DISTSCAN_SUCCESS;

  distscan_status status = DISTSCAN_SUCCESS;
  plan->op = plan->description.op;
  if ((arguments->many_offsets || in_columns || plan->description.exact) && !plan->op.user)
    status =
        ds_find_converting_operator(d->op, ds_variants_of(d), d->dtype, d->out_dtype, &plan->op);
  *method = method_for(plan, in_columns);
  if (!status) status = plan->backend->prepare(&plan->worker);
  plan->is_fitted = !status;
  return status;
}
