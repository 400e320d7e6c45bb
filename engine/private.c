#include "engine/private.h"

#include <stdio.h>

#include "engine/params.h"

int ds_traits_of(const distscan_options *scan) {
  ds_operator found = {0};
  ds_find_operator(scan->op, scan->skip_nan ? DS_SKIPS_NAN : 0, scan->dtype, scan->out_dtype,
                   &found);
  return found.traits;
}

void ds_plan_time_phases(distscan_plan *plan) { plan->timed = true; }

ds_kernel_report ds_plan_kernel(const distscan_plan *plan, ds_kernel_id id) {
  const ds_kernel *kernel = &plan->worker.kernels[id];
  ds_kernel_report report = {.threads = kernel->threads,
                             .registers = kernel->registers,
                             .local_bytes = kernel->local_bytes,
                             .shared_bytes = kernel->shared_bytes,
                             .stages = kernel->ring.stages,
                             .loads = kernel->ring.loads,
                             .occupancy = kernel->occupancy};
  if (kernel->kind) snprintf(report.name, sizeof report.name, "%s", kernel->name);
  return report;
}

ds_route ds_plan_route(const distscan_plan *plan) {
  const ds_params params = ds_plan_params(plan, plan->carries.seeds, NULL);
  ds_route route = plan->backend->route(&plan->worker, &params);
  if (!ds_plan_exchanges(plan) || ds_trusts_totals(plan) || plan->flow == DS_FLOW_PIPELINE ||
      plan->flow == DS_FLOW_PEERS)
    return route;
  if (plan->description.given.strategy == DISTSCAN_STRATEGY_SEEDED) route.passes++;
  if (plan->description.given.strategy == DISTSCAN_STRATEGY_FIXUP && !ds_leads(plan))
    route.passes += 2;
  return route;
}

static void report_kernels(const distscan_plan *plan, ds_profile *profile) {
  const ds_phase_timer *timers = plan->timers;
  const bool ran[DS_KERNEL_COUNT] = {
      [DS_KERNEL_REDUCE] = timers[DS_PHASE_REDUCE].ran,
      [DS_KERNEL_SCAN] = timers[DS_PHASE_SCAN].ran,
      [DS_KERNEL_ADD] = timers[DS_PHASE_SCAN].ran,
      [DS_KERNEL_FOLD] = timers[DS_PHASE_EXCHANGE].ran && ds_uses_nccl(plan),
      [DS_KERNEL_FIXUP] = timers[DS_PHASE_FIXUP].ran,
      [DS_KERNEL_SEAMS] = timers[DS_PHASE_FIXUP].ran && plan->description.check != DS_CHECK_NONE,
      [DS_KERNEL_MEET] = true,
      [DS_KERNEL_OPEN] = true,
      [DS_KERNEL_CLOSE] = true,
      [DS_KERNEL_PIECE_TOTALS] = true,
      [DS_KERNEL_LEVEL] = true,
      [DS_KERNEL_PIECES] = true};
  for (ds_kernel_id id = 0; id < DS_KERNEL_COUNT; id++)
    if (ran[id] && plan->worker.kernels[id].kind)
      profile->kernels[profile->kernel_count++] = ds_plan_kernel(plan, id);
}

static distscan_status count_tags(const distscan_plan *plan, uint64_t items[DS_TAG_COUNT]) {
  if (!plan->tags.kinds) return DISTSCAN_SUCCESS;
  const uint64_t each = (uint64_t)plan->worker.tag_items, whole = plan->arguments.count / each;
  items[DS_VARYING] = plan->arguments.count % each;
  uint8_t kinds[1 << 14];
  for (uint64_t at = 0; at < whole; at += sizeof kinds) {
    const size_t some = whole - at < sizeof kinds ? whole - at : sizeof kinds;
    const distscan_status status =
        ds_device_copy(plan->context, kinds, plan->tags.kinds + at, some);
    if (status) return status;
    for (size_t i = 0; i < some; i++) items[kinds[i]] += each;
  }
  return DISTSCAN_SUCCESS;
}

// A device has its own clock, so each phase is placed back from an event that the host waits for.
static distscan_status place_phases(const distscan_plan *plan, ds_span *phases) {
  const ds_backend *backend = plan->backend;
  ds_event present = {0};
  distscan_status status = backend->record(&present, plan->worker.stream);
  if (!status) status = backend->finish(plan->worker.stream);
  const double now = ds_now();
  for (int phase = 0; phase < DS_PHASE_COUNT && !status; phase++) {
    const ds_phase_timer *timer = &plan->timers[phase];
    if (!timer->ran) continue;
    double ago = 0;
    status = backend->elapsed(&timer->began, &present, &ago);
    if (!status) status = backend->elapsed(&timer->began, &timer->ended, &phases[phase].seconds);
    phases[phase].began = now - ago;
  }
  backend->forget(&present);
  return status;
}

distscan_status ds_plan_profile(const distscan_plan *plan, ds_profile *profile) {
  *profile = (ds_profile){0};
  report_kernels(plan, profile);
  const distscan_status status =
      plan->timed ? place_phases(plan, profile->phases) : DISTSCAN_SUCCESS;
  return status ? status : count_tags(plan, profile->tagged_items);
}

const ds_device *ds_device_of(const distscan_context *context) { return &context->device; }

ds_tuning *ds_tuning_of(distscan_context *context) { return &context->tuning; }

void ds_set_tagging(distscan_context *context, ds_tagging tagging) { context->tagging = tagging; }

void ds_delay_peers(distscan_context *context, uint64_t nanoseconds) {
  context->peer_delay_ns = nanoseconds;
}

void ds_set_cpu_lanes(distscan_context *context, int lanes) { context->device.sm.lanes = lanes; }

distscan_status ds_nccl_version(int *version) { return ds_nccl_load(version); }

distscan_status ds_device_allocate(const distscan_context *context, size_t bytes, void **pointer) {
  return context->device.backend->allocate(DS_DEVICE_MEMORY, bytes, pointer);
}

void ds_device_release(const distscan_context *context, void *pointer) {
  context->device.backend->release(DS_DEVICE_MEMORY, pointer);
}

distscan_status ds_device_fill(const distscan_context *context, void *to, int byte, size_t bytes) {
  return context->device.backend->fill(to, byte, bytes, NULL);
}

distscan_status ds_device_copy(const distscan_context *context, void *to, const void *from,
                               size_t bytes) {
  if (!context->device.isa) return context->device.backend->copy(to, from, bytes, NULL);
  ds_cpu_copy(context->device.team, to, from, bytes);
  return DISTSCAN_SUCCESS;
}

distscan_status ds_device_time(const distscan_context *context, distscan_status (*enqueue)(void *),
                               void *argument, double *seconds) {
  const ds_backend *backend = context->device.backend;
  ds_event began = {0}, ended = {0};
  distscan_status status = backend->record(&ended, NULL); // so that creating it is not timed
  if (!status) status = backend->record(&began, NULL);
  if (!status) status = enqueue(argument);
  if (!status) status = backend->record(&ended, NULL);
  if (!status) status = backend->elapsed(&began, &ended, seconds);
  backend->forget(&began);
  backend->forget(&ended);
  return status;
}

distscan_status ds_plan_reduce_alone(distscan_plan *plan) {
  const ds_params params = ds_plan_reduce_params(plan, plan->carries.init, plan->carries.totals);
  return plan->backend->reduce(&plan->worker, &params);
}

distscan_status ds_plan_scan_alone(distscan_plan *plan) {
  const ds_params params = ds_plan_params(plan, plan->carries.init, plan->carries.ends);
  return plan->backend->scan(&plan->worker, &params);
}

distscan_status ds_plan_own_scan_alone(distscan_plan *plan) {
  const ds_params params = ds_plan_params(plan, plan->carries.identity, plan->carries.totals);
  return plan->backend->scan(&plan->worker, &params);
}

distscan_status ds_plan_fixup_alone(distscan_plan *plan) {
  const ds_params params = ds_plan_params(plan, plan->carries.init, plan->carries.ends);
  return plan->backend->fixup(&plan->worker, &params);
}

distscan_status ds_plan_reduced_total(distscan_plan *plan, distscan_value *total) {
  const ds_carry_type *type = &plan->description.carry;
  ds_any_carry carry = {0};
  const distscan_status status =
      ds_device_copy(plan->context, &carry, plan->carries.totals, type->bytes);
  type->to_output(type, &carry, total);
  return status;
}
