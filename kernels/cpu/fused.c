#include "kernels/cpu/fused.h"

static bool is_in_pieces(const ds_row_block *block) {
  return block->width < block->params->batch.inner && block->rows > 1;
}

// Calls a load or a store on each piece or, with none, copies it.
static void move_pieces(const ds_operator *op, const ds_row_block *block, bool loads, char *room) {
  const ds_params *params = block->params;
  const distscan_function *function = loads ? &op->user->load : &op->user->store;
  const size_t pieces = is_in_pieces(block) ? block->rows : 1, size = op->out_size;
  const size_t count = block->rows * block->width / pieces;
  for (size_t piece = 0; piece < pieces; piece++, room += count * size) {
    const uint64_t at = block->first + piece * params->batch.inner;
    if (function->loop)
      function->loop(&(distscan_block){.count = count,
                                       .in = loads ? NULL : room,
                                       .out = loads ? room : NULL,
                                       .step = 1,
                                       .parameters = params->generic.parameters,
                                       .first = params->generic.first_index + at});
    else if (loads)
      memcpy(room, (const char *)params->in + at * size, count * size);
    else
      memcpy((char *)params->out + at * size, room, count * size);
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
