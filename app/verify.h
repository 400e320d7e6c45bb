// Checks a scan against a serial loop in wider arithmetic, which shares no code with the library.
#ifndef APP_VERIFY_H
#define APP_VERIFY_H

#include "app/world.h"

typedef struct claim {
  const distscan_options *options; // with out_dtype set
  const void *in;
  const void *out;             // NULL to check only the total
  uint64_t first, count;       // where the shard lies in the whole array
  const distscan_value *total; // NULL to check only the output
  bool rounded_twice;          // a float32 sum that went through a fixup
  bool summed_in_float32;      // a peer's, which has no wider carry
} claim;

// Collective over `comm`, whose ranks hold the shards in order. Names the first wrong element.
distscan_status verify(MPI_Comm comm, const claim *scan);

#endif
