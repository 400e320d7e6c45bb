#include "kernels/cpu/dispatch.h"

#include "base/error.h"
#include "kernels/cpu/affine.h"
#include "kernels/cpu/exact.h"
#include "kernels/cpu/finish.h"
#include "kernels/cpu/heads.h"
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/select.h"
#include "kernels/cpu/strips.h"
#include "kernels/textbook/scheduled.h"

distscan_status ds_cpu_prepare(ds_worker *worker) {
  const ds_operator *op = worker->op;
  if ((ds_user_loads(op) && !op->user->load.loop) || (ds_user_stores(op) && !op->user->store.loop))
    return DS_BAD_ARGUMENT("on the CPU, a load and a store need their loops");
  worker->tag_items = DS_CPU_TAG_ITEMS;
  worker->method.tags &= !worker->method.reverse;
  return DISTSCAN_SUCCESS;
}

ds_scratch_bytes ds_cpu_scratch_for(const ds_worker *worker, const ds_params *params) {
  if (ds_is_scheduled(&worker->method))
    return (ds_scratch_bytes){.scratch = ds_cpu_scheduled_scratch(worker, params->count)};
  return (ds_scratch_bytes){.scratch = ds_cpu_strips_scratch(worker, params)};
}

static const char *loops_name(const ds_worker *worker) {
  const ds_method *method = &worker->method;
  if (worker->op->traits & DS_SELECTS) return "select";
  if (method->exact) return "exact";
  if (method->closed_form) return "closed_form";
  if (ds_is_scheduled(method)) return "scheduled";
  return ds_vector_loops_of(worker) ? worker->device->isa->name : "scalar";
}

ds_route ds_cpu_route(const ds_worker *worker, const ds_params *params) {
  (void)params;
  return (ds_route){loops_name(worker), ds_passes_of(&worker->method)};
}

distscan_status ds_cpu_reduce(const ds_worker *worker, const ds_params *params) {
  ds_params needed = *params;
  needed.batch.first_needed = ds_find_last_head(worker, params);
  (worker->method.exact ? ds_cpu_scan_exactly : ds_cpu_scan_strips)(worker, &needed, false);
  return DISTSCAN_SUCCESS;
}

// These two serve only one line, forwards.
static distscan_status scan_otherwise(const ds_worker *worker, const ds_params *params) {
  const ds_operator *op = worker->op;
  if (worker->method.closed_form) {
    ds_cpu_write_closed_form(worker, params);
  } else {
    const distscan_status status = ds_cpu_scan_scheduled(worker, params);
    if (status) return status;
    if (params->exclusive) op->carry->to_output(params->seed, params->out);
    ds_cpu_check_output(worker, params);
  }
  if (params->append_end)
    op->carry->to_output(params->end, (char *)params->out + params->count * op->out_size);
  return DISTSCAN_SUCCESS;
}

distscan_status ds_cpu_scan(const ds_worker *worker, const ds_params *params) {
  const ds_method *method = &worker->method;
  if (method->closed_form || ds_is_scheduled(method)) return scan_otherwise(worker, params);
  if (worker->op->traits & DS_SELECTS)
    ds_cpu_select(worker, params);
  else
    (method->exact ? ds_cpu_scan_exactly : ds_cpu_scan_strips)(worker, params, true);
  return DISTSCAN_SUCCESS;
}
