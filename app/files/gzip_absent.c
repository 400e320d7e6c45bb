// In place of gzip.c, in a build without zlib.
#include "app/files/gzip.h"

const char *gzip_version(void) { return "none: built without it"; }

distscan_status gzip_open(const char *name, int descriptor, const char *mode, FILE **stream) {
  (void)descriptor, (void)mode;
  *stream = NULL;
  return BAD_INPUT("%s: distscan was built without zlib; install its headers and build again",
                   name);
}
