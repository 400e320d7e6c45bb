// Plain pread and pwrite: MPI-IO is no faster on a local file, and can hide a full disk.
#define _GNU_SOURCE // NOLINT: the C library's own name, for sync_file_range

#include "app/files/binary.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/element.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 // since Linux 5.14; an older kernel refuses it
#endif

// One call may move less than it is asked to, and never more than 2 GiB.
static bool transfer(int descriptor, bool writing, uint64_t offset, char *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    errno = 0;
    const ssize_t moved =
        writing ? pwrite(descriptor, bytes + done, size - done, (off_t)(offset + done))
                : pread(descriptor, bytes + done, size - done, (off_t)(offset + done));
    if (moved > 0)
      done += (size_t)moved;
    else if (errno != EINTR)
      return false;
  }
  return true;
}

bool read_at(int descriptor, uint64_t offset, void *bytes, size_t size) {
  return transfer(descriptor, false, offset, bytes, size);
}

bool write_at(int descriptor, uint64_t offset, const void *bytes, size_t size) {
  return transfer(descriptor, true, offset, (char *)bytes, size);
}

bool sync_and_uncache(int descriptor) {
  if (fsync(descriptor) != 0) return false;
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
  return true;
}

// A failure here is reported again by the sync. A long file would push all else out of the page
// cache, so it gives up its clean pages, which starts the writing too.
void write_back(int descriptor, uint64_t bytes, uint64_t *written) {
  enum { BATCH_BYTES = 8 << 20, MAX_CACHED_BYTES = 1 << 30 };
  const uint64_t batches = *written / BATCH_BYTES;
  if ((*written += bytes) / BATCH_BYTES == batches) return;
  if (*written > MAX_CACHED_BYTES)
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
  else
    sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

// On tmpfs, writers to one file take turns, but page faults do not. Only one node can see such a
// file, so the mappings agree. A mapping would slip past a limit on the file's size.
bool suits_mapping(const char *path) {
  struct statfs system;
  struct rlimit limit;
  return statfs(path, &system) == 0 && system.f_type == TMPFS_MAGIC &&
         getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

// Getting the pages first turns a full file system from a SIGBUS into a failed call.
static bool copy_into_mapping(int descriptor, uint64_t offset, const char *bytes, size_t size) {
  const size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
  char *window =
      mmap(NULL, lead + size, PROT_WRITE, MAP_SHARED, descriptor, (off_t)(offset - lead));
  if (window == MAP_FAILED) return false;
  const bool present = madvise(window, lead + size, MADV_POPULATE_WRITE) == 0;
  if (present) memcpy(window + lead, bytes, size);
  munmap(window, lead + size);
  return present;
}

bool write_mapped(int descriptor, uint64_t offset, const void *bytes, size_t size) {
  enum { WINDOW_BYTES = 4 << 20, MIN_BYTES = 64 << 10 };
  size_t done = 0;
  for (size_t some = 0; size - done >= MIN_BYTES; done += some) {
    some = ds_at_most(size - done, WINDOW_BYTES);
    if (!copy_into_mapping(descriptor, offset + done, (const char *)bytes + done, some)) break;
  }
  return write_at(descriptor, offset + done, (const char *)bytes + done, size - done);
}

DS_ALWAYS_INLINE void swap_each(size_t size, void *values, uint64_t count) {
  for (uint64_t i = 0; i < count; i++)
    ds_put_bits(size, values, i, __builtin_bswap64(ds_bits_at(size, values, i)) >> (64 - 8 * size));
}

void swap_bytes(distscan_dtype dtype, void *values, uint64_t count) {
  for (size_t size = 2; size <= sizeof(uint64_t); size *= 2) // unrolled, a loop for each size
    if (size == ds_size_of(ds_part_of(dtype)))
      swap_each(size, values, count * (ds_size_of(dtype) / size));
}
