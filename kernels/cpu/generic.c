#include "kernels/cpu/generic.h"

// Rows are counted in the order of the scan.
static size_t in_memory(const ds_row_block *block, size_t row) {
  return ds_row_in_memory(block->rows, row, block->params->reverse);
}

// With groups, each row is a stretch of its own.
bool ds_generic_row_loop(const ds_row_block *block) {
  ds_stretch stretch = {.block = block, .count = block->groups ? 1 : block->rows};
  for (size_t row = 0; row < block->rows; row += stretch.count) {
    stretch.row = in_memory(block, row);
    const uint64_t first = block->groups ? block->groups[stretch.row] * block->lines : 0;
    for (stretch.column = 0; stretch.column < block->width; stretch.column++) {
      stretch.carry = ds_carry_in(block->carries, (int64_t)(first + stretch.column),
                                  DS_CARRY_BYTES(block->acc_size));
      block->generic->scan(&stretch);
      stretch.carry->filled = 1;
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

// Goes on from `from` over rows with no head after the first. An exclusive scan always has a value
// to start from.
static void scan_segment(const ds_stretch *segment, const ds_carry *from) {
  const ds_row_block *block = segment->block;
  const size_t size = block->acc_size;
  const size_t offset = (segment->row * block->width + segment->column) * size;
  const ptrdiff_t step = (ptrdiff_t)block->width * (block->params->reverse ? -1 : 1);
  const char *in = (const char *)block->in + offset;
  char *out = block->out ? (char *)block->out + offset : NULL;
  const ptrdiff_t skipped = ds_has_value(from) ? 0 : step * (ptrdiff_t)size;
  ds_value running;
  memcpy(&running, skipped ? (const void *)in : ds_accumulator_of(from, size), size);
  if (skipped && out) memcpy(out, &running, size);
  if (!skipped || segment->count > 1)
    block->user->loop(&(distscan_block){.count = segment->count - (skipped != 0),
                                        .in = in + skipped,
                                        .out = out ? out + skipped : NULL,
                                        .running = &running,
                                        .step = step,
                                        .parameters = block->user->closure});
  if (out && block->params->exclusive)
    delay(out, step * (ptrdiff_t)size, segment->count, size, ds_accumulator_of(from, size));
  memcpy(ds_accumulator_of(segment->carry, size), &running, size);
}

static void scan_by_user(const ds_stretch *stretch) {
  const ds_row_block *block = stretch->block;
  if (!block->heads) {
    scan_segment(stretch, stretch->carry);
    return;
  }
  const bool *heads = block->heads + stretch->column;
  ds_stretch segment = *stretch;
  for (size_t row = 0, end; row < block->rows; row = end) {
    for (end = row + 1; end < block->rows && !heads[in_memory(block, end) * block->width];) end++;
    segment.row = in_memory(block, row), segment.count = end - row;
    const bool is_head = heads[segment.row * block->width];
    scan_segment(&segment, is_head ? block->params->generic.init : segment.carry);
    segment.carry->restarts |= is_head;
  }
}

static void join_by_user(const distscan_function *user, void *left, const void *right) {
  ds_value running, next;
  memcpy(&running, left, user->value_size);
  memcpy(&next, right, user->value_size);
  user->loop(&(distscan_block){
      .count = 1, .in = &next, .running = &running, .step = 1, .parameters = user->closure});
  memcpy(left, &running, user->value_size);
}

static void copy_value(const distscan_function *user, const void *from, void *to) {
  if (from)
    memcpy(to, from, user->value_size);
  else
    memset(to, 0, user->value_size);
}

const ds_generic_functions ds_user_functions = {scan_by_user, join_by_user, copy_value, copy_value};
