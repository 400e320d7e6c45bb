#include "engine/pipelining.h"

#include "engine/messages.h"
#include "engine/params.h"
#include "engine/pass.h"

void ds_run_pipeline(distscan_plan *plan) {
  const ds_carry_type *type = &plan->description.carry;
  const ds_carries *carries = &plan->carries;
  const bool reverse = plan->description.given.reverse;
  const int earlier = ds_neighbour_of(&plan->context->ranks, reverse, -1);
  const int later = ds_neighbour_of(&plan->context->ranks, reverse, 1);
  ds_params params = ds_plan_params(plan, earlier == DS_NO_RANK ? carries->opening : carries->seeds,
                                    carries->handed_on);
  ds_begin_phase(plan, DS_PHASE_SCAN);
  for (uint64_t number = 0; number < plan->bands; number++) {
    const ds_band band = params.batch.band = ds_band_at(&plan->arguments, number, plan->bands);
    const int64_t first = (int64_t)ds_first_line_in(band, plan->arguments.inner);
    if (earlier != DS_NO_RANK)
      ds_receive_carries(plan, earlier, ds_carry_at(type, carries->seeds, first),
                         ds_lines_in(band));
    ds_run_pass(plan, plan->backend->scan, params);
    if (later != DS_NO_RANK)
      ds_send_carries(plan, later, ds_carry_at(type, carries->handed_on, first), ds_lines_in(band));
  }
  ds_end_phase(plan, DS_PHASE_SCAN);
  if (plan->arguments.given.finals)
    ds_broadcast_from_last(plan, carries->finals, plan->arguments.scans);
}
