// A shard that lies in a larger buffer, with strides drawn at random.
#ifndef TESTS_SUPPORT_VIEW_H
#define TESTS_SUPPORT_VIEW_H

#include "tests/support/trial.h"

enum { VIEW_DIMENSIONS = 4 };

typedef struct view {
  distscan_dtype dtype;
  int dimensions;
  uint64_t shape[VIEW_DIMENSIONS], count;
  int64_t strides[VIEW_DIMENSIONS];
  bool is_packed;
  int64_t origin; // of the first element, in bytes
  guarded_buffer buffer;
  char *image; // of the buffer, on the host
} view;

// For a view whose dtype, dimensions and shape are set. `broadcast` has a bit for each dimension
// that may have a stride of 0. It draws as many numbers on every rank.
void view_open(const fixture *f, view *v, unsigned broadcast, bool on_device);
void view_close(const fixture *f, const view *v);

// Sets the element at `index`, counted as in a C array, in the image.
void view_set(const view *v, uint64_t index, long double value);
void view_upload(const fixture *f, const view *v);
// Compares the buffer with the image, the gaps included.
void view_expect(const fixture *f, const view *v, const char *what);

static inline void *view_data(const view *v) { return v->buffer.values + v->origin; }
static inline const int64_t *view_strides(const view *v) {
  return v->is_packed ? NULL : v->strides;
}

#endif
