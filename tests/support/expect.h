// Checks for a test program of one file without MPI, from any of its threads.
#ifndef TESTS_SUPPORT_EXPECT_H
#define TESTS_SUPPORT_EXPECT_H

#include <distscan_types.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static atomic_int failures;

__attribute__((format(printf, 3, 4))) static bool expect(int line, bool holds, const char *format,
                                                         ...) {
  if (holds) return true;
  char message[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "line %d: %s\n", line, message);
  failures++;
  return false;
}
#define EXPECT(...) expect(__LINE__, __VA_ARGS__)

static inline void expect_status(int line, distscan_status got, distscan_status wanted,
                                 const char *part) {
  expect(line, got == wanted && (!got || strstr(distscan_last_error(), part)),
         "expected status %d (%s), got %d (%s)", wanted, part, got, distscan_last_error());
}
#define EXPECT_STATUS(call, wanted, part) expect_status(__LINE__, call, wanted, part)
#define EXPECT_SUCCESS(call) EXPECT_STATUS(call, DISTSCAN_SUCCESS, "")

#endif
