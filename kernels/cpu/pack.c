// Copies between a strided array and the same elements side by side, in host memory.
#include "base/element.h"
#include "kernels/backend.h"

DS_ALWAYS_INLINE void copy_row(size_t size, char *to, int64_t to_step, const char *from,
                               int64_t from_step, int64_t count) {
  for (int64_t i = 0; i < count; i++) memcpy(to + i * to_step, from + i * from_step, size);
}

distscan_status ds_cpu_pack(const ds_packing *packing, void *stream) {
  (void)stream;
  const ds_layout *layout = &packing->layout;
  const uint64_t row = layout->extents[layout->dimensions - 1];
  const int64_t stride = layout->strides[layout->dimensions - 1];
  for (uint64_t first = 0; first < packing->count; first += row) {
    char *strided = (char *)packing->strided + ds_offset_in(layout, first);
    char *packed = (char *)packing->packed + first * layout->size;
    for (size_t size = 1; size <= sizeof(uint64_t); size *= 2) { // unrolled, a loop for each size
      if (size != layout->size) continue;
      if (packing->unpacks)
        copy_row(size, strided, stride, packed, (int64_t)size, (int64_t)row);
      else
        copy_row(size, packed, (int64_t)size, strided, stride, (int64_t)row);
    }
  }
  return DISTSCAN_SUCCESS;
}
