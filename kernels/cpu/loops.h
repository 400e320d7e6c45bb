// The CPU's inner loops, each over one block of elements, and their portable form.
#ifndef DS_KERNELS_CPU_LOOPS_H
#define DS_KERNELS_CPU_LOOPS_H

#include <stddef.h>

#include "kernels/job.h"

typedef struct ds_block {
  const void *in;
  void *out;
  size_t count;
  ds_check check;
  bool exclusive;
  bool bypass_cache; // a hint: the output is too large to stay there
} ds_block;

// Reduce and scan advance `carry` over the block. They total the block apart from the carry, so
// that a float sum's rounding error grows with the number of blocks, not of elements.
typedef struct ds_cpu_loops {
  void (*reduce)(const ds_block *block, ds_carry *carry);
  // Returns false if it has ruled out an overflow.
  bool (*scan)(const ds_block *block, ds_carry *carry);
  void (*fixup)(const ds_block *block, const ds_carry *offset);
} ds_cpu_loops;

// Defines NAME_portable_loops. Needs DS_DEFINE_CARRY_FUNCTIONS(NAME) first.
#define DS_DEFINE_PORTABLE_LOOPS(name)                                                             \
  static void name##_reduce(const ds_block *block, ds_carry *carry) {                              \
    const name##_in *in = block->in;                                                               \
    name##_acc total = name##_identity();                                                          \
    for (size_t i = 0; i < block->count; i++) total = name##_combine(total, name##_lift(in[i]));   \
    *carry = name##_carry_of(name##_combine(name##_value_of(carry), total));                       \
  }                                                                                                \
  static bool name##_scan(const ds_block *block, ds_carry *carry) {                                \
    const ds_block own = *block; /* stores cannot alias a copy */                                  \
    const name##_in *in = own.in;                                                                  \
    name##_out *out = own.out;                                                                     \
    const name##_acc before_block = name##_value_of(carry);                                        \
    name##_acc running = name##_identity();                                                        \
    for (size_t i = 0; i < own.count; i++) {                                                       \
      const name##_acc before = running;                                                           \
      running = name##_combine(before, name##_lift(in[i]));                                        \
      out[i] = name##_lower(name##_combine(before_block, own.exclusive ? before : running));       \
    }                                                                                              \
    *carry = name##_carry_of(name##_combine(before_block, running));                               \
    return true;                                                                                   \
  }                                                                                                \
  static void name##_fixup(const ds_block *block, const ds_carry *offset) {                        \
    name##_out *out = block->out;                                                                  \
    const name##_acc before = name##_value_of(offset);                                             \
    for (size_t i = 0, count = block->count; i < count; i++)                                       \
      out[i] = name##_lower(name##_combine(before, name##_raise(out[i])));                         \
  }                                                                                                \
  static const ds_cpu_loops name##_portable_loops = {name##_reduce, name##_scan, name##_fixup};

#endif
