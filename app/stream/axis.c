#include "app/stream/axis.h"

#include <string.h>

#include "app/common/number.h"
#include "app/common/words.h"

static distscan_status find_axis(int dimensions, const char *names, const char *wanted,
                                 int32_t *axis) {
  if (parse_number(wanted, DISTSCAN_INT32, axis) == PARSED && *axis < dimensions &&
      *axis >= -dimensions)
    return DISTSCAN_SUCCESS;
  char list[400] = "", name[260];
  for (*axis = 0; sscanf(names, "%259[^/]", name) == 1 && names[strlen(name)]; ++*axis) {
    if (strcmp(name, wanted) == 0) return DISTSCAN_SUCCESS;
    add_to_list(list, sizeof list, name);
    names += strlen(name) + 1;
  }
  return BAD_INPUT("--axis cannot be %s: the input has %d dimension%s%s%s", wanted, dimensions,
                   dimensions == 1 ? "" : "s", *list ? ": " : "", list);
}

distscan_status view_along(const array_shape *shape, const char *names, const char *wanted,
                           axis_view *view) {
  const int dimensions = shape->dimensions;
  int32_t axis = 0;
  const distscan_status status = find_axis(dimensions, names, wanted, &axis);
  if (status) return status;
  *view = (axis_view){
      .shape = *shape, .axis = axis < 0 ? axis + dimensions : axis, .outer = 1, .inner = 1};
  view->length = shape->extents[view->axis];
  uint64_t scans = 1;
  for (int i = 0; i < dimensions; i++) {
    if (i == view->axis) continue;
    // Only an empty array's header can promise so many.
    if (__builtin_mul_overflow(scans, shape->extents[i], &scans) || scans > MAX_ELEMENTS)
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

chunk insert_starts(const axis_view *view, bool reverse, const axis_starts *starts,
                    const chunk *part, const void *inclusive) {
  chunk longer = *part;
  longer.first_row = output_row(view, reverse, part->first_row);
  longer.rows = output_row(view, reverse, part->first_row + part->rows) - longer.first_row;
  const size_t row_bytes = part->width * ds_size_of(starts->dtype);
  const char *from = inclusive;
  for (uint64_t row = 0; row < longer.rows; row++) {
    char *to = (char *)starts->room + row * row_bytes;
    if ((longer.first_row + row) % (view->length + 1) == (reverse ? view->length : 0)) {
      fill_with(starts->dtype, to, &starts->value, part->width);
    } else {
      memcpy(to, from, row_bytes);
      from += row_bytes;
    }
  }
  return longer;
}
