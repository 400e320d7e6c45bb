// A file being written, which appears whole or not at all: it is written beside its name and
// renamed. A device or a pipe cannot be, and is written through. Only rank 0 opens one.
#ifndef APP_IO_TARGET_H
#define APP_IO_TARGET_H

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "app/io/format.h"

typedef struct target {
  FILE *file;               // NULL if not open, and then the functions below do nothing
  char name[PATH_MAX];      // as the user gave it
  char final[PATH_MAX];     // with symbolic links followed
  char temporary[PATH_MAX]; // empty if written through
  bool extends;             // it starts as a copy of the old file
  FILE *old;                // that file, locked against writers; NULL if there was none
  struct stat as_copied;
} target;

distscan_status target_open(const char *name, target *t);
// Starts an open file as a copy of the one that it replaces. It then cannot be committed if that
// one has changed, since the change would be lost.
distscan_status target_extend(target *t);
// Collective. Gives every rank the temporary name, and has each remove that file on a signal:
// mpirun kills the others outright as soon as one rank has died.
void target_share(target *t);
// Gets everything written so far to the storage, or reports the first write that failed.
distscan_status target_flush(const target *t);
// Gives a flushed file its name.
distscan_status target_commit(target *t);
// Removes the file unless it was committed.
void target_close(target *t);

// Fails with the reason in errno.
distscan_status cannot_write(const target *t);

// Whether two names lead to one file, which need not exist yet.
bool same_file(const char *left, const char *right);

#endif
