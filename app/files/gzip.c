#define _GNU_SOURCE // NOLINT: the C library's own name, for fopencookie

#include "app/files/gzip.h"

#include <unistd.h>
#include <zlib.h>

enum { BUFFER_BYTES = 128 << 10 };

const char *gzip_version(void) { return zlibVersion(); }

static ssize_t unpack(void *packed, char *bytes, size_t size) {
  const size_t got = gzfread(bytes, 1, size, packed);
  int error = Z_OK;
  gzerror(packed, &error);
  // zlib takes a file that ends within its signature for one that is not compressed.
  if (got == 0 && gzdirect(packed) && gztell(packed) < 2) error = Z_BUF_ERROR;
  if (error == Z_OK) return (ssize_t)got;
  if (error != Z_ERRNO) errno = error == Z_BUF_ERROR ? GZIP_TRUNCATED : GZIP_DAMAGED;
  return -1;
}

static ssize_t pack(void *packed, const char *bytes, size_t size) {
  return (ssize_t)gzfwrite(bytes, 1, size, packed);
}

static int finish(void *packed) { return gzclose(packed) == Z_OK ? 0 : EOF; }

distscan_status gzip_open(const char *name, int descriptor, const char *mode, FILE **stream) {
  const int copy = dup(descriptor);
  if (copy < 0) return RUN_FAILED("cannot open %s: %s", name, strerror(errno));
  gzFile packed = gzdopen(copy, *mode == 'w' ? "w1" : "r"); // the fastest level
  if (packed) gzbuffer(packed, BUFFER_BYTES);
  *stream = packed ? fopencookie(packed, mode, (cookie_io_functions_t){unpack, pack, NULL, finish})
                   : NULL;
  if (*stream) return DISTSCAN_SUCCESS;
  if (packed)
    gzclose(packed);
  else
    close(copy);
  return DS_OUT_OF_MEMORY();
}
