// The CPU's scalar loops: a few rows of scans side by side, and the fixup.
#ifndef DS_KERNELS_CPU_ROW_LOOP_H
#define DS_KERNELS_CPU_ROW_LOOP_H

#include "kernels/operators/overflow.h"

// The arrays are [rows][width], as they lie in memory.
typedef struct ds_row_block {
  const ds_params *params;
  size_t rows, width;
  const void *in, *coeffs; // the latter as the operator's step takes them
  void *out;               // NULL in a reduce
  const bool *heads;       // NULL, or where the scan meets a new segment
  bool *overflows;         // NULL, or the loop says here which steps do
  ds_carry *carries;       // [width], which the loop advances
  // NULL, or each row's group. Its carries are `lines` after those of the group before.
  const uint32_t *groups;
  uint64_t lines;

  // For a generic operator. A built-in one takes its elements straight from the parameters' arrays.
  const struct ds_generic_functions *generic;
  const distscan_function *user;
  size_t acc_size;
  uint64_t first, first_row; // there, of the lowest element
} ds_row_block;

// Returns whether any step overflows.
typedef bool ds_row_loop(const ds_row_block *block);

static inline size_t ds_row_in_memory(size_t rows, size_t row, bool reverse) {
  return reverse ? rows - 1 - row : row;
}

// Defines NAME_row_loop. Needs DS_DEFINE_CARRY_FUNCTIONS(NAME) first.
#define DS_DEFINE_ROW_LOOP(name)                                                                   \
  DS_INLINE bool name##_column_loop(const ds_row_block own, size_t column, name##_acc init,        \
                                    name##_out shown_init, name##_coeff coeff) {                   \
    const bool reverse = own.params->reverse, exclusive = own.params->exclusive;                   \
    const size_t step = reverse ? -own.width : own.width;                                          \
    size_t i = (reverse ? own.rows - 1 : 0) * own.width + column;                                  \
    name##_out *out = own.out;                                                                     \
    ds_carry *carry = &own.carries[column];                                                        \
    name##_acc running;                                                                            \
    memcpy(&running, carry->accumulator, sizeof running);                                          \
    bool any = false;                                                                              \
    for (size_t row = 0; row < own.rows; row++, i += step) {                                       \
      const name##_in term = ((const name##_in *)own.in)[i];                                       \
      if (name##_traits & DS_RECURS && own.coeffs) coeff = ((const name##_coeff *)own.coeffs)[i];  \
      if (own.groups) {                                                                            \
        memcpy(carry->accumulator, &running, sizeof running);                                      \
        carry = &own.carries[own.groups[ds_row_in_memory(own.rows, row, reverse)] * own.lines +    \
                             column];                                                              \
        memcpy(&running, carry->accumulator, sizeof running);                                      \
      }                                                                                            \
      const bool is_head = own.groups ? !carry->filled : own.heads && own.heads[i];                \
      if (is_head) running = init, carry->filled = 1, carry->restarts = !own.groups;               \
      const name##_acc before = running;                                                           \
      running = name##_step(before, coeff, term, !out);                                            \
      if (out && exclusive) out[i] = is_head ? shown_init : name##_to_output(before);              \
      if (out && !exclusive) out[i] = name##_to_output(running);                                   \
      if (DS_CAN_OVERFLOW(name##_traits) && own.overflows)                                         \
        any |= own.overflows[i] =                                                                  \
            ds_step_overflows(name##_traits, (uint64_t)name##_to_output(before), (uint64_t)coeff,  \
                              (uint64_t)term, sizeof *out, own.params->check);                     \
    }                                                                                              \
    memcpy(carry->accumulator, &running, sizeof running);                                          \
    return any;                                                                                    \
  }                                                                                                \
  static bool name##_row_loop(const ds_row_block *block) {                                         \
    const ds_row_block own = *block; /* stores cannot alias a copy */                              \
    const name##_acc init = name##_value_of(&own.params->init);                                    \
    name##_out shown_init;                                                                         \
    name##_coeff coeff;                                                                            \
    name##_carry_to_output(&own.params->init, &shown_init);                                        \
    memcpy(&coeff, &own.params->constant_coeff, sizeof coeff);                                     \
    bool any = false;                                                                              \
    for (size_t column = 0; column < own.width; column++)                                          \
      any |= name##_column_loop(own, column, init, shown_init, coeff);                             \
    return any;                                                                                    \
  }

// Joins an offset to each of the outputs.
typedef void ds_fixup_loop(void *outputs, size_t count, const ds_carry *offset);

// Defines NAME_fixup, likewise.
#define DS_DEFINE_FIXUP_LOOP(name)                                                                 \
  static void name##_fixup(void *outputs, size_t count, const ds_carry *offset) {                  \
    name##_out *out = outputs;                                                                     \
    const name##_acc before = name##_value_of(offset);                                             \
    for (size_t i = 0; i < count; i++)                                                             \
      out[i] = name##_to_output(name##_combine(before, name##_from_output(out[i])));               \
  }

#endif
