#include "app/axis.h"

#include <string.h>

distscan_status view_along(const array_shape *shape, int axis, axis_view *view) {
  const int dimensions = shape->dimensions;
  if (axis >= dimensions || axis < -dimensions)
    return BAD_INPUT("--axis cannot be %d: the input has %d dimension%s", axis, dimensions,
                     dimensions == 1 ? "" : "s");
  *view = (axis_view){
      .shape = *shape, .axis = axis < 0 ? axis + dimensions : axis, .outer = 1, .inner = 1};
  view->length = shape->extents[view->axis];
  uint64_t scans = 1;
  for (int i = 0; i < dimensions; i++) {
    if (i == view->axis) continue;
    // Only an empty array's header can promise so many.
    if (__builtin_mul_overflow(scans, shape->extents[i], &scans) || scans > UINT64_C(1) << 56)
      return BAD_INPUT("the input has too many scans along axis %d", axis);
    *(i < view->axis ? &view->outer : &view->inner) *= shape->extents[i];
  }
  return DISTSCAN_SUCCESS;
}

// Where the output of the input rows from `row` on begins.
static uint64_t output_row(const axis_view *view, bool reverse, uint64_t row) {
  return row + (reverse ? row : row + view->length - 1) / view->length;
}

uint64_t index_with_starts(const axis_view *view, bool reverse, uint64_t index) {
  return index + (index / view->inner / view->length + !reverse) * view->inner;
}

distscan_status insert_starts(const axis_view *view, bool reverse, const distscan_value *start,
                              const shard *inclusive, shard *offsets) {
  const uint64_t inner = view->inner, rows = view->length + 1;
  *offsets = shard_of(inclusive->dtype, view->outer * rows * inner, row_items(view));
  if (inclusive->whole_count > 0) {
    offsets->first = output_row(view, reverse, inclusive->first / inner) * inner;
    offsets->count =
        output_row(view, reverse, (inclusive->first + inclusive->count) / inner) * inner -
        offsets->first;
  }
  const distscan_status status = shard_allocate(offsets);
  const size_t size = distscan_dtype_size(offsets->dtype);
  const char *from = inclusive->values;
  for (uint64_t at = 0; !status && at < offsets->count; at += inner) {
    char *to = (char *)offsets->values + at * size;
    if ((offsets->first + at) / inner % rows == (reverse ? view->length : 0)) {
      for (uint64_t i = 0; i < inner; i++) memcpy(to + i * size, start, size);
    } else {
      memcpy(to, from, inner * size);
      from += inner * size;
    }
  }
  return status;
}
