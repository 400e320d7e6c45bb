#include "engine/buffers.h"

#include "engine/layout.h"

static distscan_status check_offset_out(const distscan_plan *plan) {
  const void *offset_out = plan->arguments.given.offset_out;
  if (!offset_out) return DISTSCAN_SUCCESS;
  const size_t size = plan->description.op.out_size;
  if ((uintptr_t)offset_out % ds_alignment_of(&plan->description.given, size) != 0)
    return DS_BAD_ARGUMENT("the offset_out is not aligned to its %zu-byte elements", size);
  bool reachable = true;
  const distscan_status status =
      plan->backend->can_reach(plan->worker.device, offset_out, &reachable);
  return reachable ? status : DS_BAD_ARGUMENT("offset_out is not in the GPU's memory");
}

static distscan_status take_room(distscan_plan *plan, ds_room_id first, ds_buffer_id id,
                                 void **at) {
  const ds_room_id room = (ds_room_id)((int)first + (int)id);
  const distscan_status status =
      ds_reserve(plan->backend, &plan->workspace, room, plan->arguments.buffers[id].bytes);
  *at = ds_room_of(plan, room);
  return status;
}

// Only the kernels for a batch read views. They are seeded, have tiles of their own, and leave an
// exact sum that is in doubt to others.
static bool may_read_view(const distscan_plan *plan, ds_buffer_id id) {
  const ds_arguments *arguments = &plan->arguments;
  const distscan_description *d = &plan->description.given;
  if (arguments->given.cyclic_block || arguments->groups || plan->description.exact ||
      d->strategy != DISTSCAN_STRATEGY_SEEDED || d->tile != DISTSCAN_TILE_SHUFFLE ||
      d->chain != DISTSCAN_CHAIN_LOOKBACK)
    return false;
  if (id == DS_KEYS || ds_runs_generically(&plan->description.op)) return id == DS_KEYS;
  return id == DS_COEFFS ||
         (id == DS_IN && plan->backend->reads_in_place && !arguments->given.starts);
}

static bool is_broadcast(const ds_view *view, const uint64_t extents[DS_AXES]) {
  for (int axis = 0; axis < DS_AXES; axis++)
    if (extents[axis] > 1 && view->strides[axis] == 0) return true;
  return false;
}

// Keys, and anything on the CPU, are faster packed unless that would expand them.
static bool read_in_place(distscan_plan *plan, ds_buffer_id id) {
  const ds_arguments *arguments = &plan->arguments;
  ds_buffer *buffer = &plan->arguments.buffers[id];
  const uint64_t outer = arguments->given.starts ? 1 : arguments->outer; // the axis has gone first
  const uint64_t extents[DS_AXES] = {outer, arguments->count, ds_lines_of(arguments) / outer};
  ds_view view;
  if (!may_read_view(plan, id) || !ds_view_of(&buffer->layout, extents, &view)) return false;
  const bool gains = is_broadcast(&view, extents);
  if (!plan->backend->reads_in_place
          ? gains
          : (gains || id != DS_KEYS) &&
                plan->backend->reads_in_place(&view, buffer->layout.size, extents))
    buffer->view = view;
  return buffer->view.is_strided;
}

static distscan_status stage(distscan_plan *plan, ds_buffer_id id) {
  ds_buffer *buffer = &plan->arguments.buffers[id];
  const ds_buffer *out = &plan->arguments.buffers[DS_OUT];
  if (!buffer->bytes) return DISTSCAN_SUCCESS;
  bool reachable = true;
  distscan_status status = plan->backend->can_reach(plan->worker.device, buffer->given, &reachable);
  const bool is_packed = ds_is_packed(&buffer->layout);
  if (status || (reachable && (is_packed || read_in_place(plan, id)))) return status;
  if (!reachable && plan->description.given.enqueue_only)
    return DS_BAD_ARGUMENT("enqueue_only needs its buffers in the GPU's memory");

  if (id == DS_IN && ds_is_staged(out) &&
      ds_can_scan_in_place(&plan->description, &plan->arguments))
    buffer->on_device = out->on_device; // scan the copy in place
  else
    status = take_room(plan, DS_ROOM_STAGED, id, &buffer->on_device);
  if (reachable)
    buffer->packed = buffer->on_device;
  else if (!status && !is_packed)
    status = take_room(plan, DS_ROOM_PACKED, id, &buffer->packed);
  return status;
}

distscan_status ds_stage_buffers(distscan_plan *plan) {
  distscan_status status = check_offset_out(plan);
  for (ds_buffer_id id = 0; id < DS_BUFFER_COUNT && !status; id++) status = stage(plan, id);
  return status;
}

// The host must first let the stream finish with its memory.
static distscan_status pack(const distscan_plan *plan, const ds_buffer *buffer, bool unpacks) {
  if (buffer->packed == buffer->given) return DISTSCAN_SUCCESS;
  const ds_packing packing = {buffer->layout, buffer->given, buffer->packed,
                              buffer->bytes / buffer->layout.size, unpacks};
  if (plan->backend->pack && !ds_is_on_host(buffer))
    return plan->backend->pack(&packing, plan->worker.stream);
  const distscan_status status = plan->backend->finish(plan->worker.stream);
  if (!status) ds_cpu_pack(plan->worker.device->team, &packing);
  return status;
}

distscan_status ds_bring_in(const distscan_plan *plan, const ds_buffer *buffer) {
  const distscan_status status = pack(plan, buffer, false);
  if (status || !ds_is_on_host(buffer)) return status;
  return plan->backend->copy(buffer->on_device, buffer->packed, buffer->bytes, plan->worker.stream);
}

distscan_status ds_send_out(const distscan_plan *plan, const ds_buffer *buffer) {
  const distscan_status status = ds_is_on_host(buffer)
                                     ? plan->backend->copy(buffer->packed, buffer->on_device,
                                                           buffer->bytes, plan->worker.stream)
                                     : DISTSCAN_SUCCESS;
  return status ? status : pack(plan, buffer, true);
}
