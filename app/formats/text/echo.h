// A table's own text, kept to be written back with new columns. It is spooled as UTF-8, or in its
// own 8-bit encoding, with the new names in the header and a NUL where each row's results go.
#ifndef APP_FORMATS_TEXT_ECHO_H
#define APP_FORMATS_TEXT_ECHO_H

#include "app/files/spool.h"
#include "app/formats/text/table.h"

// How one file is written, and where its text lies in the spool.
typedef struct dialect {
  char separator, decimal_mark;
  bool quotes_all;
  const char *encoding; // as in `lines`
  char line_end[3];     // the first, or else "\n"
  bool has_table;       // a header or a row
  uint64_t start, body, end;
} dialect;

// All are local, and do nothing if there is no `text`.
typedef struct echo {
  spool *text;
  dialect *style;
  const char *copied; // up to here, in the window
} echo;

distscan_status echo_begin(echo *e, const lines *file, const cursor *at);

// Before the window moves on; `copied` must then be set again.
distscan_status echo_up_to(echo *e, const char *end);

// Sets the dialect, even with no `text`, and takes all that comes before `body`. `room` is for a
// row.
distscan_status echo_head(echo *e, const table *t, distscan_op op, const cursor *body,
                          record *room);

// One with no results gets empty cells.
distscan_status echo_row(echo *e, const table *t, const record *row, bool has_results);

#endif
