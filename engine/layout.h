// Arrays with strides: their simplest form, and which bytes they may share.
#ifndef DS_ENGINE_LAYOUT_H
#define DS_ENGINE_LAYOUT_H

#include "kernels/params.h"

// Of a layout that is not empty: drops the extents of 1, and merges dimensions that step as one.
void ds_simplify(ds_layout *layout);

// The rest take simplified layouts.
static inline bool ds_is_packed(const ds_layout *layout) {
  return layout->dimensions == 1 && layout->strides[0] == layout->size;
}

// These two may also say so of arrays whose dimensions interleave, and never meet.
bool ds_may_overlap_itself(const ds_layout *layout);
bool ds_may_overlap(const void *one, const ds_layout *one_layout, const void *other,
                    const ds_layout *other_layout);

// Whether one stride serves each axis of a batch that has these extents, and if so, which.
bool ds_view_of(const ds_layout *layout, const uint64_t extents[DS_AXES], ds_view *view);

#endif
