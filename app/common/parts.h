// Parts of an array, in host memory. The command deals them out evenly.
#ifndef APP_COMMON_PARTS_H
#define APP_COMMON_PARTS_H

#include "app/common/errors.h"
#include "base/bounds.h"
#include "base/names.h"

typedef struct array_part {
  distscan_dtype dtype;
  void *values;
  uint64_t first, count;
} array_part;

enum { MAX_DIMENSIONS = 64 }; // as in NumPy

// Keeps every count of bytes within a file offset.
#define MAX_ELEMENTS (UINT64_C(1) << 56)

typedef struct array_shape {
  int dimensions;
  uint64_t extents[MAX_DIMENSIONS];
} array_shape;

// The elements for each index of the first dimension.
static inline uint64_t items_in_slice(const array_shape *shape) {
  uint64_t items = 1;
  for (int i = 1; i < shape->dimensions; i++) items *= shape->extents[i];
  return items;
}

// What one rank holds in one round, of an array seen as rows of `row_items` elements.
typedef struct chunk {
  uint64_t first_row, rows;
  uint64_t first_column, width, row_items;
} chunk;

// In the array, a chunk of whole rows is one run of elements, and any other has one for each row.
static inline uint64_t count_runs(const chunk *c) {
  return c->width == c->row_items ? c->rows > 0 : c->rows;
}

// `values` holds the whole chunk.
array_part run_of(const chunk *c, uint64_t index, distscan_dtype dtype, const void *values);

void fill_with(distscan_dtype dtype, void *values, const void *value, uint64_t count);

// Local. Aligned, with its pages already mapped, so that no later phase is timed with their faults.
// Release it with free.
distscan_status allocate_elements(distscan_dtype dtype, uint64_t count, void **values);

static inline uint64_t count_parts(uint64_t count, uint64_t most_in_each) {
  return (count + most_in_each - 1) / most_in_each;
}

// Where part `index` starts, of `count` things in even `parts`.
static inline uint64_t part_start(uint64_t count, uint64_t parts, uint64_t index) {
  return count / parts * index + ds_at_most(index, count % parts);
}

#endif
