#include "engine/plan.h"

#include <stdio.h>

void ds_keep(distscan_plan *plan, distscan_status status) {
  if (!status || plan->status) return;
  plan->status = status;
  snprintf(plan->message, sizeof plan->message, "%s", distscan_last_error());
}

distscan_status ds_kept_failure(const distscan_plan *plan) {
  return plan->status ? DS_FAIL(plan->status, "%s", plan->message) : DISTSCAN_SUCCESS;
}
