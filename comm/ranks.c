#include "comm/ranks.h"

#include <string.h>

distscan_status ds_check_link(const ds_ranks *ranks) {
  return ranks->transport ? ranks->transport->check_link(ranks) : DISTSCAN_SUCCESS;
}

distscan_status ds_shift(const ds_ranks *ranks, int to, const void *sent, int from, void *received,
                         size_t bytes) {
  if (to == DS_NO_RANK && from == DS_NO_RANK) return DISTSCAN_SUCCESS;
  return ranks->transport->shift(ranks, to, sent, from, received, bytes);
}

distscan_status ds_broadcast(const ds_ranks *ranks, int root, void *data, size_t bytes) {
  return ranks->count > 1 ? ranks->transport->broadcast(ranks, root, data, bytes)
                          : DISTSCAN_SUCCESS;
}

distscan_status ds_minimum(const ds_ranks *ranks, int *values, int count) {
  return ranks->count > 1 ? ranks->transport->minimum(ranks, values, count) : DISTSCAN_SUCCESS;
}

distscan_status ds_allreduce(const ds_ranks *ranks, ds_joiner joiner, void *record) {
  return ranks->count > 1 ? ranks->transport->allreduce(ranks, joiner, record) : DISTSCAN_SUCCESS;
}

distscan_status ds_exscan(const ds_ranks *ranks, bool reverse, ds_joiner joiner, const void *mine,
                          void *before, uint64_t count) {
  const distscan_status status =
      ranks->count > 1 ? ranks->transport->exscan(ranks, reverse, joiner, mine, before, count)
                       : DISTSCAN_SUCCESS;
  if (status || ds_place_of(ranks, reverse, ranks->rank) == 0)
    memset(before, 0, count * joiner.bytes);
  return status;
}

distscan_status ds_gather_on_node(const ds_ranks *ranks, const void *mine, void *all,
                                  size_t bytes) {
  if (ranks->count > 1) return ranks->transport->gather_on_node(ranks, mine, all, bytes);
  memcpy(all, mine, bytes);
  return DISTSCAN_SUCCESS;
}

void ds_close_link(ds_ranks *ranks) {
  if (ranks->link) ranks->transport->close_link(ranks);
  ranks->transport = NULL, ranks->link = NULL, ranks->room = NULL;
}
