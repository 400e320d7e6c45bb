// Compaction, as a deferred count of the marks whose kernel also moves the elements.
#ifndef DS_ENGINE_COMPACT_H
#define DS_ENGINE_COMPACT_H

#include "distscan_core.h"

// Collective. The plan that distscan_compact runs. Its result has the first and the count of the
// kept as its offset and total.
distscan_status ds_plan_compaction(distscan_context *context, distscan_status status,
                                   const void *in, const void *keep, void *out, uint64_t count,
                                   size_t element_size, void *stream, distscan_plan **plan);

#endif
