#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

char *ds_format(const char *format, ...) {
  char *text = NULL;
  va_list arguments;
  va_start(arguments, format);
  const int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  return length < 0 ? NULL : text;
}

const char *ds_variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}
