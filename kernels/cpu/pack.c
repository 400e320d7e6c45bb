// Copies in host memory: plain ones, and between a strided array and its elements side by side.
#include "kernels/cpu/pack.h"

#include "base/element.h"
#include "kernels/cpu/driver.h"

enum { BYTES_PER_THREAD = 512 << 10, PIECE_ITEMS = 1 << 15 };

DS_ALWAYS_INLINE void copy_row(size_t size, bool unpacks, char *strided, int64_t stride,
                               char *packed, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    char *one = strided + i * stride, *other = packed + i * (int64_t)size;
    memcpy(unpacks ? one : other, unpacks ? other : one, size);
  }
}

#define COPY_ROW(size) copy_row(size, packing->unpacks, strided, stride, packed, (int64_t)some)

void ds_pack_part(const void *shared, uint64_t first, uint64_t count) {
  const ds_packing *packing = shared;
  const ds_layout *layout = &packing->layout;
  const uint64_t row = layout->extents[layout->dimensions - 1], end = first + count;
  const int64_t stride = layout->strides[layout->dimensions - 1];
  for (uint64_t some = ds_at_most(row - first % row, count); first < end;
       first += some, some = ds_at_most(row, end - first)) {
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
}

void ds_cpu_pack(ds_team *team, const ds_packing *packing) {
  ds_share_out(team, ds_threads_for(team, packing->count * packing->layout.size / BYTES_PER_THREAD),
               packing->count, PIECE_ITEMS, ds_pack_part, packing);
}

typedef struct copying {
  char *to;
  const char *from;
} copying;

static void copy_piece(const void *shared, uint64_t first, uint64_t count) {
  const copying *c = shared;
  memcpy(c->to + first, c->from + first, count);
}

// One piece for each thread, since memcpy bypasses the cache only for long ones.
void ds_cpu_copy(ds_team *team, void *to, const void *from, size_t bytes) {
  const int threads = ds_threads_for(team, bytes / BYTES_PER_THREAD);
  ds_share_out(team, threads, bytes, ds_divide_up(bytes, threads * DS_CACHE_LINE) * DS_CACHE_LINE,
               copy_piece, &(copying){to, from});
}
