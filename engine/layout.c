#include "engine/layout.h"

void ds_simplify(ds_layout *layout) {
  int kept = 0;
  for (int i = 0; i < layout->dimensions; i++) {
    uint64_t extent = layout->extents[i];
    if (extent == 1) continue;
    if (kept > 0 && layout->strides[kept - 1] == layout->strides[i] * (int64_t)extent)
      extent *= layout->extents[--kept];
    layout->extents[kept] = extent, layout->strides[kept++] = layout->strides[i];
  }
  if (kept == 0) layout->extents[0] = 1, layout->strides[kept++] = layout->size;
  layout->dimensions = kept;
}

bool ds_view_of(const ds_layout *layout, const uint64_t extents[DS_AXES], ds_view *view) {
  *view = (ds_view){.is_strided = true};
  int dimension = layout->dimensions;
  uint64_t left = 1; // of that dimension, after the axes that it has given
  int64_t stride = 0;
  for (int axis = DS_AXES - 1; axis >= 0; axis--) {
    if (extents[axis] == 1) continue;
    if (left == 1) left = layout->extents[--dimension], stride = layout->strides[dimension];
    if (left % extents[axis] != 0) return false;
    view->strides[axis] = stride;
    left /= extents[axis], stride *= (int64_t)extents[axis];
  }
  return true;
}

static uint64_t step_of(const ds_layout *layout, int i) {
  return (uint64_t)(layout->strides[i] < 0 ? -layout->strides[i] : layout->strides[i]);
}

// The bytes that an element and the steps shorter than `limit` reach over.
static uint64_t span_below(const ds_layout *layout, uint64_t limit) {
  uint64_t span = layout->size;
  for (int i = 0; i < layout->dimensions; i++)
    if (step_of(layout, i) < limit) span += step_of(layout, i) * (layout->extents[i] - 1);
  return span;
}

bool ds_may_overlap_itself(const ds_layout *layout) {
  for (int i = 0; i < layout->dimensions; i++) {
    if (step_of(layout, i) < span_below(layout, step_of(layout, i))) return true;
    for (int earlier = 0; earlier < i; earlier++)
      if (step_of(layout, earlier) == step_of(layout, i)) return true;
  }
  return false;
}

static uintptr_t lowest_byte(const void *array, const ds_layout *layout) {
  uintptr_t lowest = (uintptr_t)array;
  for (int i = 0; i < layout->dimensions; i++)
    if (layout->strides[i] < 0) lowest -= step_of(layout, i) * (layout->extents[i] - 1);
  return lowest;
}

// The greatest common divisor of `period` and the steps from `least` up.
static uint64_t common_period(const ds_layout *layout, uint64_t least, uint64_t period) {
  for (int i = 0; i < layout->dimensions; i++) {
    for (uint64_t step = step_of(layout, i) < least ? 0 : step_of(layout, i), rest; step;) {
      rest = period % step;
      period = step, step = rest;
    }
  }
  return period;
}

// Whether the long steps keep each to its own part of a period, as with two fields of a struct.
static bool take_turns(const ds_layout *lower, const ds_layout *higher, uint64_t distance,
                       uint64_t long_step) {
  const uint64_t period = common_period(higher, long_step, common_period(lower, long_step, 0));
  return period > 0 && span_below(lower, long_step) <= distance % period &&
         distance % period + span_below(higher, long_step) <= period;
}

bool ds_may_overlap(const void *one, const ds_layout *one_layout, const void *other,
                    const ds_layout *other_layout) {
  const uintptr_t one_at = lowest_byte(one, one_layout),
                  other_at = lowest_byte(other, other_layout);
  const bool in_order = one_at <= other_at;
  const ds_layout *both[] = {in_order ? one_layout : other_layout,
                             in_order ? other_layout : one_layout};
  const uint64_t distance = in_order ? other_at - one_at : one_at - other_at;
  if (span_below(both[0], UINT64_MAX) <= distance) return false;
  for (int which = 0; which < 2; which++)
    for (int i = 0; i < both[which]->dimensions; i++)
      if (take_turns(both[0], both[1], distance, step_of(both[which], i))) return false;
  return true;
}
