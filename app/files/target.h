// A file being written, which appears whole or not at all: it is written beside its name and
// renamed. A device, a pipe or a descriptor cannot be, and is written through. Only rank 0 opens
// one.
#ifndef APP_FILES_TARGET_H
#define APP_FILES_TARGET_H

#include <stdio.h>

#include "app/common/errors.h"
#include "app/files/stamp.h"
#include "app/files/turn.h"

// What becomes of an old file's contents.
typedef enum target_mode { REPLACES, EXTENDS } target_mode;

typedef struct target {
  FILE *file;               // NULL if not open, and then the functions below do nothing
  char name[PATH_MAX];      // as the user gave it
  char final[PATH_MAX];     // with symbolic links followed
  char temporary[PATH_MAX]; // empty if written through
  bool is_kept;             // the temporary file outlives a run that fails
  // For one that extends:
  turn turn;
  FILE *old; // locked against other programs' writes; NULL if there was none
  stamp as_copied;
} target;

// One that extends first waits until no other job is extending the file.
distscan_status target_open(const char *name, target_mode mode, target *t);
// The same for a regular file, written at `kept`, which may hold an earlier run's work.
distscan_status target_open_kept(const char *name, target_mode mode, const char *kept, target *t);
// Empties one that is kept.
distscan_status target_restart(const target *t);
// Opens the old file of one that extends. It then cannot be committed if that has changed, since
// the change would be lost.
distscan_status target_hold_old(target *t);
// Starts it as a copy of that file, if there is one.
distscan_status target_copy_old(const target *t);
// Gets everything written so far to the storage, or reports the first write that failed.
distscan_status target_flush(const target *t);
// Gives a flushed file its name.
distscan_status target_commit(target *t);
// Removes the file unless it was committed or is kept.
void target_close(target *t);

// Fails with the reason in errno.
distscan_status cannot_write(const target *t);

#endif
