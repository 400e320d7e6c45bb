// How a text is laid out, as its first rows show it. docs/tables.md gives the rules.
#ifndef APP_FORMATS_TEXT_TABLE_H
#define APP_FORMATS_TEXT_TABLE_H

#include "app/formats/format.h"
#include "app/formats/text/records.h"

typedef struct table {
  char separator;
  int column_count;
  size_t columns[MAX_REPEATS], keys[MAX_REPEATS]; // from 0
  char decimal_marks[MAX_REPEATS];                // of the columns; 0 if no row shows it
  size_t fewest_cells, width;                     // in a full row; any past the width must be empty
  bool rest_are_empty;                            // that is why the column was chosen
  bool starts_with_text;                          // so a row could start with a #
  bool has_row_names;                             // a first column that the header leaves out
  bool quotes_all;                                // in its first row

  uint64_t model_line;         // the header, or else the first row; 0 if there is neither
  cursor header, units;        // where they start; all zeros if there is none
  char note[DS_MESSAGE_BYTES]; // on what was guessed
  bool skips_lines;            // besides the header
} table;

// The cell of the header over a column.
static inline const cell *name_over(const table *t, const record *header, size_t column) {
  return cell_at(header, column - t->has_row_names);
}

// Local. Moves the cursor, from the start of the text, past any title, header and units. `row` is
// room.
distscan_status find_table(cursor *at, const table_request *request, bool is_part, record *row,
                           table *t);

#endif
