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

// The first of `values` that the step from the one before it overflows into, or `count`.
static size_t first_overflow(const void *before, const void *values, size_t count, size_t size,
                             ds_check check) {
  return size == sizeof(uint32_t) ? search_32(before, values, count, check)
                                  : search_64(before, values, count, check);
}

void ds_check_outputs(const ds_operator *op, const ds_job *job, uint64_t first, const void *outputs,
                      size_t count, const ds_carry *before, const ds_carry *after) {
  if (!ds_still_checking(job)) return;
  distscan_value start, end;
  op->carry->to_output(before, &start);
  op->carry->to_output(after, &end);
  const char *last = (const char *)outputs + (count - 1) * op->out_size;
  const size_t index = first_overflow(&start, outputs, count, op->out_size, job->check);
  if (index < count || first_overflow(last, &end, 1, op->out_size, job->check) == 0)
    *job->overflow = first + index;
}
