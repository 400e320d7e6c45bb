// GPUs that write into each other's memory. Each rank has a mailbox, which all the others map.
#ifndef DS_COMM_PEERS_H
#define DS_COMM_PEERS_H

#include "comm/ranks.h"

enum { DS_MAX_PEERS = 256, DS_MAILBOX_BYTES = 16 << 20 };

typedef struct ds_peers {
  void *mailboxes[DS_MAX_PEERS]; // by rank; they start zeroed
  void **table;                  // the same, in the GPU's memory
  bool is_imported[DS_MAX_PEERS];
  uint32_t runs;     // so far
  void *busy_stream; // of the latest run,
  bool is_busy;      // until that is waited for
  bool is_abandoned; // after a failure, which has left the ranks out of step
} ds_peers;

// Collective, once every rank has made its GPU current. Fails with the reason unless each can write
// to every other's memory.
distscan_status ds_open_peers(const ds_ranks *ranks, ds_peers **peers);

// Collective, unless they are abandoned. NULL is ignored.
void ds_close_peers(const ds_ranks *ranks, ds_peers *peers);

#endif
