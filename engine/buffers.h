// Brings the caller's arrays to the kernels, and back. One with strides is packed where it lies,
// unless the kernels can read it so, and one in host memory is copied to a GPU.
#ifndef DS_ENGINE_BUFFERS_H
#define DS_ENGINE_BUFFERS_H

#include "engine/plan.h"

// All are local. This one makes room for those steps.
distscan_status ds_stage_buffers(distscan_plan *plan);

static inline bool ds_is_staged(const ds_buffer *buffer) {
  return buffer->on_device != buffer->given;
}

// Whether it is staged because the device cannot reach it.
static inline bool ds_is_on_host(const ds_buffer *buffer) {
  return buffer->on_device != buffer->packed;
}

// Both are for a buffer that is staged, and work in the order of the stream.
distscan_status ds_bring_in(const distscan_plan *plan, const ds_buffer *buffer);
distscan_status ds_send_out(const distscan_plan *plan, const ds_buffer *buffer);

#endif
