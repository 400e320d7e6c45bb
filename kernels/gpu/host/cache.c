#include "kernels/gpu/host/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

enum { DEFAULT_MIB = 256, MAX_MIB = 1 << 20, NAME_BYTES = 32 };
// After so long, a process stops waiting for one that holds the lock, and works alone.
enum { LOCK_SECONDS = 30, LOCK_POLL_MICROSECONDS = 20000 };
// An entry's time says when it was last used. Hundreds of ranks need not all say so.
enum { TOUCH_SECONDS = 3600 };

#define FORMAT "distscan-kernel 1"
#define UNUSABLE(...) DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, __VA_ARGS__)

// The key follows this, and then the contents.
typedef struct header {
  char format[24];
  uint64_t key_size, size, checksum;
} header;

typedef struct entry {
  const char *key;
  uint64_t hash, limit; // the latter is the cache's, in bytes
  char folder[PATH_MAX], path[PATH_MAX + NAME_BYTES];
} entry;

static header header_for(const char *key, const ds_blob *blob) {
  return (header){FORMAT, strlen(key), blob->size, ds_hash_bytes(blob->bytes, blob->size)};
}

// ---- The folder ----

// Whoever can write a kernel there can run code as this user.
static bool is_private(const struct stat *facts) {
  return facts->st_uid == geteuid() && !(facts->st_mode & (S_IWGRP | S_IWOTH));
}

distscan_status ds_cache_folder(char path[PATH_MAX]) {
  const char *named = ds_variable("DISTSCAN_CACHE"), *base = ds_variable("XDG_CACHE_HOME");
  const char *home = ds_variable("HOME");
  if (named && strcmp(named, "none") == 0) return UNUSABLE("DISTSCAN_CACHE is none");
  if (!named && !base && !home) return UNUSABLE("there is no HOME; set DISTSCAN_CACHE to a folder");
  const int length = named ? snprintf(path, PATH_MAX, "%s", named)
                           : snprintf(path, PATH_MAX, "%s%s/distscan/kernels", base ? base : home,
                                      base ? "" : "/.cache");
  if (length >= PATH_MAX) return UNUSABLE("the cache's path is too long");
  struct stat facts;
  if (stat(path, &facts) != 0)
    return errno == ENOENT ? DISTSCAN_SUCCESS : UNUSABLE("%s: %s", path, strerror(errno));
  if (!S_ISDIR(facts.st_mode)) return UNUSABLE("%s is not a folder", path);
  if (is_private(&facts)) return DISTSCAN_SUCCESS;
  return UNUSABLE("others can write to %s; set DISTSCAN_CACHE to a folder that is yours alone",
                  path);
}

// What fails here fails again, and is reported, when a file is written.
static void make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path, S_IRWXU);
  }
  mkdir(path, S_IRWXU);
}

static distscan_status read_limit(uint64_t *bytes) {
  const char *text = ds_variable("DISTSCAN_CACHE_MIB");
  char *rest = NULL;
  const long mib = text ? strtol(text, &rest, 10) : DEFAULT_MIB;
  if ((rest && *rest) || mib < 1 || mib > MAX_MIB)
    return DS_BAD_ARGUMENT(
        "DISTSCAN_CACHE_MIB cannot be '%s'; it takes a whole number from 1 to %d", text, MAX_MIB);
  *bytes = (uint64_t)mib << 20;
  return DISTSCAN_SUCCESS;
}

// ---- Keeping to the limit ----

typedef struct kept_file {
  const char *name;
  double used;
  uint64_t size;
} kept_file;

// Entries, and what killed writers left of them. Any other file is not the cache's to remove.
static int is_entry(const struct dirent *file) {
  return strspn(file->d_name, "0123456789abcdef") == 16 &&
         (!fnmatch(".kernel", file->d_name + 16, 0) ||
          !fnmatch(".kernel.??????", file->d_name + 16, 0));
}

static int newest_first(const void *left, const void *right) {
  const double a = ((const kept_file *)left)->used, b = ((const kept_file *)right)->used;
  return (a < b) - (a > b);
}

static void evict(const entry *e) {
  struct dirent **listed = NULL;
  const int folder = open(e->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int count = folder < 0 ? 0 : scandir(e->folder, &listed, is_entry, NULL);
  kept_file *files = count > 0 ? calloc((size_t)count, sizeof *files) : NULL;
  for (int i = 0; files && i < count; i++) {
    struct stat facts = {0};
    fstatat(folder, listed[i]->d_name, &facts, AT_SYMLINK_NOFOLLOW); // another may have removed it
    files[i] = (kept_file){listed[i]->d_name,
                           (double)facts.st_mtim.tv_sec + 1e-9 * (double)facts.st_mtim.tv_nsec,
                           (uint64_t)facts.st_size};
  }
  if (files) qsort(files, (size_t)count, sizeof *files, newest_first);
  uint64_t size = 0;
  for (int i = 0; files && i < count; i++)
    if ((size += files[i].size) > e->limit) unlinkat(folder, files[i].name, 0);
  for (int i = 0; i < count; i++) free(listed[i]);
  free(listed);
  free(files);
  if (folder >= 0) close(folder);
}

// ---- One entry ----

static bool read_contents(FILE *file, const entry *e, uint64_t file_size, ds_blob *blob) {
  const size_t key_size = strlen(e->key);
  header found;
  if (file_size < sizeof found + key_size || file_size > e->limit) return false;
  blob->size = file_size - sizeof found - key_size;
  blob->bytes = malloc(file_size);
  if (!blob->bytes || fread(&found, sizeof found, 1, file) != 1 ||
      fread(blob->bytes, 1, key_size, file) != key_size ||
      memcmp(blob->bytes, e->key, key_size) != 0 ||
      fread(blob->bytes, 1, blob->size, file) != blob->size)
    return false;
  const header wanted = header_for(e->key, blob);
  return memcmp(&found, &wanted, sizeof found) == 0;
}

static bool read_entry(const entry *e, ds_blob *blob) {
  *blob = (ds_blob){0};
  FILE *file = fopen(e->path, "rbe");
  if (!file) return false;
  struct stat facts;
  const bool found = fstat(fileno(file), &facts) == 0 && is_private(&facts) &&
                     read_contents(file, e, (uint64_t)facts.st_size, blob);
  if (found && time(NULL) - facts.st_mtime > TOUCH_SECONDS) futimens(fileno(file), NULL);
  fclose(file);
  if (!found) free(blob->bytes), blob->bytes = NULL;
  return found;
}

// With no sync: what a crash leaves incomplete fails its checksum.
static distscan_status write_entry(const entry *e, const ds_blob *blob) {
  char temporary[sizeof e->path + NAME_BYTES];
  snprintf(temporary, sizeof temporary, "%s.XXXXXX", e->path);
  const int descriptor = mkostemp(temporary, O_CLOEXEC);
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
  const header first = header_for(e->key, blob);
  bool written = file && fwrite(&first, sizeof first, 1, file) == 1 && fputs(e->key, file) >= 0 &&
                 fwrite(blob->bytes, 1, blob->size, file) == blob->size;
  written = file && fclose(file) == 0 && written && rename(temporary, e->path) == 0;
  if (written) return DISTSCAN_SUCCESS;
  const distscan_status status = UNUSABLE("cannot write in %s: %s", e->folder, strerror(errno));
  if (descriptor >= 0 && !file) close(descriptor);
  if (descriptor >= 0) unlink(temporary);
  return status;
}

// Each entry has a byte of one file to lock, which the system frees if its holder dies. The lock
// only saves work, so a file system that has none is no error. Gives a descriptor, or -1.
static int lock_entry(const entry *e) {
  char path[sizeof e->path];
  snprintf(path, sizeof path, "%s/kernels.lock", e->folder);
  const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  struct flock byte = {.l_type = F_WRLCK, .l_start = (off_t)(e->hash % INT32_MAX), .l_len = 1};
  const time_t deadline = time(NULL) + LOCK_SECONDS;
  while (file >= 0 && fcntl(file, F_OFD_SETLK, &byte) != 0 &&
         (errno == EAGAIN || errno == EACCES) && time(NULL) < deadline)
    usleep(LOCK_POLL_MICROSECONDS);
  return file;
}

distscan_status ds_cache_get(const char *key, ds_maker *make, const void *request, ds_blob *blob,
                             ds_origin *origin) {
  entry e = {.key = key, .hash = ds_hash_bytes(key, strlen(key))};
  distscan_status status = read_limit(&e.limit);
  if (status) return status;
  *origin = DS_MADE_ONLY;
  if (ds_cache_folder(e.folder)) return make(request, blob);

  snprintf(e.path, sizeof e.path, "%s/%016" PRIx64 ".kernel", e.folder, e.hash);
  *origin = DS_FROM_CACHE;
  if (read_entry(&e, blob)) return DISTSCAN_SUCCESS;
  make_folders(e.folder);
  const int lock = lock_entry(&e);
  if (!read_entry(&e, blob)) {
    status = make(request, blob);
    *origin = status || write_entry(&e, blob) ? DS_MADE_ONLY : DS_MADE_AND_KEPT;
  }
  if (lock >= 0) close(lock);
  if (*origin == DS_MADE_AND_KEPT) evict(&e);
  return status;
}
