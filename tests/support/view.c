#include "tests/support/view.h"

#include <stdlib.h>

#include "tests/support/elements.h"

// Transposed, with ghost cells, as a field of a struct, backwards or broadcast.
static int64_t draw_strides(view *v, unsigned broadcast) {
  int order[VIEW_DIMENSIONS] = {0};
  for (int i = 0; i < v->dimensions; i++) {
    const int other = v->is_packed || one_in(2) ? i : (int)random_below((uint64_t)i + 1);
    order[i] = order[other], order[other] = i;
  }
  int64_t step = (int64_t)ds_size_of(v->dtype) * (v->is_packed || one_in(2) ? 1 : 3);
  for (int place = v->dimensions - 1; place >= 0; place--) {
    const int i = order[place];
    const int64_t extent = v->shape[i] ? (int64_t)v->shape[i] : 1;
    v->strides[i] = 0;
    if (!v->is_packed && broadcast >> i & 1) continue;
    v->strides[i] = !v->is_packed && one_in(4) ? -step : step;
    if (v->strides[i] < 0) v->origin += step * (extent - 1);
    step *= extent + (!v->is_packed && one_in(3));
  }
  return step;
}

void view_open(const fixture *f, view *v, unsigned broadcast, bool on_device) {
  v->count = 1, v->origin = 0;
  for (int i = 0; i < v->dimensions; i++) v->count *= v->shape[i];
  v->is_packed |= one_in(2);
  const size_t bytes = (size_t)draw_strides(v, broadcast);
  placing where = draw_placing();
  where.on_host &= !on_device;
  v->buffer = open_buffer(f, where, v->dtype, bytes / distscan_dtype_size(v->dtype));
  v->image = must_allocate(bytes);
}

void view_close(const fixture *f, const view *v) {
  if (!v->image) return;
  close_buffer(f, &v->buffer);
  free(v->image);
}

void view_set(const view *v, uint64_t index, long double value) {
  int64_t offset = v->origin;
  for (int i = v->dimensions - 1; i >= 0; index /= v->shape[i--])
    offset += (int64_t)(index % v->shape[i]) * v->strides[i];
  set_element(v->dtype, v->image + offset, 0, value);
}

void view_upload(const fixture *f, const view *v) {
  if (v->image) load_buffer(f, &v->buffer, v->image, v->buffer.bytes);
}

void view_expect(const fixture *f, const view *v, const char *what) {
  if (v->image) expect_buffer(&(trial){.f = f}, what, &v->buffer, v->dtype, v->image);
}
