#include "kernels/cpu/fused.h"

static bool is_in_pieces(const ds_row_block *block) {
  return block->width < block->params->batch.inner && block->rows > 1;
}

// The block's row that ends its scans, where an operand has no next element; else one past all.
static size_t end_in(const ds_user_code *user, const ds_row_block *block) {
  const ds_params *params = block->params;
  const uint64_t end = ds_turned(params, params->count - 1, params->count) - block->first_row;
  return user->reads_next && end < block->rows ? end : block->rows;
}

// Copies the parameters, with each operand moved to the element `at`.
static const void *aimed_at(const ds_user_code *user, const ds_params *params, uint64_t at,
                            bool is_end, void *copy) {
  static const uint64_t zeros[DS_GENERIC_WIDTH];
  const int64_t to_next = (int64_t)params->batch.inner * (params->reverse ? -1 : 1);
  memcpy(copy, params->generic.parameters, user->parameter_size);
  for (int i = 0; i < user->reads + user->writes; i++) {
    const distscan_operand *operand = &user->operands[i];
    const bool is_next = operand->access == DISTSCAN_READ_NEXT;
    const int64_t index = (int64_t)at + (is_next ? to_next : 0);
    const char *element = is_next && is_end
                              ? (const char *)zeros
                              : ds_operand_in(copy, operand) + index * operand->element_size;
    memcpy((char *)copy + operand->offset, &element, sizeof element);
  }
  return copy;
}

// Calls a load or a store on each piece or, with none, copies it.
static void move_pieces(const ds_operator *op, const ds_row_block *block, bool loads, char *room) {
  const ds_params *params = block->params;
  const distscan_function *function = loads ? &op->user->load : &op->user->store;
  const size_t size = op->out_size, end = end_in(op->user, block);
  ds_value copy[DISTSCAN_MAX_PARAMETER_SIZE / sizeof(ds_value)];
  for (size_t row = 0, rows; row < block->rows; row += rows, room += rows * block->width * size) {
    rows = is_in_pieces(block) || row == end ? 1 : (row < end ? end : block->rows) - row;
    const uint64_t at = block->first + row * params->batch.inner;
    distscan_block piece = {.count = rows * block->width,
                            .in = loads ? NULL : room,
                            .out = loads ? room : NULL,
                            .step = 1,
                            .parameters = params->generic.parameters,
                            .first = params->generic.first_index + at};
    if (ds_has_operands(op))
      piece.parameters = aimed_at(op->user, params, piece.first, row == end, copy), piece.first = 0;
    if (function->loop)
      function->loop(&piece);
    else if (loads)
      memcpy(room, (const char *)params->in + at * size, piece.count * size);
    else
      memcpy((char *)params->out + at * size, room, piece.count * size);
  }
}

// A chained chunk keeps all its terms, so that its total and its scan share one load of each.
void ds_load_for_user(const ds_chunk *chunk, uint64_t first, ds_row_block *block) {
  const ds_operator *op = chunk->worker->op;
  ds_strip_room *room = chunk->room;
  if (chunk->has_results && (is_in_pieces(block) || ds_user_stores(op))) block->out = room->results;
  if (!is_in_pieces(block) && !ds_user_loads(op)) return;
  const uint64_t earlier_rows = chunk->is_chained ? first - chunk->first : 0;
  char *terms = room->terms + earlier_rows * chunk->width * op->out_size;
  if (!chunk->is_totalled) move_pieces(op, block, true, terms);
  block->in = terms;
}

void ds_store_for_user(const ds_chunk *chunk, const ds_row_block *block) {
  ds_strip_room *room = chunk->room;
  if (block->out == room->results) move_pieces(chunk->worker->op, block, false, room->results);
}
