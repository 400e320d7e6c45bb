#include "engine/workspace.h"

#include <stdlib.h>

#include "base/error.h"

typedef struct ds_outgrown {
  void *at;
  struct ds_outgrown *next;
} ds_outgrown;

static bool is_on_device(ds_room_id id) { return id < DS_ROOM_MIRROR || id >= DS_ROOM_STAGED; }

static distscan_status allocate(const ds_backend *backend, ds_room_id id, size_t bytes, void **at) {
  if (is_on_device(id)) return backend->allocate(DS_DEVICE_MEMORY, bytes, at);
  if (id == DS_ROOM_MIRROR) return backend->allocate(DS_PINNED_MEMORY, bytes, at);
  return (*at = malloc(bytes))
             ? DISTSCAN_SUCCESS
             : DS_FAIL(DISTSCAN_ERROR_MEMORY, "cannot allocate %zu bytes of memory", bytes);
}

static void release(const ds_backend *backend, ds_room_id id, ds_room *room) {
  if (!room->at) return;
  if (is_on_device(id) || id == DS_ROOM_MIRROR)
    backend->release(is_on_device(id) ? DS_DEVICE_MEMORY : DS_PINNED_MEMORY, room->at);
  else
    free(room->at);
  *room = (ds_room){0};
}

distscan_status ds_reserve(const ds_backend *backend, ds_workspace *workspace, ds_room_id id,
                           size_t bytes) {
  ds_room *room = &workspace->rooms[id];
  if (bytes <= room->bytes) return DISTSCAN_SUCCESS;
  // Doubling bounds the number of allocations for growing lengths, and all that is outgrown.
  const bool is_small = id >= DS_ROOM_LOOK_BACK && id <= DS_ROOM_TAGS;
  if (bytes < 2 * room->bytes && (is_small || workspace->may_be_captured)) bytes = 2 * room->bytes;
  if (room->at && workspace->may_be_captured && is_on_device(id)) {
    ds_outgrown *outgrown = malloc(sizeof *outgrown);
    if (!outgrown) return DS_OUT_OF_MEMORY();
    *outgrown = (ds_outgrown){room->at, workspace->outgrown};
    workspace->outgrown = outgrown;
    *room = (ds_room){0};
  }
  release(backend, id, room);
  const distscan_status status = allocate(backend, id, bytes, &room->at);
  if (!status) room->bytes = bytes;
  return status;
}

size_t ds_workspace_bytes(const ds_workspace *workspace) {
  size_t bytes = 0;
  for (ds_room_id id = 0; id < DS_ROOM_MIRROR; id++) bytes += workspace->rooms[id].bytes;
  return bytes;
}

void ds_workspace_release(const ds_backend *backend, ds_workspace *workspace, ds_workspace *spare) {
  for (ds_outgrown *first; (first = workspace->outgrown); free(first)) {
    backend->release(DS_DEVICE_MEMORY, first->at);
    workspace->outgrown = first->next;
  }
  const bool is_kept = spare && ds_workspace_bytes(workspace) > ds_workspace_bytes(spare);
  for (ds_room_id id = 0; id < DS_ROOM_COUNT; id++) {
    ds_room room = workspace->rooms[id];
    if (is_kept && id < DS_ROOM_STORED_CARRY)
      room = spare->rooms[id], spare->rooms[id] = workspace->rooms[id];
    if (room.at) release(backend, id, &room);
  }
}
