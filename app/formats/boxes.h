// Rectangular parts of an N-d array, for files that do not hold it in C order.
#ifndef APP_FORMATS_BOXES_H
#define APP_FORMATS_BOXES_H

#include "app/files/binary.h"
#include "app/files/spool.h"

typedef struct box {
  uint64_t start[MAX_DIMENSIONS], size[MAX_DIMENSIONS];
} box;

// The most whole blocks of `grain`, up to `most_blocks`, that make a tile of consecutive ones.
void tile_of_blocks(const array_shape *shape, const uint64_t grain[], uint64_t most_blocks,
                    uint64_t tile[]);

// The parts, in C order, into which a grid of tiles cuts a box that is not empty.
void first_part(int dimensions, const box *whole, const uint64_t tile[], box *part);
bool next_part(int dimensions, const box *whole, const uint64_t tile[], box *part);

// Reads or writes a box's elements, which lie at `values` in C order.
typedef distscan_status box_mover(void *file, const box *wanted, void *values);

// Moves consecutive elements as the few boxes that they make.
distscan_status move_in_boxes(const array_shape *shape, const array_part *part, box_mover *move,
                              void *file);

// Local. Spools a non-empty array in C order, reading each block of `grain` once.
distscan_status spool_blocks(const layout *stored, const uint64_t grain[MAX_DIMENSIONS],
                             box_mover *read, void *file, spool *ordered);

// Puts `count` elements at `values`, from the one at `first` as they lie in the file.
typedef distscan_status run_reader(void *file, uint64_t first, uint64_t count, void *values);

// The same for an array in Fortran order.
distscan_status spool_fortran(const layout *stored, run_reader *read, void *file, spool *ordered);

#endif
