// The caller's arrays: checking them, and staging those that the device cannot reach.
#ifndef DS_ENGINE_BUFFERS_H
#define DS_ENGINE_BUFFERS_H

#include "engine/plan.h"

// All are local. The first needs the plan's operator, method and form.
distscan_status ds_adopt_buffers(distscan_plan *plan, const void *in, void *out,
                                 const distscan_options *options);
distscan_status ds_stage_buffers(distscan_plan *plan);
void ds_release_buffers(distscan_plan *plan);

#endif
