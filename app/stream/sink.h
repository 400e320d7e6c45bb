// An array to write in parts, in any format.
//
// Each rank writes a binary file for itself. Text, netCDF, compressed files, pipes and devices,
// whose elements have no fixed places, go through rank 0; it spools parts that come out of order.
//
// An NFS client that has a page in its cache writes all of it back, over the bytes that other nodes
// put there. So no rank may have read a page: the file is open only for writing, which stops the
// client from reading one for its own sake, and rank 0 drops what the header has cached.
#ifndef APP_STREAM_SINK_H
#define APP_STREAM_SINK_H

#include "app/common/world.h"
#include "app/formats/output.h"

typedef struct sink {
  // With no format there is no output; with no target, it stays in rank 0's spool. The target is
  // shared with every rank, open on rank 0, and left for it to commit.
  output_file file;
  bool verified;
  bool is_scratch; // no other node, and no later run, will read it
  bool continues;  // an earlier run's file
  spool spooled;

  bool in_order, mapped, is_open;
  int descriptor;
  uint64_t digest; // of what this rank has written, if it is to be verified
  void *piece;
} sink;

static inline bool by_each_rank(const sink *s) { return s->file.target && has_places(&s->file); }
static inline bool sink_takes_turns(const sink *s) {
  return s->file.kind && !by_each_rank(s) && world_size() > 1;
}

// Collective. The fields after `spooled` start as zeros. `in_order` promises that each rank's parts
// follow the lower ranks', and each turn's the turn before.
distscan_status sink_open(bool in_order, sink *s);

// Local, and for any thread, unless the ranks take turns. Then every rank must end its turn
// of writes, even failed ones, with sink_serve.
distscan_status sink_write(sink *s, const array_part *part);
distscan_status sink_serve(sink *s, distscan_status status);

// Collective, if each rank writes for itself. Gets what has been written to the storage. Passes on
// a `status` that has already failed.
distscan_status sink_sync(const sink *s, distscan_status status);

// Collective. Once every part is written, gets them to the storage. A file that is to be verified,
// and that each rank wrote for itself, is then read back from there.
distscan_status sink_finish(sink *s);
void sink_close(sink *s);

#endif
