// What a scan is said to have done, for the verifier to check.
#ifndef APP_VERIFY_CLAIM_H
#define APP_VERIFY_CLAIM_H

#include "app/common/world.h"

// What the verifier keeps of the earlier rounds of a scan.
typedef struct history {
  void *state;     // to be freed
  uint64_t rounds; // set it to 0 to start another scan
} history;

typedef struct claim {
  const distscan_options *options; // with out_dtype set, arrays on the host, and no `outer`
  const void *in;
  const void *out;       // NULL to check only the total
  uint64_t first, count; // where the shard lies in the whole array, in rows
  const void *total;     // NULL to check only the output
  bool rounded_twice;    // a float sum that went through a fixup
  bool no_wider_carry;   // a peer's, which works in the output's type
  bool serial_sums;      // set by verify: segments and columns may add in one long chain
  int threads;           // to check the shard with; 0 for this one alone
  history *earlier;      // NULL unless the shards are one round's
  uint64_t first_column, columns_left_out; // if the rows are a strip of wider ones
} claim;

#endif
