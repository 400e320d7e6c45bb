// A window on a file of text, as UTF-8, that always reaches past the end of the next line.
#ifndef APP_FORMATS_TEXT_LINES_H
#define APP_FORMATS_TEXT_LINES_H

#include <iconv.h>
#include <stdio.h>

#include "app/common/errors.h"
#include "base/names.h"

enum { MAX_LINE_BYTES = 1 << 20 };
#define BYTE_ORDER_MARK "\uFEFF"

// A place in the window. Copy it to look ahead.
typedef struct cursor {
  const char *name;
  const char *next, *end; // there is a NUL at `end`, and none before
  bool reaches_end_of_file;
  bool no_comments; // a # is a character like any other
  uint64_t line;    // the number of the one at `next`
} cursor;

typedef struct lines {
  FILE *file;
  char *window;
  const char *encoding; // for iconv; NULL unless the file is UTF-16, as is the next
  char *undecoded;
  size_t undecoded_bytes;
  iconv_t decoder;
  uint64_t bytes_read;
} lines;

// Local. Close it whether or not it succeeds.
distscan_status lines_open(const char *name, FILE *file, lines *text, cursor *at);
void lines_close(lines *text);

static inline bool holds_a_line(const cursor *at) {
  return at->reaches_end_of_file || at->end - at->next > MAX_LINE_BYTES + 2;
}

// Moves the window on to `at`, which spoils every other pointer into it.
distscan_status lines_refill(lines *text, cursor *at);

#endif
