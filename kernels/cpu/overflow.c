#include "kernels/cpu/overflow.h"

#include <string.h>

#include "kernels/operators.h"

// The first loop has no early exit, so it vectorises; the second runs once in a failing scan.
#define DEFINE_SEARCH(bits)                                                                        \
  static uint##bits##_t step_##bits(uint##bits##_t before, uint##bits##_t after, ds_check check) { \
    return check == DS_CHECK_SIGNED ? DS_SIGNED_OVERFLOW_BITS(before, after - before, after)       \
                                    : DS_UNSIGNED_OVERFLOW_BITS(before, after - before, after);    \
  }                                                                                                \
  static size_t search_##bits(const void *before, const uint##bits##_t *values, size_t count,      \
                              ds_check check) {                                                    \
    const int top = (bits)-1;                                                                      \
    uint##bits##_t start, any = 0;                                                                 \
    memcpy(&start, before, sizeof start);                                                          \
    if (step_##bits(start, values[0], check) >> top) return 0;                                     \
    for (size_t i = 1; i < count; i++) any |= step_##bits(values[i - 1], values[i], check);        \
    if (!(any >> top)) return count;                                                               \
    size_t i = 1;                                                                                  \
    while (!(step_##bits(values[i - 1], values[i], check) >> top)) i++;                            \
    return i;                                                                                      \
  }

DEFINE_SEARCH(32)
DEFINE_SEARCH(64)

size_t ds_first_overflow(const void *before, const void *values, size_t count, size_t size,
                         ds_check check) {
  return size == sizeof(uint32_t) ? search_32(before, values, count, check)
                                  : search_64(before, values, count, check);
}
