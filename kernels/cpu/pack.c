// Copies between a strided array and the same elements side by side, in host memory.
#include "base/element.h"
#include "kernels/backend.h"

DS_ALWAYS_INLINE void copy_row(size_t size, bool unpacks, char *strided, int64_t stride,
                               char *packed, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    char *one = strided + i * stride, *other = packed + i * (int64_t)size;
    memcpy(unpacks ? one : other, unpacks ? other : one, size);
  }
}

#define COPY_ROW(size) copy_row(size, packing->unpacks, strided, stride, packed, (int64_t)row)

distscan_status ds_cpu_pack(const ds_packing *packing, void *stream) {
  (void)stream;
  const ds_layout *layout = &packing->layout;
  const uint64_t row = layout->extents[layout->dimensions - 1];
  const int64_t stride = layout->strides[layout->dimensions - 1];
  for (uint64_t first = 0; first < packing->count; first += row) {
    char *strided = (char *)packing->strided + ds_offset_in(layout, first);
    char *packed = (char *)packing->packed + first * layout->size;
    switch (layout->size) {
    case 1: COPY_ROW(1); break;
    case 2: COPY_ROW(2); break;
    case 4: COPY_ROW(4); break;
    case 8: COPY_ROW(8); break;
    default: COPY_ROW(layout->size);
    }
  }
  return DISTSCAN_SUCCESS;
}
