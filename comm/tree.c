#include "comm/tree.h"

#include <string.h>

#include "base/bounds.h"

// Before the step of a distance d, `before` holds the d - 1 ranks before this one.
distscan_status ds_climb_tree(const ds_ranks *ranks, bool reverse, const ds_tree *tree) {
  const int place = ds_place_of(ranks, reverse, ranks->rank);
  for (int64_t distance = 1; distance < ranks->count; distance *= 2) {
    const int to = ds_neighbour_of(ranks, reverse, distance);
    const int from = ds_neighbour_of(ranks, reverse, -distance);
    const bool has_before = distance > 1 && place > 0;
    if (has_before && to != DS_NO_RANK)
      tree->join(tree->state, tree->before, tree->own, tree->outgoing);
    const distscan_status status =
        tree->shift(tree->state, to, has_before ? tree->outgoing : tree->own, from,
                    has_before ? tree->incoming : tree->before);
    if (status) return status;
    if (has_before && from != DS_NO_RANK)
      tree->join(tree->state, tree->incoming, tree->before, tree->before);
  }
  return DISTSCAN_SUCCESS;
}

// ---- In host memory ----

typedef struct piece {
  const ds_ranks *ranks;
  ds_joiner joiner;
  size_t bytes;
} piece;

static distscan_status shift(void *state, int to, const void *sent, int from, void *received) {
  const piece *p = state;
  return ds_shift(p->ranks, to, sent, from, received, p->bytes);
}

static void join(void *state, const void *left, const void *right, void *joined) {
  const piece *p = state;
  if (joined != right) memcpy(joined, right, p->bytes);
  for (size_t at = 0; at < p->bytes; at += p->joiner.bytes)
    p->joiner.join((const char *)left + at, (char *)joined + at, p->joiner.state);
}

distscan_status ds_tree_exscan(const ds_ranks *ranks, bool reverse, ds_joiner joiner,
                               const void *mine, void *before, uint64_t count) {
  const size_t bytes = count * joiner.bytes, most = DS_SHIFT_BYTES / joiner.bytes * joiner.bytes;
  distscan_status status = DISTSCAN_SUCCESS;
  for (size_t at = 0; at < bytes && !status && ranks->count > 1; at += most) {
    piece p = {ranks, joiner, ds_at_most(bytes - at, most)};
    status = ds_climb_tree(ranks, reverse,
                           &(ds_tree){shift, join, &p, (const char *)mine + at, (char *)before + at,
                                      ranks->room, ranks->room + p.bytes});
  }
  if (status || ds_place_of(ranks, reverse, ranks->rank) == 0) memset(before, 0, bytes);
  return status;
}
