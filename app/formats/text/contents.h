// Reading the chosen columns and keys of a table, which may come in several files.
#ifndef APP_FORMATS_TEXT_CONTENTS_H
#define APP_FORMATS_TEXT_CONTENTS_H

#include "app/formats/text/dictionary.h"
#include "app/formats/text/echo.h"
#include "app/formats/text/values.h"

// Starts as zeros.
typedef struct table_contents {
  uint64_t rows;
  int column_count;
  table_column columns[MAX_REPEATS];
  bool has_other_columns; // that are filled

  spool heads;       // with sorted keys: a byte for each row, set if it starts a group
  spool key_numbers; // with unsorted ones: a uint32_t for each row
  dictionary keys;

  spool text;        // if the request appends; see echo.h
  dialect *dialects; // of each file
} table_contents;

// Local. Sets the parts' starts. With no `dtype`, each column's is found. Standard error says what
// was guessed or left out. Close the contents whether or not this succeeds.
distscan_status read_table(const part_list *parts, const table_request *request,
                           distscan_dtype dtype, table_contents *contents);
void close_table(table_contents *contents);

#endif
