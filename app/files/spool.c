#include "app/files/spool.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/files/binary.h"

enum { DEFAULT_ROOM = 4 << 20 };

static const char *folder(void) {
  const char *chosen = getenv("TMPDIR");
  return chosen && *chosen ? chosen : "/tmp";
}

static distscan_status cannot_spool(void) {
  return RUN_FAILED("cannot keep a spool file in %s: %s; set TMPDIR to a folder with more room",
                    folder(), transfer_failure());
}

static distscan_status move_to_file(spool *s) {
  if (!s->has_file) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.distscan-XXXXXX", folder());
    s->descriptor = mkstemp(path);
    if (s->descriptor < 0) return cannot_spool();
    unlink(path);
    s->has_file = true;
  }
  if (!write_at(s->descriptor, s->filed, s->memory, s->held)) return cannot_spool();
  s->filed += s->held;
  s->held = 0;
  return DISTSCAN_SUCCESS;
}

distscan_status spool_write(spool *s, uint64_t offset, const void *bytes, size_t size) {
  if (!s->room) s->room = DEFAULT_ROOM;
  if (!s->memory && !(s->memory = calloc(s->room, 1))) return DS_OUT_OF_MEMORY();
  if (offset >= s->filed && offset - s->filed + size <= s->room) {
    memcpy(s->memory + (offset - s->filed), bytes, size);
    s->held = ds_at_least(s->held, offset - s->filed + size);
    return DISTSCAN_SUCCESS;
  }
  const distscan_status status = move_to_file(s);
  if (status) return status;
  s->filed = ds_at_least(s->filed, offset + size);
  return write_at(s->descriptor, offset, bytes, size) ? DISTSCAN_SUCCESS : cannot_spool();
}

distscan_status spool_read(spool *s, uint64_t offset, void *bytes, size_t size) {
  if (!s->has_file) {
    if (size > 0) memcpy(bytes, s->memory + offset, size);
    return DISTSCAN_SUCCESS;
  }
  const distscan_status status = move_to_file(s);
  return status || read_at(s->descriptor, offset, bytes, size) ? status : cannot_spool();
}

void spool_close(spool *s) {
  if (s->has_file) close(s->descriptor);
  free(s->memory);
  *s = (spool){.room = s->room};
}
