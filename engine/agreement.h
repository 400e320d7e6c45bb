// The one message by which ranks agree to scan. It comes before any output is written, and tells
// each whether all have the same settings, whether any has failed, and how long the array is.
//
// It goes when the arguments are set. Where it can, a blocking call first reduces its shard, and
// sends it with the total. It has one size and goes one way whatever the options, so
// ranks that disagree still meet in it.
#ifndef DS_ENGINE_AGREEMENT_H
#define DS_ENGINE_AGREEMENT_H

#include "engine/plan.h"

// Local. Whether the plan can reduce its shard before it knows where that lies.
bool ds_can_agree_with_total(const distscan_plan *plan);

// Collective. `status` is this rank's so far, and `total` is NULL if it has none to send.
distscan_status ds_agree_to_scan(distscan_plan *plan, distscan_status status, const void *total);

// Collective, after the agreement. Finds where the shard starts and, in the same message, joins the
// totals before it, unless `total` is NULL.
distscan_status ds_place_shard(distscan_plan *plan, const void *total, void *before);

#endif
