#include "kernels/cpu/generic.h"

#include "kernels/operators/segments.h"

// ---- A block, stretch by stretch ----

static size_t in_memory(const ds_row_block *block, size_t row) {
  return ds_row_in_memory(block->rows, row, block->params->reverse);
}

// Rows are counted in the order of the scan.
static size_t end_of_stretch(const ds_row_block *block, size_t row, size_t column) {
  if (block->groups) return row + 1;
  if (!block->params->keys.values && !block->params->batch.period) return block->rows;
  while (++row < block->rows && !block->heads[in_memory(block, row) * block->width + column]) {
  }
  return row;
}

static void scan_stretch(const ds_row_block *block, size_t row, size_t end, size_t column) {
  const size_t size = block->acc_size;
  ds_stretch stretch = {.block = block, .row = in_memory(block, row), .column = column};
  const uint64_t scan = column + (block->groups ? block->groups[stretch.row] * block->lines : 0);
  ds_carry *carry = ds_carry_in(block->carries, (int64_t)scan, DS_CARRY_BYTES(size));
  const bool is_head = block->heads[stretch.row * block->width + column];
  const ds_carry *before = is_head ? block->params->generic.init : carry;
  stretch.count = end - row, stretch.has_value = ds_has_value(before);
  memcpy(&stretch.running, ds_accumulator_of(before, size), size);
  block->generic->scan(&stretch);
  memcpy(ds_accumulator_of(carry, size), &stretch.running, size);
  carry->filled = 1, carry->restarts |= is_head;
}

bool ds_generic_row_loop(const ds_row_block *block) {
  for (size_t column = 0; column < block->width; column++) {
    for (size_t row = 0, end; row < block->rows; row = end) {
      end = end_of_stretch(block, row, column);
      scan_stretch(block, row, end, column);
    }
  }
  return false;
}

// ---- A user's operator ----

// Moves each of `count` values one step on, and puts `first` before them.
static void delay(char *values, ptrdiff_t step_bytes, size_t count, size_t size,
                  const void *first) {
  const ptrdiff_t last = (ptrdiff_t)(count - 1) * step_bytes;
  if (step_bytes == (ptrdiff_t)size)
    memmove(values + size, values, (size_t)last);
  else if (step_bytes == -(ptrdiff_t)size && count > 1)
    memmove(values + last, values + last + size, (size_t)-last);
  else
    for (ptrdiff_t at = last; at != 0; at -= step_bytes)
      memcpy(values + at, values + at - step_bytes, size);
  memcpy(values, first, size);
}

// An exclusive scan always has a value to start from.
static void scan_by_user(ds_stretch *stretch) {
  const ds_row_block *block = stretch->block;
  const size_t size = block->acc_size;
  const size_t offset = (stretch->row * block->width + stretch->column) * size;
  const ptrdiff_t step = (ptrdiff_t)block->width * (block->params->reverse ? -1 : 1);
  const char *in = (const char *)block->in + offset;
  char *out = block->out ? (char *)block->out + offset : NULL;
  const ds_value before = stretch->running;
  const ptrdiff_t skipped = stretch->has_value ? 0 : step * (ptrdiff_t)size;
  if (skipped) memcpy(&stretch->running, in, size);
  if (skipped && out) memcpy(out, &stretch->running, size);
  if (!skipped || stretch->count > 1)
    block->user->loop(&(distscan_block){.count = stretch->count - (skipped != 0),
                                        .in = in + skipped,
                                        .out = out ? out + skipped : NULL,
                                        .running = &stretch->running,
                                        .step = step});
  if (out && block->params->exclusive)
    delay(out, step * (ptrdiff_t)size, stretch->count, size, &before);
}

static void join_by_user(const distscan_function *user, void *left, const void *right) {
  ds_value running, next;
  memcpy(&running, left, user->value_size);
  memcpy(&next, right, user->value_size);
  user->loop(&(distscan_block){.count = 1, .in = &next, .running = &running, .step = 1});
  memcpy(left, &running, user->value_size);
}

static void copy_value(const distscan_function *user, const void *from, void *to) {
  if (from)
    memcpy(to, from, user->value_size);
  else
    memset(to, 0, user->value_size);
}

const ds_generic_functions ds_user_functions = {scan_by_user, join_by_user, copy_value, copy_value};
