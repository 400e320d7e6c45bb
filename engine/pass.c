#include "engine/pass.h"

#include "base/span.h"
#include "engine/params.h"

void ds_begin_phase(distscan_plan *plan, ds_phase phase) {
  ds_push_range(ds_phase_name(phase));
  plan->timers[phase].ran = true;
  if (plan->timed)
    ds_keep(plan, plan->backend->record(&plan->timers[phase].began, plan->worker.stream));
}

void ds_end_phase(distscan_plan *plan, ds_phase phase) {
  if (plan->timed)
    ds_keep(plan, plan->backend->record(&plan->timers[phase].ended, plan->worker.stream));
  ds_pop_range();
}

// A scan that has no rows here ends as it began. No kernel says so, but a fold of no totals does.
static void end_as_begun(distscan_plan *plan, const ds_params *params) {
  const ds_carry_type *type = &plan->description.carry;
  const ds_band band = params->batch.band;
  const int64_t first = (int64_t)ds_first_line_in(band, params->batch.inner);
  const void *opening = params->seed == plan->carries.identity ? plan->carries.empty : params->seed;
  const ds_fold fold = {.scans = band.outers ? ds_lines_in(band) : plan->arguments.scans,
                        .opening = ds_carry_at(type, opening, params->batch.own_seeds ? first : 0),
                        .own_openings = params->batch.own_seeds,
                        .place = -1,
                        .finals = ds_carry_at(type, params->end, first)};
  ds_keep(plan, plan->backend->fold(&plan->worker, &fold));
}

static bool has_work(const ds_params *params) {
  return params->count > 0 || (params->batch.extra_row && params->out);
}

void ds_run_pass(distscan_plan *plan, ds_pass *pass, ds_params params) {
  const distscan_arguments *a = &plan->arguments.given;
  if (!plan->status && params.end && pass != plan->backend->fixup &&
      (params.count == 0 || a->starts))
    end_as_begun(plan, &params);
  if (params.count == 0) params.end = NULL;
  if (plan->status || !has_work(&params)) return;
  if (!a->starts) ds_keep(plan, pass(&plan->worker, &params));
  for (uint64_t segment = 0; segment < a->segments && !plan->status; segment++) {
    ds_params part = params;
    if (!ds_narrow_to_segment(plan, segment, &part)) continue;
    // No other rank needs the total of a segment that ends here.
    if (part.batch.continues || pass != plan->backend->reduce)
      ds_keep(plan, pass(&plan->worker, &part));
  }
  plan->passes += 1 + a->segments;
}

void ds_run_phase(distscan_plan *plan, ds_phase phase, ds_pass *pass, ds_params params) {
  const bool is_timed = !plan->status && has_work(&params);
  if (is_timed) ds_begin_phase(plan, phase);
  ds_run_pass(plan, pass, params);
  if (is_timed) ds_end_phase(plan, phase);
}
