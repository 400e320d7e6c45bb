// The public calls on plans. Each checks that it may, and borrows the calling thread.
#include "engine/scan.h"

#include <stdlib.h>

#include "engine/agreement.h"
#include "engine/outcome.h"
#include "engine/peer_scan.h"
#include "engine/planning.h"
#include "engine/run.h"
#include "engine/sized.h"

// Keeps the message of a failure that has come before.
static distscan_status open_plan(distscan_plan *plan, distscan_context *context,
                                 distscan_status status, const distscan_description *description,
                                 const ds_operator *op) {
  static const distscan_description any = {.size = sizeof any, .dtype = DISTSCAN_INT32};
  const distscan_status opened = ds_open_plan(plan, context, status ? &any : description, op);
  return status ? status : opened;
}

distscan_status ds_create_plan(distscan_context *context, distscan_status status,
                               const distscan_description *description, const ds_operator *op,
                               const distscan_arguments *arguments, distscan_plan **plan) {
  if (plan) *plan = NULL;
  const distscan_status closed = ds_check_open(context);
  if (closed) return closed;
  distscan_plan stand_in, *created = malloc(sizeof *created);
  if (!created) status = DS_OUT_OF_MEMORY();
  if (!plan) status = DS_BAD_ARGUMENT("the place for the plan is NULL");
  distscan_plan *made = created ? created : &stand_in; // the other ranks must hear of a failure
  ds_caller caller;
  ds_enter(context, &caller);
  status = open_plan(made, context, status, description, op);
  status = arguments ? ds_set_arguments(made, status, arguments, false)
                     : ds_agree_to_scan(made, status, NULL);
  if (status || !plan) {
    ds_release_plan(made);
    free(created);
  } else {
    context->holders++;
    *plan = created;
  }
  ds_leave(context, &caller);
  return status;
}

distscan_status distscan_prepare(distscan_context *context, const distscan_description *description,
                                 distscan_plan **plan) {
  return ds_create_plan(context, DISTSCAN_SUCCESS, description, NULL, NULL, plan);
}

static distscan_status check_idle(const distscan_plan *plan) {
  if (!plan) return DS_BAD_ARGUMENT("the plan is NULL");
  if (plan->started && !plan->description.given.enqueue_only)
    return DS_BAD_ARGUMENT("the plan is already started; wait for it first");
  return DISTSCAN_SUCCESS;
}

distscan_status distscan_set_arguments(distscan_plan *plan, const distscan_arguments *arguments) {
  distscan_status status = check_idle(plan);
  if (!status) status = ds_check_open(plan->context);
  if (status) return status;
  ds_caller caller;
  ds_enter(plan->context, &caller);
  status = ds_set_arguments(plan, DISTSCAN_SUCCESS, arguments, false);
  ds_leave(plan->context, &caller);
  return status;
}

distscan_status distscan_describe_plan(const distscan_plan *plan, distscan_plan_info *info) {
  if (!plan || !info) return DS_BAD_ARGUMENT("the plan or info is NULL");
  if (!plan->has_arguments) return DS_BAD_ARGUMENT("the plan has no arguments; set them first");
  const distscan_status status = ds_check_sized("distscan_plan_info", info);
  const distscan_plan_info ours = {.strategy = plan->flow == DS_FLOW_PIPELINE
                                                   ? DISTSCAN_STRATEGY_PIPELINED
                                                   : plan->description.given.strategy,
                                   .exchange = plan->exchange.which,
                                   .why_exchange = plan->exchange.why};
  if (!status) ds_write_sized(&ours, sizeof ours, info);
  return status;
}

distscan_status distscan_peer_block(distscan_plan *plan, uint64_t *block) {
  distscan_status status = check_idle(plan);
  if (!status) status = ds_check_open(plan->context);
  if (status) return status;
  ds_caller caller;
  ds_enter(plan->context, &caller);
  plan->has_arguments = plan->started = plan->has_run = plan->unapplied = false;
  status = ds_find_peer_block(plan, block);
  ds_leave(plan->context, &caller);
  return status;
}

distscan_status distscan_start(distscan_plan *plan) {
  distscan_status status = check_idle(plan);
  if (status) return status;
  if (!plan->has_arguments) return DS_BAD_ARGUMENT("the plan has no arguments; set them first");
  // A start that only enqueues does not use the transport, and so may follow MPI_Finalize.
  const bool needs_link =
      !plan->description.given.enqueue_only || (ds_plan_exchanges(plan) && !plan->context->nccl);
  if (needs_link || plan->context->destroyed) status = ds_check_open(plan->context);
  if (status) return status;
  ds_caller caller;
  ds_enter(plan->context, &caller);
  ds_start(plan);
  ds_leave(plan->context, &caller);
  return plan->description.given.enqueue_only ? ds_kept_failure(plan) : DISTSCAN_SUCCESS;
}

distscan_status distscan_wait(distscan_plan *plan, distscan_result *result) {
  if (!plan || !(plan->description.given.enqueue_only ? plan->has_run : plan->started))
    return DS_BAD_ARGUMENT("the plan is %s", plan ? "not started" : "NULL");
  distscan_status status = ds_check_open(plan->context);
  if (status) return plan->status && plan->flow == DS_FLOW_PEERS ? ds_kept_failure(plan) : status;
  ds_caller caller;
  ds_enter(plan->context, &caller);
  status = ds_wait(plan, result);
  ds_leave(plan->context, &caller);
  return status;
}

distscan_status distscan_apply_offset(distscan_plan *plan) {
  if (!plan) return DS_BAD_ARGUMENT("the plan is NULL");
  if (!plan->unapplied)
    return DS_BAD_ARGUMENT("the plan has no deferred scan that still lacks its offset");
  plan->unapplied = plan->description.given.enqueue_only; // a graph may run the scan again unseen
  ds_caller caller;
  ds_enter(plan->context, &caller);
  ds_apply_offset(plan);
  ds_leave(plan->context, &caller);
  return ds_kept_failure(plan);
}

void distscan_plan_destroy(distscan_plan *plan) {
  if (!plan) return;
  distscan_context *context = plan->context;
  ds_caller caller;
  ds_enter(context, &caller);
  if (plan->started && !ds_check_open(context)) ds_wait(plan, NULL);
  ds_release_plan(plan);
  ds_leave(context, &caller);
  ds_context_drop(context);
  free(plan);
}

distscan_status ds_run_plan(distscan_plan *plan, distscan_status status,
                            const distscan_arguments *arguments, distscan_result *result) {
  if (!status) status = ds_check_sized("distscan_result", result);
  status = ds_set_arguments(plan, status, arguments, true);
  if (status) return status;
  ds_start(plan);
  return ds_wait(plan, result);
}

distscan_status distscan_run(distscan_plan *plan, const distscan_arguments *arguments,
                             distscan_result *result) {
  distscan_status status = check_idle(plan);
  if (!status) status = ds_check_open(plan->context);
  if (status) return status;
  ds_caller caller;
  ds_enter(plan->context, &caller);
  status = ds_run_plan(plan, DISTSCAN_SUCCESS, arguments, result);
  ds_leave(plan->context, &caller);
  return status;
}

distscan_status ds_run_once(distscan_context *context, distscan_status status,
                            const distscan_description *description,
                            const distscan_arguments *arguments, distscan_result *result) {
  const distscan_status closed = ds_check_open(context);
  if (closed) return closed;
  ds_caller caller;
  ds_enter(context, &caller);
  distscan_plan plan;
  status =
      ds_run_plan(&plan, open_plan(&plan, context, status, description, NULL), arguments, result);
  ds_release_plan(&plan);
  ds_leave(context, &caller);
  return status;
}

distscan_status distscan_run_once(distscan_context *context,
                                  const distscan_description *description,
                                  const distscan_arguments *arguments, distscan_result *result) {
  return ds_run_once(context, DISTSCAN_SUCCESS, description, arguments, result);
}
