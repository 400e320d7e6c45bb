// The ranks of a context, and the collectives on host memory that the rest is built from. A
// transport carries them out; one rank alone needs none.
#ifndef DS_COMM_RANKS_H
#define DS_COMM_RANKS_H

#include <stdbool.h>

#include "distscan_core.h"

enum { DS_MAX_RECORD_BYTES = 4096, DS_SHIFT_BYTES = 3 << 19, DS_NO_RANK = -1 };

// An associative operation on records. It need not commute.
typedef struct ds_joiner {
  size_t bytes; // of a record
  // Replaces `right` by left-then-right. Neither need be aligned.
  void (*join)(const void *left, void *right, const void *state);
  const void *state;
} ds_joiner;

typedef struct ds_ranks {
  const struct ds_transport *transport; // NULL for none
  void *link;                           // the transport's own
  int rank, count;
  int node_rank, node_count; // among those on this rank's node
  char *room;                // for two of the longest shifts; NULL if the transport cannot shift
} ds_ranks;

#define DS_ONE_RANK ((ds_ranks){.count = 1, .node_count = 1})

// Each serves the ds_ function of its name. The collectives are called only for several ranks.
typedef struct ds_transport {
  distscan_exchange exchange; // what its `exscan` is
  distscan_status (*check_link)(const ds_ranks *ranks);
  distscan_status (*broadcast)(const ds_ranks *ranks, int root, void *data, size_t bytes);
  distscan_status (*minimum)(const ds_ranks *ranks, int *values, int count);
  distscan_status (*allreduce)(const ds_ranks *ranks, ds_joiner joiner, void *record);
  distscan_status (*exscan)(const ds_ranks *ranks, bool reverse, ds_joiner joiner, const void *mine,
                            void *before, uint64_t count);
  distscan_status (*gather_on_node)(const ds_ranks *ranks, const void *mine, void *all,
                                    size_t bytes);
  distscan_status (*shift)(const ds_ranks *ranks, int to, const void *sent, int from,
                           void *received, size_t bytes);
  void (*close_link)(const ds_ranks *ranks);
} ds_transport;

static inline distscan_exchange ds_exchange_on_host(const ds_ranks *ranks) {
  return ranks->transport ? ranks->transport->exchange : DISTSCAN_EXCHANGE_GATHER;
}

// This rank's position in the order of a scan. It also gives the rank at a position.
static inline int ds_place_of(const ds_ranks *ranks, bool reverse, int rank) {
  return reverse ? ranks->count - 1 - rank : rank;
}

// The rank that is so many places after this one, or DS_NO_RANK.
static inline int ds_neighbour_of(const ds_ranks *ranks, bool reverse, int64_t distance) {
  const int64_t rank = ranks->rank + (reverse ? -distance : distance);
  return rank >= 0 && rank < ranks->count ? (int)rank : DS_NO_RANK;
}

static inline bool ds_can_shift(const ds_ranks *ranks) { return ranks->room || ranks->count == 1; }

// Between this rank and the two others, either of which may be DS_NO_RANK. Sends and receives at
// once, at most DS_SHIFT_BYTES.
distscan_status ds_shift(const ds_ranks *ranks, int to, const void *sent, int from, void *received,
                         size_t bytes);

// Local. Fails if the transport can no longer be used.
distscan_status ds_check_link(const ds_ranks *ranks);

// ---- The rest are collective ----

distscan_status ds_broadcast(const ds_ranks *ranks, int root, void *data, size_t bytes);

// Both work in place. The second joins in rank order.
distscan_status ds_minimum(const ds_ranks *ranks, int *values, int count);
distscan_status ds_allreduce(const ds_ranks *ranks, ds_joiner joiner, void *record);

// The exclusive scan of each of `count` records, over the ranks. The first rank gets zeros.
distscan_status ds_exscan(const ds_ranks *ranks, bool reverse, ds_joiner joiner, const void *mine,
                          void *before, uint64_t count);

// Over all ranks. `all` gets the record of each rank on this node.
distscan_status ds_gather_on_node(const ds_ranks *ranks, const void *mine, void *all, size_t bytes);

// Leaves only the numbers.
void ds_close_link(ds_ranks *ranks);

#endif
