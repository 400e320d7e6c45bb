#include "app/io/target.h"

#include <errno.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { MOST_OPEN = 3, MOST_LINKS = 40 };

// The temporary files for a signal handler to remove.
static const char *volatile unfinished[MOST_OPEN];

// Some of the libraries that MPI loads handle these signals too, and still get their turn.
static struct sigaction earlier_actions[NSIG];

static void remove_unfinished(int signal_number) {
  for (int i = 0; i < MOST_OPEN; i++)
    if (unfinished[i]) unlink(unfinished[i]);
  sigaction(signal_number, &earlier_actions[signal_number], NULL);
  raise(signal_number);
}

static void replace_unfinished(const char *old, const char *new) {
  for (int i = 0; i < MOST_OPEN; i++) {
    if (unfinished[i] != old) continue;
    unfinished[i] = new;
    return;
  }
}

static void remove_on_signals(const char *path) {
  replace_unfinished(NULL, path);
  const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXCPU};
  const struct sigaction action = {.sa_handler = remove_unfinished};
  for (size_t i = 0; i < DS_LENGTH(signals); i++) {
    struct sigaction present;
    sigaction(signals[i], NULL, &present);
    if (present.sa_handler != SIG_IGN && present.sa_handler != remove_unfinished) // respect nohup
      sigaction(signals[i], &action, &earlier_actions[signals[i]]);
  }
}

static void forget_temporary(target *t) {
  replace_unfinished(t->temporary, NULL);
  *t->temporary = '\0';
}

static size_t directory_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (size_t)(slash - path) + 1 : 0;
}

// Puts `tail` after the first `kept` characters of `path`.
static bool replace_tail(char path[PATH_MAX], size_t kept, const char *tail) {
  errno = ENAMETOOLONG;
  return (size_t)snprintf(path + kept, PATH_MAX - kept, "%s", tail) < PATH_MAX - kept;
}

// Like realpath, but the file at the end of the links need not exist. Sets errno if it fails.
static bool resolve(const char *name, char resolved[PATH_MAX]) {
  char path[PATH_MAX], part[PATH_MAX];
  if (!replace_tail(path, 0, name)) return false;
  ssize_t length = 0;
  for (int links = 0; (length = readlink(path, part, sizeof part - 1)) >= 0; links++) {
    part[length] = '\0';
    if (!replace_tail(path, part[0] == '/' ? 0 : directory_length(path), part)) return false;
    errno = ELOOP;
    if (links == MOST_LINKS) return false;
  }
  const size_t directory = directory_length(path);
  memcpy(part, path, directory);
  return replace_tail(part, directory, ".") && realpath(part, resolved) &&
         replace_tail(resolved, strlen(resolved), "/") &&
         replace_tail(resolved, strlen(resolved), path + directory);
}

bool same_file(const char *left, const char *right) {
  char resolved_left[PATH_MAX], resolved_right[PATH_MAX];
  return resolve(left, resolved_left) && resolve(right, resolved_right) &&
         strcmp(resolved_left, resolved_right) == 0;
}

distscan_status cannot_write(const target *t) {
  return RUN_FAILED("cannot write %s: %s", t->name, strerror(errno));
}

static mode_t mode_for_new_file(void) {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

static distscan_status open_beside(target *t, mode_t mode) {
  char temporary[PATH_MAX];
  if (!resolve(t->name, t->final) || !replace_tail(temporary, 0, t->final) ||
      !replace_tail(temporary, directory_length(temporary), ".distscan-XXXXXX"))
    return cannot_write(t);
  memcpy(t->temporary, temporary, sizeof temporary);
  remove_on_signals(t->temporary); // first, so that the file never exists unguarded
  const int descriptor = mkstemp(t->temporary);
  if (descriptor < 0) {
    forget_temporary(t);
    return cannot_write(t);
  }
  fchmod(descriptor, mode); // some file systems have no modes
  t->file = fdopen(descriptor, "w");
  if (t->file) return DISTSCAN_SUCCESS;
  const distscan_status status = cannot_write(t);
  close(descriptor);
  return status;
}

static bool is_standard_output(const struct stat *file) {
  struct stat output;
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file->st_dev &&
         output.st_ino == file->st_ino;
}

distscan_status target_open(const char *name, target *t) {
  const bool standard = is_standard_stream(name);
  *t = (target){0};
  snprintf(t->name, sizeof t->name, "%s", standard ? "standard output" : name);
  struct stat existing;
  if (!standard && stat(name, &existing) != 0)
    return errno == ENOENT ? open_beside(t, mode_for_new_file()) : cannot_write(t);
  if (standard || is_standard_output(&existing)) {
    t->file = stdout;
    return DISTSCAN_SUCCESS;
  }
  if (S_ISREG(existing.st_mode)) // renaming would override a read-only file's protection
    return access(name, W_OK) == 0 ? open_beside(t, existing.st_mode & 0777) : cannot_write(t);
  t->file = fopen(name, "w");
  return t->file ? DISTSCAN_SUCCESS : cannot_write(t);
}

// Shares the old file's blocks where the file system can.
static bool copy_all(int from, int to) {
  if (ioctl(to, FICLONE, from) == 0) return true;
  ssize_t moved = 1;
  while (moved > 0 || (moved < 0 && errno == EINTR)) moved = sendfile(to, from, NULL, 1 << 30);
  return moved == 0;
}

distscan_status target_extend(target *t) {
  if (!*t->temporary) return BAD_INPUT("%s: this format needs a regular file", t->name);
  t->extends = true;
  t->old = fopen(t->final, "r");
  if (!t->old) return errno == ENOENT ? DISTSCAN_SUCCESS : cannot_write(t);
  const int old = fileno(t->old);
  // The lock that HDF5 takes to read. Some file systems have none.
  if (flock(old, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return RUN_FAILED("cannot write %s: another program has it open for writing", t->name);
  return fstat(old, &t->as_copied) == 0 && copy_all(old, fileno(t->file)) ? DISTSCAN_SUCCESS
                                                                          : cannot_write(t);
}

static bool is_as_copied(const target *t) {
  struct stat now;
  if (stat(t->final, &now) != 0) return !t->old;
  const struct stat *then = &t->as_copied;
  return now.st_ino == then->st_ino && now.st_size == then->st_size &&
         now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

void target_share(target *t) {
  share_from_rank_0(t->name, sizeof t->name);
  share_from_rank_0(t->temporary, sizeof t->temporary);
  if (world_rank() != 0 && *t->temporary) remove_on_signals(t->temporary);
}

distscan_status target_flush(const target *t) {
  if (!t->file) return DISTSCAN_SUCCESS;
  if (fflush(t->file) != 0 || ferror(t->file) || (*t->temporary && fsync(fileno(t->file)) != 0))
    return cannot_write(t);
  return DISTSCAN_SUCCESS;
}

distscan_status target_commit(target *t) {
  if (!*t->temporary) return DISTSCAN_SUCCESS;
  if (t->extends && !is_as_copied(t))
    return RUN_FAILED("cannot write %s: another program has changed it meanwhile; run again",
                      t->name);
  if (rename(t->temporary, t->final) != 0) return cannot_write(t);
  forget_temporary(t);
  return DISTSCAN_SUCCESS;
}

void target_close(target *t) {
  if (t->file && t->file != stdout) fclose(t->file);
  if (t->old) fclose(t->old);
  t->file = t->old = NULL;
  if (*t->temporary) unlink(t->temporary);
  forget_temporary(t);
}
