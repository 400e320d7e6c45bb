#include "app/files/target.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "app/files/access.h"
#include "app/files/cleanup.h"
#include "app/files/path.h"
#include "base/names.h"

static void forget_temporary(target *t) {
  keep_on_signals(t->temporary);
  *t->temporary = '\0';
}

distscan_status cannot_write(const target *t) {
  return RUN_FAILED("cannot write %s: %s", t->name, strerror(errno));
}

// Takes over the descriptor, which may be that of a failed call.
static distscan_status write_to(target *t, int descriptor) {
  t->file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
  if (t->file) return DISTSCAN_SUCCESS;
  const distscan_status status = cannot_write(t);
  if (descriptor >= 0) close(descriptor);
  return status;
}

// Not mkstemp, whose mode would overrule the folder's default ACL.
static bool name_temporary(const target *t, char temporary[PATH_MAX]) {
  uint64_t random = 0;
  char name[32];
  if (getrandom(&random, sizeof random, 0) < 0) return false;
  snprintf(name, sizeof name, ".distscan-%016" PRIx64, random);
  return name_beside(t->final, name, temporary);
}

static distscan_status open_beside(target *t, target_mode mode, const char *kept) {
  char temporary[PATH_MAX];
  if (!resolve(t->name, t->final) || (!kept && !name_temporary(t, temporary)) ||
      (mode == EXTENDS && !take_turn(t->final, &t->turn)))
    return cannot_write(t);
  const bool exists = access(t->final, F_OK) == 0;
  // Renaming would override a read-only file's protection.
  if (exists && access(t->final, W_OK) != 0) return cannot_write(t);
  snprintf(t->temporary, sizeof t->temporary, "%s", kept ? kept : temporary);
  t->is_kept = kept;
  if (!kept) remove_on_signals(t->temporary); // first, so that the file never exists unguarded
  const int descriptor =
      open(t->temporary, O_WRONLY | O_CREAT | (kept ? O_NOFOLLOW : O_EXCL), exists ? 0600 : 0666);
  if (descriptor < 0) forget_temporary(t);
  if (descriptor >= 0 && exists) copy_access(t->final, descriptor);
  return write_to(t, descriptor);
}

// Standard output or standard error, if that is where `file` is.
static FILE *standard_stream_to(const struct stat *file) {
  FILE *const streams[] = {stdout, stderr};
  struct stat stream;
  for (size_t i = 0; i < DS_LENGTH(streams); i++)
    if (fstat(fileno(streams[i]), &stream) == 0 && same_inode(&stream, file)) return streams[i];
  return NULL;
}

distscan_status target_open(const char *name, target_mode mode, target *t) {
  *t = (target){.file = is_standard_stream(name) ? stdout : NULL};
  snprintf(t->name, sizeof t->name, "%s", t->file ? "standard output" : name);
  if (t->file) return DISTSCAN_SUCCESS;
  const int descriptor = descriptor_named(name);
  if (descriptor == NOT_INHERITED) return BAD_INPUT("cannot write %s: " NOT_INHERITED_ADVICE, name);
  struct stat existing;
  if (stat(name, &existing) != 0)
    return errno == ENOENT ? open_beside(t, mode, NULL) : cannot_write(t);
  t->file = standard_stream_to(&existing);
  if (t->file) return DISTSCAN_SUCCESS;
  if (descriptor >= 0) return write_to(t, dup(descriptor));
  if (descriptor == OF_ANOTHER_PROCESS) return write_to(t, open(name, O_WRONLY | O_APPEND));
  return S_ISREG(existing.st_mode) ? open_beside(t, mode, NULL) : write_to(t, open(name, O_WRONLY));
}

distscan_status target_open_kept(const char *name, target_mode mode, const char *kept, target *t) {
  *t = (target){0};
  snprintf(t->name, sizeof t->name, "%s", name);
  return open_beside(t, mode, kept);
}

distscan_status target_restart(const target *t) {
  return !t->is_kept || ftruncate(fileno(t->file), 0) == 0 ? DISTSCAN_SUCCESS : cannot_write(t);
}

// Shares the old file's blocks where the file system can.
static bool copy_all(int from, int to) {
  if (ioctl(to, FICLONE, from) == 0) return true;
  ssize_t moved = 1;
  while (moved > 0 || (moved < 0 && errno == EINTR)) moved = sendfile(to, from, NULL, 1 << 30);
  return moved == 0;
}

distscan_status target_hold_old(target *t) {
  if (!*t->temporary) return BAD_INPUT("%s: this format needs a regular file", t->name);
  t->as_copied = stamp_of(t->final);
  t->old = fopen(t->final, "r");
  if (!t->old) return errno == ENOENT ? DISTSCAN_SUCCESS : cannot_write(t);
  // The lock that HDF5 takes to read. Some file systems have none.
  if (flock(fileno(t->old), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return RUN_FAILED("cannot write %s: another program has it open for writing", t->name);
  return DISTSCAN_SUCCESS;
}

distscan_status target_copy_old(const target *t) {
  return !t->old || copy_all(fileno(t->old), fileno(t->file)) ? DISTSCAN_SUCCESS : cannot_write(t);
}

distscan_status target_flush(const target *t) {
  if (!t->file) return DISTSCAN_SUCCESS;
  if (fflush(t->file) != 0 || ferror(t->file) || (*t->temporary && fsync(fileno(t->file)) != 0))
    return cannot_write(t);
  return DISTSCAN_SUCCESS;
}

distscan_status target_commit(target *t) {
  if (!*t->temporary) return DISTSCAN_SUCCESS;
  if (*t->turn.lock && !is_unchanged(t->final, &t->as_copied))
    return RUN_FAILED("cannot write %s: another program has changed it meanwhile; run again",
                      t->name);
  if (rename(t->temporary, t->final) != 0) return cannot_write(t);
  forget_temporary(t);
  return DISTSCAN_SUCCESS;
}

void target_close(target *t) {
  if (t->file && t->file != stdout && t->file != stderr) fclose(t->file);
  if (t->old) fclose(t->old);
  t->file = t->old = NULL;
  if (*t->temporary && !t->is_kept) unlink(t->temporary);
  forget_temporary(t);
  end_turn(&t->turn);
}
