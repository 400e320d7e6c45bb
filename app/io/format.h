#ifndef APP_IO_FORMAT_H
#define APP_IO_FORMAT_H

#include <string.h>

#include "app/world.h"

typedef enum format { FORMAT_UNKNOWN, FORMAT_NPY, FORMAT_RAW, FORMAT_TEXT } format;

#define STANDARD_STREAM "-"

static inline bool is_standard_stream(const char *path) {
  return strcmp(path, STANDARD_STREAM) == 0;
}

// By the extension. If that says nothing, the message points to `option`.
distscan_status format_of_path(const char *path, const char *option, format *found);

#endif
