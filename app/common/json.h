// Writes indented JSON as it goes.
#ifndef APP_COMMON_JSON_H
#define APP_COMMON_JSON_H

#include <stdbool.h>
#include <stdio.h>

#include "distscan_types.h"

typedef struct json {
  FILE *file;
  int depth;
  bool after_member;
} json;

// `key` is NULL for the root and inside an array. `bracket` is one of {[ and then of ]}.
void json_open(json *out, const char *key, char bracket);
void json_close(json *out, char bracket);

void json_text(json *out, const char *key, const char *text);
void json_null(json *out, const char *key);
void json_bool(json *out, const char *key, bool value);
void json_integer(json *out, const char *key, int64_t value);
// A measurement: null if it is not finite.
void json_real(json *out, const char *key, double value);
void json_thousandths(json *out, const char *key, int64_t thousandths);
// A number as it was printed; a string if that is "nan", "inf" or "-inf".
void json_number(json *out, const char *key, const char *number);

#endif
