#include "comm/callbacks.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "comm/agree.h"

// For every rank's part of one message. A longer message goes in pieces.
enum { ROOM_BYTES = 1 << 22 };
_Static_assert(ROOM_BYTES >= 2 * DS_SHIFT_BYTES, "shifts use it too");

typedef struct callback_link {
  distscan_transport callbacks;
  int failure;        // the first code that was not 0
  const char *failed; // the callback that gave it
  size_t max_bytes;   // of one rank's part
  char *gathered;
  int neighbours[]; // the ranks on this node
} callback_link;

static callback_link *link_of(const ds_ranks *ranks) { return ranks->link; }

// After a failure the ranks may be out of step, and would take one message for another.
static distscan_status check_link(const ds_ranks *ranks) {
  const callback_link *link = link_of(ranks);
  if (!link->failure) return DISTSCAN_SUCCESS;
  return DS_FAIL(DISTSCAN_ERROR_COMMUNICATION,
                 "the transport's %s failed with code %d; create a new context", link->failed,
                 link->failure);
}

static distscan_status gather(const ds_ranks *ranks, const void *mine, size_t bytes) {
  callback_link *link = link_of(ranks);
  if (link->failure) return check_link(ranks);
  link->failed = "allgather";
  link->failure = link->callbacks.allgather(link->callbacks.state, mine, link->gathered, bytes);
  return check_link(ranks);
}

static distscan_status shift(const ds_ranks *ranks, int to, const void *sent, int from,
                             void *received, size_t bytes) {
  callback_link *link = link_of(ranks);
  if (link->failure) return check_link(ranks);
  link->failed = "send_receive";
  link->failure =
      link->callbacks.send_receive(link->callbacks.state, to, sent, from, received, bytes);
  return check_link(ranks);
}

// Of the latest gather.
static char *part_of(const ds_ranks *ranks, int rank, size_t bytes) {
  return link_of(ranks)->gathered + (size_t)rank * bytes;
}

// Joins the parts of the first `places` ranks, strictly left to right, and gives the result.
static const char *fold(const ds_ranks *ranks, bool reverse, ds_joiner joiner, size_t bytes,
                        int places) {
  const char *left = part_of(ranks, ds_place_of(ranks, reverse, 0), bytes);
  for (int place = 1; place < places; place++) {
    char *right = part_of(ranks, ds_place_of(ranks, reverse, place), bytes);
    for (size_t at = 0; at < bytes; at += joiner.bytes)
      joiner.join(left + at, right + at, joiner.state);
    left = right;
  }
  return left;
}

static size_t smaller(size_t left, size_t right) { return left < right ? left : right; }

static distscan_status broadcast(const ds_ranks *ranks, int root, void *data, size_t bytes) {
  const size_t most = link_of(ranks)->max_bytes;
  for (size_t at = 0; at < bytes; at += most) {
    const size_t some = smaller(bytes - at, most);
    const distscan_status status = gather(ranks, (char *)data + at, some);
    if (status) return status;
    memcpy((char *)data + at, part_of(ranks, root, some), some);
  }
  return DISTSCAN_SUCCESS;
}

static distscan_status minimum(const ds_ranks *ranks, int *values, int count) {
  const size_t bytes = (size_t)count * sizeof *values;
  const distscan_status status = gather(ranks, values, bytes);
  for (int rank = 0; rank < ranks->count && !status; rank++) {
    const int *theirs = (const int *)part_of(ranks, rank, bytes);
    for (int i = 0; i < count; i++)
      if (theirs[i] < values[i]) values[i] = theirs[i];
  }
  return status;
}

static distscan_status allreduce(const ds_ranks *ranks, ds_joiner joiner, void *record) {
  const distscan_status status = gather(ranks, record, joiner.bytes);
  if (!status) memcpy(record, fold(ranks, false, joiner, joiner.bytes, ranks->count), joiner.bytes);
  return status;
}

static distscan_status exscan(const ds_ranks *ranks, bool reverse, ds_joiner joiner,
                              const void *mine, void *before, uint64_t count) {
  const size_t bytes = count * joiner.bytes;
  const size_t most = link_of(ranks)->max_bytes / joiner.bytes * joiner.bytes;
  const int place = ds_place_of(ranks, reverse, ranks->rank);
  for (size_t at = 0; at < bytes; at += most) {
    const size_t some = smaller(bytes - at, most);
    const distscan_status status = gather(ranks, (const char *)mine + at, some);
    if (status) return status;
    memcpy((char *)before + at, fold(ranks, reverse, joiner, some, place), some);
  }
  return DISTSCAN_SUCCESS;
}

static distscan_status gather_on_node(const ds_ranks *ranks, const void *mine, void *all,
                                      size_t bytes) {
  const distscan_status status = gather(ranks, mine, bytes);
  for (int i = 0; i < ranks->node_count && !status; i++)
    memcpy((char *)all + (size_t)i * bytes, part_of(ranks, link_of(ranks)->neighbours[i], bytes),
           bytes);
  return status;
}

static void close_link(const ds_ranks *ranks) {
  free(link_of(ranks)->gathered);
  free(ranks->link);
}

typedef struct greeting {
  int rank, ranks;
  uint64_t host, can_shift;
} greeting;

// Checks the ranks' numbers, and takes those with this host name for this node's.
static distscan_status greet(ds_ranks *ranks) {
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, HOST_NAME_MAX);
  const greeting mine = {ranks->rank, ranks->count, ds_text_setting(host),
                         link_of(ranks)->callbacks.send_receive != NULL};
  if (mine.can_shift) ranks->room = link_of(ranks)->gathered;
  const distscan_status status = gather(ranks, &mine, sizeof mine);
  for (int rank = 0; rank < ranks->count && !status; rank++) {
    const greeting *theirs = (const greeting *)part_of(ranks, rank, sizeof mine);
    if (theirs->rank != rank || theirs->ranks != ranks->count)
      return DS_FAIL(DISTSCAN_ERROR_MISMATCH,
                     "the transport's allgather gave rank %d of %d where rank %d of %d belongs; it "
                     "must give the ranks in order",
                     theirs->rank, theirs->ranks, rank, ranks->count);
    if (theirs->can_shift != mine.can_shift)
      return DS_FAIL(DISTSCAN_ERROR_MISMATCH, "only some ranks' transports have a send_receive");
    if (rank == ranks->rank) ranks->node_rank = ranks->node_count;
    if (theirs->host == mine.host) link_of(ranks)->neighbours[ranks->node_count++] = rank;
  }
  return status;
}

distscan_status ds_open_callbacks(const distscan_transport *callbacks, ds_ranks *ranks) {
  static const ds_transport transport = {.exchange = DISTSCAN_EXCHANGE_GATHER,
                                         .check_link = check_link,
                                         .broadcast = broadcast,
                                         .minimum = minimum,
                                         .allreduce = allreduce,
                                         .exscan = exscan,
                                         .gather_on_node = gather_on_node,
                                         .shift = shift,
                                         .close_link = close_link};
  if (callbacks->rank < 0 || callbacks->rank >= callbacks->ranks)
    return DS_BAD_ARGUMENT("distscan_transport says that this is rank %d of %d", callbacks->rank,
                           callbacks->ranks);
  if (!callbacks->allgather) return DS_BAD_ARGUMENT("distscan_transport.allgather is NULL");
  *ranks = DS_ONE_RANK;
  if (callbacks->ranks == 1) return DISTSCAN_SUCCESS;

  const size_t count = (size_t)callbacks->ranks, share = ROOM_BYTES / count;
  const size_t max_bytes = share > DS_MAX_RECORD_BYTES ? share : DS_MAX_RECORD_BYTES;
  callback_link *link = malloc(sizeof *link + count * sizeof *link->neighbours);
  if (!link) return DS_OUT_OF_MEMORY();
  *link = (callback_link){
      .callbacks = *callbacks, .max_bytes = max_bytes, .gathered = malloc(count * max_bytes)};
  *ranks = (ds_ranks){
      .transport = &transport, .link = link, .rank = callbacks->rank, .count = callbacks->ranks};
  const distscan_status status = link->gathered ? greet(ranks) : DS_OUT_OF_MEMORY();
  if (status) ds_close_link(ranks);
  return status;
}
