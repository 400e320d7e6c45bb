// The cells of one column as numbers, of a type that may not be known until the last.
#ifndef APP_FORMATS_TEXT_VALUES_H
#define APP_FORMATS_TEXT_VALUES_H

#include "app/formats/format.h"
#include "app/formats/text/notation.h"

typedef struct table_column {
  char name[48]; // for messages
  distscan_dtype dtype;
  bool holds_integers; // as floats, and none is rounded
  spool numbers;

  // Decimals are int64s that all count one place. A missing one is 0.
  bool is_decimal, has_gaps;
  int places;
  spool gaps; // a bool for each row, if it has any
} table_column;

// Starts as zeros, but for the first five fields.
typedef struct value_reader {
  table_column *column; // with no dtype while that is open, and then each number is a fixed_point
  decimal_use decimals;
  fixed_point init;
  bool dtype_was_given;
  notation style; // set anew for each file

  currency unit;
  uint64_t count;
  bool has_numbers, has_truths;
  bool has_fractions;           // some value is not written as an integer
  double sum_of_sizes, largest; // of the fixed_points
  const char *largest_in;       // the file's name
  uint64_t largest_line;
  char rounded[DS_MESSAGE_BYTES];  // where the first integer is that a float64 cannot hold
  char too_long[DS_MESSAGE_BYTES]; // about the first that an int64 cannot
} value_reader;

// Both are local. A column whose type was not given ends as bool if its values start with true or
// false, int64 if each is written as an integer, and else as decimals or float64.
distscan_status values_add(value_reader *found, const cell *c, uint64_t line);
distscan_status values_finish(value_reader *found);

#endif
