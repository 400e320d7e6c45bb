// An exclusive scan over p ranks in ceil(log2 p) steps, by recursive doubling. Operands stay in
// rank order, and how they are grouped depends on p and the rank alone.
#ifndef DS_COMM_TREE_H
#define DS_COMM_TREE_H

#include "comm/ranks.h"

// The records may lie in any memory, since only the two functions touch them.
typedef struct ds_tree {
  // As ds_shift.
  distscan_status (*shift)(void *state, int to, const void *sent, int from, void *received);
  // `joined` becomes left-then-right. It may be `right`.
  void (*join)(void *state, const void *left, const void *right, void *joined);
  void *state;
  const void *own;
  void *before;              // the result; the first rank's is left as it was
  void *outgoing, *incoming; // room for as many records
} ds_tree;

// Collective.
distscan_status ds_climb_tree(const ds_ranks *ranks, bool reverse, const ds_tree *tree);

// Collective. As ds_exscan, for ranks that can shift.
distscan_status ds_tree_exscan(const ds_ranks *ranks, bool reverse, ds_joiner joiner,
                               const void *mine, void *before, uint64_t count);

#endif
