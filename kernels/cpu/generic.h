// The CPU's loops for generic operators, and the calls of a user's functions.
#ifndef DS_KERNELS_CPU_GENERIC_H
#define DS_KERNELS_CPU_GENERIC_H

#include "distscan_functions.h"
#include "kernels/cpu/row_loop.h"
#include "kernels/operators/segments.h"

// Consecutive rows of one column of a block.
typedef struct ds_stretch {
  const ds_row_block *block;
  size_t row, column, count; // the row as it lies in memory
  ds_carry *carry;           // which the loop advances
} ds_stretch;

// The accumulators that these take need not be aligned. `user` is NULL for a built-in operator.
typedef struct ds_generic_functions {
  void (*scan)(const ds_stretch *stretch);
  void (*join)(const distscan_function *user, void *left, const void *right);
  void (*from_output)(const distscan_function *user, const void *value, void *accumulator);
  // Of NULL, for an empty prefix.
  void (*to_output)(const distscan_function *user, const void *accumulator, void *value);
} ds_generic_functions;

extern const ds_generic_functions ds_user_functions;

bool ds_generic_row_loop(const ds_row_block *block);

// A block may hold several lines, as segments of one.
static inline uint64_t ds_next_row_along_axis(const ds_params *params, uint64_t row) {
  if (params->reverse) return (row ? row : params->generic.line_rows) - 1;
  return row + 1 == params->generic.line_rows ? 0 : row + 1;
}

// Defines NAME_functions, for an operator of the shape that operators/generic.h describes.
#define DS_DEFINE_GENERIC_FUNCTIONS(name)                                                          \
  static void name##_scan(const ds_stretch *stretch) {                                             \
    const ds_row_block *block = stretch->block;                                                    \
    const ds_params *params = block->params;                                                       \
    const bool exclusive = params->exclusive, *heads = block->heads;                               \
    const uint64_t way = params->reverse ? UINT64_MAX : 1, step = way * params->batch.inner;       \
    const size_t size = sizeof(name##_acc), head_step = way * block->width;                        \
    uint64_t index = block->first + stretch->row * params->batch.inner + stretch->column;          \
    uint64_t row = name##_traits & DS_LOCATES                                                      \
                       ? ds_row_along_axis(params, block->first_row + stretch->row)                \
                       : 0;                                                                        \
    size_t head = stretch->row * block->width + stretch->column;                                   \
    name##_out *out = block->out ? params->out : NULL;                                             \
    bool has_value = ds_has_value(stretch->carry);                                                 \
    name##_acc running;                                                                            \
    memcpy(&running, ds_accumulator_of(stretch->carry, size), size);                               \
    for (size_t left = stretch->count; left > 0; left--, index += step, head += head_step) {       \
      const name##_acc term =                                                                      \
          name##_from_term(params->conversion, name##_load(params, index), row);                   \
      row = ds_next_row_along_axis(params, row);                                                   \
      if (heads && heads[head]) {                                                                  \
        memcpy(&running, ds_accumulator_of(params->generic.init, size), size);                     \
        has_value = ds_has_value(params->generic.init), stretch->carry->restarts = 1;              \
      }                                                                                            \
      if (out && exclusive) out[index] = has_value ? name##_to_output(running) : name##_start();   \
      running = has_value ? name##_combine(running, term) : term, has_value = true;                \
      if (out && !exclusive) out[index] = name##_to_output(running);                               \
    }                                                                                              \
    memcpy(ds_accumulator_of(stretch->carry, size), &running, size);                               \
  }                                                                                                \
  static void name##_join(const distscan_function *user, void *left, const void *right) {          \
    name##_acc both[2];                                                                            \
    (void)user, memcpy(&both[0], left, sizeof *both), memcpy(&both[1], right, sizeof *both);       \
    both[0] = name##_combine(both[0], both[1]);                                                    \
    memcpy(left, both, sizeof *both);                                                              \
  }                                                                                                \
  static void name##_take(const distscan_function *user, const void *value, void *accumulator) {   \
    name##_out output;                                                                             \
    (void)user, memcpy(&output, value, sizeof output);                                             \
    const name##_acc taken = name##_from_output(output);                                           \
    memcpy(accumulator, &taken, sizeof taken);                                                     \
  }                                                                                                \
  static void name##_give(const distscan_function *user, const void *accumulator, void *value) {   \
    name##_acc given = {0};                                                                        \
    if (accumulator) memcpy(&given, accumulator, sizeof given);                                    \
    const name##_out output = accumulator ? name##_to_output(given) : name##_start();              \
    (void)user, memcpy(value, &output, sizeof output);                                             \
  }                                                                                                \
  static const ds_generic_functions name##_functions = {name##_scan, name##_join, name##_take,     \
                                                        name##_give};

#endif
