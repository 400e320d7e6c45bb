// Checks a scan against the serial loop of serial.h.
#ifndef APP_VERIFY_H
#define APP_VERIFY_H

#include "app/world.h"

typedef struct claim {
  const distscan_options *options; // with out_dtype set, arrays on the host, and no `outer`
  const void *in;
  const void *out;             // NULL to check only the total
  uint64_t first, count;       // where the shard lies in the whole array, in rows
  const distscan_value *total; // NULL to check only the output
  bool rounded_twice;          // a float sum that went through a fixup
  bool no_wider_carry;         // a peer's, which works in the output's type
  bool serial_sums;            // set by verify: segments and columns may add in one long chain
  int threads;                 // to check the shard with; 0 for this one alone
} claim;

// Collective over `comm`, whose ranks hold the shards in order. Names the first wrong element.
distscan_status verify(MPI_Comm comm, const claim *scan);

#endif
