// The life of a plan: from a description, through arguments, to its end. All of these go between
// ds_enter and ds_leave.
#ifndef DS_ENGINE_PLANNING_H
#define DS_ENGINE_PLANNING_H

#include "engine/plan.h"

// Local. Whether or not it fails, the plan can then tell the other ranks, and must be released.
// `op` is NULL, or an operator that the table does not list.
distscan_status ds_open_plan(distscan_plan *plan, distscan_context *context,
                             const distscan_description *description, const ds_operator *op);

// Collective. `status` is this rank's so far. If the caller `blocks` until the run is over, the
// ranks may leave their agreement to its exchange.
distscan_status ds_set_arguments(distscan_plan *plan, distscan_status status,
                                 const distscan_arguments *arguments, bool blocks);

// Local.
void ds_release_plan(distscan_plan *plan);

#endif
