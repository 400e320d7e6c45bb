// Writing the results of a table's columns as rows of text, alone or appended to the table.
#ifndef APP_FORMATS_TEXT_ROWS_H
#define APP_FORMATS_TEXT_ROWS_H

#include "app/formats/output.h"
#include "app/formats/text/contents.h"

typedef struct result_column {
  array_file *values;
  array_file *gaps; // NULL, or for decimals a bool for each result that is missing
} result_column;

typedef struct row_range {
  int first_part, end_part; // the files that they came from
  uint64_t first, end;
} row_range;

// Local. There is a result for each of the table's columns.
distscan_status write_rows(output_file *out, table_contents *table_read, bool appends,
                           const result_column results[], row_range range);

#endif
