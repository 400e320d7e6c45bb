// A libFuzzer target. scripts/fuzz runs one, and replay.c feeds it the inputs that are kept here.
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
  ((condition)                                                                                     \
       ? (void)0                                                                                   \
       : (printf("%s:%d: not %s\n", __FILE__, __LINE__, #condition), fflush(stdout), abort()))

static inline FILE *open_bytes(const void *data, size_t size) {
  FILE *file = size > 0 ? fmemopen((void *)data, size, "r") : fopen("/dev/null", "r");
  REQUIRE(file);
  return file;
}

#endif
