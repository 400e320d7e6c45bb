// The public calls that make a plan, for a caller that may already have failed on this rank.
#ifndef DS_ENGINE_SCAN_H
#define DS_ENGINE_SCAN_H

#include "engine/description.h"

// distscan_prepare and, unless `arguments` is NULL, distscan_set_arguments. `op` is NULL, or an
// operator that the table does not list.
distscan_status ds_create_plan(distscan_context *context, distscan_status status,
                               const distscan_description *description, const ds_operator *op,
                               const distscan_arguments *arguments, distscan_plan **plan);

// distscan_run, between ds_enter and ds_leave.
distscan_status ds_run_plan(distscan_plan *plan, distscan_status status,
                            const distscan_arguments *arguments, distscan_result *result);

distscan_status ds_run_once(distscan_context *context, distscan_status status,
                            const distscan_description *description,
                            const distscan_arguments *arguments, distscan_result *result);

#endif
