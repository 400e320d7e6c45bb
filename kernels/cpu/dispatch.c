#include "kernels/cpu/dispatch.h"

#include "base/error.h"
#include "kernels/cpu/affine.h"
#include "kernels/cpu/blocks.h"
#include "kernels/cpu/columns.h"
#include "kernels/cpu/exact.h"
#include "kernels/cpu/overflow.h"
#include "kernels/cpu/reverse.h"
#include "kernels/cpu/select.h"

distscan_status ds_cpu_prepare(ds_worker *worker) {
  const ds_operator *op = worker->op;
  if ((ds_user_loads(op) && !op->user->load.loop) || (ds_user_stores(op) && !op->user->store.loop))
    return DS_BAD_ARGUMENT("on the CPU, a load and a store need their loops");
  worker->tag_items = DS_CPU_TAG_ITEMS;
  worker->method.tags &= !worker->method.reverse;
  return DISTSCAN_SUCCESS;
}

ds_scratch_bytes ds_cpu_scratch_for(const ds_worker *worker, const ds_params *params) {
  const ds_method *method = &worker->method;
  const uint64_t count = params->count;
  if (method->exact) return (ds_scratch_bytes){.scratch = ds_cpu_exact_scratch(params)};
  if (method->segmented)
    return (ds_scratch_bytes){.scratch = ds_cpu_columns_scratch(worker, params)};
  return (ds_scratch_bytes){.scratch = method->reverse ? ds_cpu_reverse_scratch(worker->op, count)
                                                       : ds_cpu_forward_scratch(worker, count)};
}

static const char *loops_name(const ds_worker *worker) {
  const ds_method *method = &worker->method;
  if (worker->op->traits & DS_SELECTS) return "select";
  if (method->exact) return "exact";
  if (method->segmented) return "columns";
  if (method->closed_form) return "closed_form";
  if (ds_is_scheduled(method)) return "scheduled";
  return ds_cpu_has_vector_loops(worker) ? "avx2" : "portable";
}

ds_route ds_cpu_route(const ds_worker *worker, const ds_params *params) {
  (void)params;
  return (ds_route){loops_name(worker), ds_passes_of(&worker->method)};
}

distscan_status ds_cpu_reduce(const ds_worker *worker, const ds_params *params) {
  if (worker->method.exact) return ds_cpu_scan_exactly(worker, params);
  if (worker->method.segmented) return ds_cpu_scan_columns(worker, params);
  return (params->reverse ? ds_cpu_reduce_reversed : ds_cpu_reduce_forward)(worker, params);
}

distscan_status ds_cpu_scan(const ds_worker *worker, const ds_params *params) {
  if (worker->op->traits & DS_SELECTS) return ds_cpu_select(worker, params);
  if (worker->method.exact) return ds_cpu_scan_exactly(worker, params);
  if (worker->method.segmented) return ds_cpu_scan_columns(worker, params);
  return (params->reverse ? ds_cpu_scan_reversed : ds_cpu_scan_forward)(worker, params);
}

distscan_status ds_cpu_fixup(const ds_worker *worker, const ds_params *params) {
  ds_check_offset_products(worker->op, params);
  return (params->reverse ? ds_cpu_fixup_reversed : ds_cpu_fixup_forward)(worker, params);
}
