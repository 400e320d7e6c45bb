// An N-d array as the scan sees it. Each rank holds whole rows of `inner` elements, as they lie in
// the file, and the scans that follow one another there are segments of one long scan.
#ifndef APP_STREAM_AXIS_H
#define APP_STREAM_AXIS_H

#include "app/common/parts.h"

typedef struct axis_view {
  array_shape shape; // no dimensions unless there is an --axis
  int axis;
  uint64_t outer, length, inner;
} axis_view;

// Local. `wanted` is a number, which counts from the end if it is negative, or one of the `names`
// that the input has for its dimensions.
distscan_status view_along(const array_shape *shape, const char *names, const char *wanted,
                           axis_view *view);

// Whether there is other than exactly one scan.
static inline bool has_many_scans(const axis_view *view) {
  return view->shape.dimensions > 0 && view->outer * view->inner != 1;
}

// The elements that a rank's part must be a multiple of.
static inline uint64_t row_items(const axis_view *view) { return view->inner ? view->inner : 1; }

typedef struct axis_starts {
  distscan_dtype dtype;
  distscan_value value;
  void *room; // for a chunk with them
} axis_starts;

static inline uint64_t most_rows_with_starts(const axis_view *view, uint64_t rows) {
  return rows + rows / view->length + 1;
}

// Local. Makes the offsets form of a chunk of an inclusive scan: the start goes before each scan,
// or in reverse after it. Gives the chunk of the output that is then in `starts->room`.
chunk insert_starts(const axis_view *view, bool reverse, const axis_starts *starts,
                    const chunk *part, const void *inclusive);

// Where that puts the element at `index` of the inclusive scan.
uint64_t index_with_starts(const axis_view *view, bool reverse, uint64_t index);

#endif
