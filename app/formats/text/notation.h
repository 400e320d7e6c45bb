// How the numbers of a column are written: decimal marks, thousands, signs and currencies.
#ifndef APP_FORMATS_TEXT_NOTATION_H
#define APP_FORMATS_TEXT_NOTATION_H

#include "app/formats/text/records.h"

enum { MAX_CELL_BYTES = 4096 };

// An amount has a currency, spaces between thousands, or an accountant's sign.
typedef enum value_kind { NO_VALUE, AMOUNT, PLAIN_VALUE } value_kind;

// True, false and the words for a missing value are plain. Unless `is_delimited`, a comma or a
// space outside quotes may lie between two cells.
value_kind kind_of_value(const cell *c, bool is_delimited);
static inline bool is_value(const cell *c, bool is_delimited) {
  return kind_of_value(c, is_delimited) != NO_VALUE;
}

bool is_truth_value(const char *text);

// The decimal mark that a cell can only have been written with, or 0.
char decimal_mark_of(const cell *c, char separator);

// Spreadsheets turn to semicolons because they write decimal commas.
static inline char usual_mark(char separator) { return separator == ';' ? ',' : '.'; }

// Of one column in one file. It starts as zeros, but for the first five fields.
typedef struct notation {
  const char *name;
  char separator;
  char decimal_mark; // 0 while it is not known
  bool mark_was_given;
  bool mark_is_certain; // it was given or a cell has shown it, and is not only the usual one

  char doubt[DS_MESSAGE_BYTES]; // about a cell that was read by the usual mark
  bool doubt_is_grave;          // that cell has the other mark
} notation;

// The first that a column has shown. It starts as zeros.
typedef struct currency {
  char symbol[4];
} currency;

// Local. Writes the cell as parse_number takes it, with "nan" for a missing value.
distscan_status spell_plainly(notation *style, currency *unit, const cell *c, uint64_t line,
                              char text[MAX_CELL_BYTES]);

// At the end of the file: fails if a doubt is left.
distscan_status check_notation(const notation *style);

#endif
