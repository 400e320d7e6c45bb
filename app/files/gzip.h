// Streams that are compressed with gzip.
#ifndef APP_FILES_GZIP_H
#define APP_FILES_GZIP_H

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "app/common/errors.h"

// The bytes of a name that come before any .gz at its end.
static inline size_t length_without_gz(const char *name) {
  const size_t length = strlen(name);
  return length > 3 && strcasecmp(name + length - 3, ".gz") == 0 ? length - 3 : length;
}

static inline int has_gzip_name(const char *name) { return name[length_without_gz(name)] != '\0'; }

// Gives a stream that unpacks what it reads from a copy of `descriptor`, or with mode "w" packs
// what it writes. Only closing it completes what is written.
distscan_status gzip_open(const char *name, int descriptor, const char *mode, FILE **stream);

// What such a stream leaves in errno.
enum { GZIP_TRUNCATED = ENODATA, GZIP_DAMAGED = EBADMSG };

// Why a read of any stream has failed.
static inline const char *stream_failure(void) {
  if (errno == GZIP_TRUNCATED) return "its gzip data is truncated; fetch or compress it again";
  return errno == GZIP_DAMAGED ? "its gzip data is damaged" : strerror(errno);
}

// As in "1.2.13", or why there is none.
const char *gzip_version(void);

#endif
