// The rows of a text, cut into cells. Quotes are as in RFC 4180, and may hold line breaks.
#ifndef APP_FORMATS_TEXT_RECORDS_H
#define APP_FORMATS_TEXT_RECORDS_H

#include "app/formats/text/lines.h"

enum { MAX_COLUMNS = 1 << 16 };

// A space stands for any run of spaces and tabs.
#define SEPARATORS "\t;,| "
#define NO_SEPARATOR '\n'

// In the window, less the spaces and the quotes around it.
typedef struct cell {
  const char *text;
  size_t length;
  bool quoted;
} cell;

typedef struct record {
  uint64_t line;
  const char *text;
  bool is_comment;      // its cells are those after the #
  size_t count, filled; // a blank line has no cells; `filled` counts those that are not empty
  cell *cells;          // room for MAX_COLUMNS
} record;

// A row may leave off the empty cells at its end.
static inline const cell *cell_at(const record *row, size_t column) {
  static const cell empty = {"", 0, false};
  return column < row->count ? &row->cells[column] : &empty;
}

// Takes the one at the cursor, which must hold a line.
distscan_status next_record(cursor *at, char separator, record *row);

// Copies it with its doubled quotes made single. Needs room for a NUL too. Gives its length.
size_t copy_cell(const cell *c, char *to);

// The cells of a row's key columns, copied, with a NUL between each two.
typedef struct row_key {
  const char *text;
  size_t length;
} row_key;
enum { MAX_KEY_BYTES = 2 * MAX_LINE_BYTES };

// Where another cell could be put after it.
const char *end_of_cell(const cell *c, char separator);

// For messages: as much of the start of a text as suits one, up to any line break.
int shown_length(const char *text, size_t length);
#define SHOWN(text, length) shown_length(text, length), text
#define AT_LINE "%s, line %" PRIu64 ": "

#endif
