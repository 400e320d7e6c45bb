// Plain pread and pwrite: MPI-IO is no faster on a local file, and can hide a full disk.
#include "app/io/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/element.h"

// One call may move less than it is asked to, and never more than 2 GiB. Sets errno if it fails,
// to 0 at the end of the file.
static bool transfer(int descriptor, bool writing, uint64_t data_offset, const shard *part) {
  const size_t size = distscan_dtype_size(part->dtype), bytes = part->count * size;
  for (size_t done = 0; done < bytes;) {
    char *at = (char *)part->values + done;
    const off_t offset = (off_t)(data_offset + part->first * size + done);
    errno = 0;
    const ssize_t moved = writing ? pwrite(descriptor, at, bytes - done, offset)
                                  : pread(descriptor, at, bytes - done, offset);
    if (moved > 0)
      done += (size_t)moved;
    else if (errno != EINTR)
      return false;
  }
  return true;
}

static void swap_bytes(const shard *part) {
  const size_t size = distscan_dtype_size(part->dtype);
  for (uint64_t i = 0; i < part->count; i++)
    ds_put_bits(size, part->values, i,
                __builtin_bswap64(ds_bits_at(size, part->values, i)) >> (64 - 8 * size));
}

distscan_status read_binary_part(const char *name, const layout *stored, const shard *part) {
  const int descriptor = open(name, O_RDONLY);
  if (descriptor < 0)
    return BAD_INPUT("cannot read %s: %s; every rank must see the file", name, strerror(errno));
  distscan_status status = DISTSCAN_SUCCESS;
  if (!transfer(descriptor, false, stored->data_offset, part))
    status = RUN_FAILED("cannot read %s: %s", name, errno ? strerror(errno) : "it ended early");
  else if (stored->byte_swapped)
    swap_bytes(part);
  close(descriptor);
  return status;
}

distscan_status write_binary_part(const char *name, const char *path, uint64_t data_offset,
                                  const shard *part) {
  const int descriptor = open(path, O_WRONLY);
  if (descriptor < 0)
    return RUN_FAILED("cannot write %s: %s; every rank must see its folder", name, strerror(errno));
  // A network file system may report a failed write only at fsync.
  const bool written = transfer(descriptor, true, data_offset, part) && fsync(descriptor) == 0;
  const distscan_status status =
      written ? DISTSCAN_SUCCESS : RUN_FAILED("cannot write %s: %s", name, strerror(errno));
  close(descriptor);
  return status;
}

distscan_status raw_layout(const char *name, uint64_t file_bytes, distscan_dtype dtype,
                           layout *stored) {
  if (!dtype) return BAD_INPUT("%s: a raw file does not say its type; pass --dtype", name);
  const size_t size = distscan_dtype_size(dtype);
  if (file_bytes % size != 0)
    return BAD_INPUT("%s: its %" PRIu64 " bytes are not a whole number of %s elements; it is "
                     "truncated, or --dtype is wrong",
                     name, file_bytes, distscan_dtype_name(dtype));
  *stored = (layout){.dtype = dtype, .count = file_bytes / size, .shape = {1, {file_bytes / size}}};
  return DISTSCAN_SUCCESS;
}
