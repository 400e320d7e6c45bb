// Brings the rows of each key together, so that groups are segments, and puts the results back.
//
// It is a counting sort, and so keeps the order within a group. There may be more rows than memory
// holds: each is first dealt to the block where it belongs, and each block is then put in order.
#ifndef APP_STREAM_GROUPING_H
#define APP_STREAM_GROUPING_H

#include "app/formats/format.h"

// Starts as zeros.
typedef struct grouping {
  uint64_t rows;
  spool blocks;  // a uint32_t for each row
  spool offsets; // in each block, a uint32_t for each of its rows, in the order that they came
} grouping;

// All are local. This takes over `keys`, a uint32_t for each row, and spoils `sizes`, the rows of
// each key. `heads` gets a byte for each sorted row, set if it starts a group.
distscan_status grouping_open(spool *keys, uint64_t sizes[], uint32_t key_count, grouping *g,
                              spool *heads);
void grouping_close(grouping *g);

// Each spools an array with an element for each row. `g` is the grouping.
distscan_status sort_by_group(void *g, array_file *array, spool *sorted);
distscan_status restore_order(void *g, array_file *sorted, spool *restored);

// Which row lies at `place` once they are sorted.
distscan_status find_row(grouping *g, uint64_t place, uint64_t *row);

#endif
