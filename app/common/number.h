// Numbers to and from text. The command never sets a locale, so the point is always a point.
#ifndef APP_COMMON_NUMBER_H
#define APP_COMMON_NUMBER_H

#include <stdbool.h>

#include "distscan_types.h"

typedef enum parsed { PARSED, NOT_A_NUMBER, NOT_AN_INTEGER, OUT_OF_RANGE } parsed;

// Room for one element of any type.
typedef union any_element {
  distscan_value real;
  double parts[2];
} any_element;

// Reads all of `text` into one element at `value`. An integer never passes through a double.
// A bool is 0, 1, true or false; and a complex number is as Python writes it: 1.5, 2j or (1-2j).
parsed parse_number(const char *text, distscan_dtype dtype, void *value);

// Whether it has an imaginary part, and is a number.
bool is_written_as_complex(const char *text);

// Completes "'TEXT' ..." for a result other than PARSED, and is followed by the type's name.
const char *parse_complaint(parsed result);

// Takes 1000000, 1e9, 2.5e6 or 2^30.
bool parse_count(const char *text, uint64_t *count);

// Takes 65536, 64K, 1.5G or 2GiB; each unit is 1024 of the one before.
bool parse_size(const char *text, uint64_t *bytes);

enum { NUMBER_BYTES = 56 }; // room for any, and one character more

// Writes values[i] with no NUL, and gives its end. A float gets as few digits as read back the
// same, and always looks like a float.
char *print_number(char *at, distscan_dtype dtype, const void *values, uint64_t i);

// Wide enough for any 64-bit integer.
long double exact_number_at(distscan_dtype dtype, const void *values, uint64_t i);

// A decimal is an int64 that counts units of its last place.
enum { MAX_PLACES = 18 };
typedef struct fixed_point {
  int64_t units;
  int places;
} fixed_point;

extern const int64_t powers_of_ten[MAX_PLACES + 1];

// Takes -12.50, which has two places, and 1.25e3, which has none.
parsed parse_fixed_point(const char *text, fixed_point *value);
// False if it has more places already, or would no longer fit.
bool give_places(fixed_point *value, int places);
// As print_number.
char *print_fixed_point(char *at, fixed_point value);

typedef struct number_text {
  char text[NUMBER_BYTES];
} number_text;

number_text format_number(distscan_dtype dtype, const void *value);

#endif
