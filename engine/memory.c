// The public calls about a context's memory.
#include "engine/context.h"

distscan_status distscan_available_memory(const distscan_context *context, uint64_t *bytes) {
  if (!context || !bytes) return DS_BAD_ARGUMENT("the context or the place for the bytes is NULL");
  ds_caller caller;
  ds_enter(context, &caller);
  *bytes = context->device.backend->free_memory();
  ds_leave(context, &caller);
  return DISTSCAN_SUCCESS;
}

distscan_status distscan_host_allocate(const distscan_context *context, size_t bytes,
                                       void **pointer) {
  if (!context || !pointer)
    return DS_BAD_ARGUMENT("the context or the place for the pointer is NULL");
  ds_caller caller;
  ds_enter(context, &caller);
  const distscan_status status =
      context->device.backend->allocate(DS_PINNED_MEMORY, bytes ? bytes : 1, pointer);
  ds_leave(context, &caller);
  return status;
}

void distscan_host_free(const distscan_context *context, void *pointer) {
  if (!context || !pointer) return;
  ds_caller caller;
  ds_enter(context, &caller);
  context->device.backend->release(DS_PINNED_MEMORY, pointer);
  ds_leave(context, &caller);
}
