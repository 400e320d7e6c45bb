// The CPU's loops for generic operators, and the calls of a user's functions.
#ifndef DS_KERNELS_CPU_GENERIC_H
#define DS_KERNELS_CPU_GENERIC_H

#include "base/element.h"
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

// Where a built-in operator's loop is in its stretch.
typedef struct ds_cursor {
  uint64_t index, step, row; // the last along the axis, if the operator locates
  const bool *heads;
  size_t head, head_step, left;
} ds_cursor;

DS_ALWAYS_INLINE ds_cursor ds_cursor_at(const ds_stretch *stretch, bool locates) {
  const ds_row_block *block = stretch->block;
  const ds_params *params = block->params;
  const uint64_t way = params->reverse ? UINT64_MAX : 1, inner = params->batch.inner;
  return (ds_cursor){.index = block->first + stretch->row * inner + stretch->column,
                     .step = way * inner,
                     .row =
                         locates ? ds_row_along_axis(params, block->first_row + stretch->row) : 0,
                     .heads = block->heads,
                     .head = stretch->row * block->width + stretch->column,
                     .head_step = way * block->width,
                     .left = stretch->count};
}

DS_ALWAYS_INLINE bool ds_is_at_head(const ds_cursor *at) {
  return at->heads && at->heads[at->head];
}

DS_ALWAYS_INLINE void ds_advance(const ds_params *params, ds_cursor *at) {
  at->index += at->step, at->head += at->head_step, at->left--;
  at->row = ds_next_row_along_axis(params, at->row);
}

// Defines NAME_functions, for an operator of the shape that operators/generic.h describes.
#define DS_DEFINE_GENERIC_FUNCTIONS(name)                                                          \
  DS_ALWAYS_INLINE name##_acc name##_term_at(const ds_params *params, uint64_t index,              \
                                             uint64_t row) {                                       \
    return name##_from_term(params->conversion, name##_load(params, index), row);                  \
  }                                                                                                \
  /* Through memcpy it would pass by the stack, and stall. */                                      \
  typedef struct __attribute__((may_alias)) name##_held {                                          \
    name##_acc value;                                                                              \
  } name##_held;                                                                                   \
  DS_ALWAYS_INLINE name##_held *name##_in_carry(const ds_carry *carry) {                           \
    return (name##_held *)ds_accumulator_of(carry, sizeof(name##_acc));                            \
  }                                                                                                \
  /* The two halves go side by side, so that no join waits for the one before it. */               \
  static name##_acc name##_total(const ds_params *params, ds_cursor at) {                          \
    const uint64_t half = at.left / 2 * at.step, end = at.index + half;                            \
    name##_acc first = name##_term_at(params, at.index, 0),                                        \
               second = name##_term_at(params, end, 0);                                            \
    while ((at.index += at.step) != end) {                                                         \
      first = name##_combine(first, name##_term_at(params, at.index, 0));                          \
      second = name##_combine(second, name##_term_at(params, at.index + half, 0));                 \
    }                                                                                              \
    if (at.left % 2) second = name##_combine(second, name##_term_at(params, end + half, 0));       \
    return name##_combine(first, second);                                                          \
  }                                                                                                \
  /* Up to the next head. */                                                                       \
  DS_ALWAYS_INLINE name##_acc name##_follow(const ds_params *params, ds_cursor *at,                \
                                            name##_acc running, name##_out *out, bool exclusive) { \
    for (; at->left > 0 && !ds_is_at_head(at); ds_advance(params, at)) {                           \
      const name##_acc term = name##_term_at(params, at->index, at->row);                          \
      if (out && exclusive) out[at->index] = name##_to_output(running);                            \
      running = name##_combine(running, term);                                                     \
      if (out && !exclusive) out[at->index] = name##_to_output(running);                           \
    }                                                                                              \
    return running;                                                                                \
  }                                                                                                \
  /* Takes the first element of a stretch or a segment. */                                         \
  DS_ALWAYS_INLINE name##_acc name##_open(const ds_params *params, ds_cursor *at,                  \
                                          const ds_carry *from, name##_out *out) {                 \
    const bool has_value = ds_has_value(from);                                                     \
    name##_acc running = name##_term_at(params, at->index, at->row);                               \
    if (out && params->exclusive)                                                                  \
      out[at->index] =                                                                             \
          has_value ? name##_to_output(name##_in_carry(from)->value) : name##_start();             \
    if (has_value) running = name##_combine(name##_in_carry(from)->value, running);                \
    if (out && !params->exclusive) out[at->index] = name##_to_output(running);                     \
    ds_advance(params, at);                                                                        \
    return running;                                                                                \
  }                                                                                                \
  static void name##_scan(const ds_stretch *stretch) {                                             \
    const ds_params *params = stretch->block->params;                                              \
    name##_out *out = stretch->block->out ? params->out : NULL;                                    \
    ds_cursor at = ds_cursor_at(stretch, name##_traits & DS_LOCATES);                              \
    name##_acc running;                                                                            \
    do {                                                                                           \
      const bool is_head = ds_is_at_head(&at);                                                     \
      running = name##_open(params, &at, is_head ? params->generic.init : stretch->carry, out);    \
      stretch->carry->restarts |= is_head;                                                         \
      if (out && !params->exclusive)                                                               \
        running = name##_follow(params, &at, running, out, false);                                 \
      else if (out || at.heads || name##_traits & DS_LOCATES || at.left < 2)                       \
        running = name##_follow(params, &at, running, out, true);                                  \
      else                                                                                         \
        running = name##_combine(running, name##_total(params, at)), at.left = 0;                  \
    } while (at.left > 0);                                                                         \
    name##_in_carry(stretch->carry)->value = running;                                              \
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
