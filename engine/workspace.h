// The memory that a plan works in, as rooms that each grow when they must. A context keeps a spare
// workspace, so that repeated one-call scans do not pay for allocating GPU memory each time.
#ifndef DS_ENGINE_WORKSPACE_H
#define DS_ENGINE_WORKSPACE_H

#include "engine/arguments.h"
#include "kernels/backend.h"

typedef enum ds_room_id {
  // On the device:
  DS_ROOM_CARRIES,
  DS_ROOM_TABLE, // the totals that a fold reads
  DS_ROOM_LOOK_BACK,
  DS_ROOM_SCRATCH,
  DS_ROOM_TAGS,
  // On the host:
  DS_ROOM_MIRROR, // of the first carries; pinned
  DS_ROOM_MESSAGES,
  DS_ROOM_STARTS,
  DS_ROOM_PARAMETERS,
  // The rest are as large as the caller's own data, and a spare has none of them.
  DS_ROOM_STORED_CARRY,
  DS_ROOM_PACKED,                                    // one for each buffer
  DS_ROOM_STAGED = DS_ROOM_PACKED + DS_BUFFER_COUNT, // likewise, on the device
  DS_ROOM_COUNT = DS_ROOM_STAGED + DS_BUFFER_COUNT
} ds_room_id;

typedef struct ds_room {
  void *at;
  size_t bytes;
} ds_room;

typedef struct ds_workspace {
  ds_room rooms[DS_ROOM_COUNT];
  bool may_be_captured; // so a graph may still use a room that has been outgrown
  struct ds_outgrown *outgrown;
} ds_workspace;

// Makes a room hold at least `bytes`. If it has to grow, what it held is lost.
distscan_status ds_reserve(const ds_backend *backend, ds_workspace *workspace, ds_room_id id,
                           size_t bytes);

// Of the device's memory, less the staged buffers.
size_t ds_workspace_bytes(const ds_workspace *workspace);

// Releases the workspace or, if it is the larger, `spare` in its place. That may be NULL.
void ds_workspace_release(const ds_backend *backend, ds_workspace *workspace, ds_workspace *spare);

#endif
