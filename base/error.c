#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[DS_MESSAGE_BYTES];

void ds_set_error(const char *format, ...) {
  char message[DS_MESSAGE_BYTES] = "";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(last_error, message, sizeof message);
}

const char *distscan_last_error(void) { return last_error; }
