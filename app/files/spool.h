// Bytes that are put aside to be read later: in memory while they are few, and then in a file in
// TMPDIR that has no name, and so cannot be left behind.
#ifndef APP_FILES_SPOOL_H
#define APP_FILES_SPOOL_H

#include <string.h>

#include "app/common/errors.h"
#include "base/names.h"

// Starts as all zeros, but for `room` if the default of 4 MiB is too much.
typedef struct spool {
  size_t room, held; // of `memory`, whose bytes follow the file's
  char *memory;
  uint64_t filed;
  int descriptor;
  bool has_file;
} spool;

static inline uint64_t spool_size(const spool *s) { return s->filed + s->held; }

// All are local. Writing at the end is buffered; writing past it leaves a gap to fill later.
distscan_status spool_write(spool *s, uint64_t offset, const void *bytes, size_t size);
distscan_status spool_read(spool *s, uint64_t offset, void *bytes, size_t size);
void spool_close(spool *s);

static inline distscan_status spool_append(spool *s, const void *bytes, size_t size) {
  if (!s->memory || size > s->room - s->held) return spool_write(s, spool_size(s), bytes, size);
  memcpy(s->memory + s->held, bytes, size);
  s->held += size;
  return DISTSCAN_SUCCESS;
}

// Hands over what it holds, and leaves it empty.
static inline spool spool_take(spool *s) {
  const spool taken = *s;
  *s = (spool){.room = s->room};
  return taken;
}

#endif
