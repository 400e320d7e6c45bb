// Finds the tile of a line's last head, so that a reduce may leave out those before it. The blocks
// go back from the end, and stop half way: from there on the search would cost more than it saves.
#pragma once

#include "kernels/gpu/device/heads.cuh"
#include "kernels/gpu/device/lanes.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

// Among this thread's share of the elements from `first` to before `end`, in memory.
template <class Key>
__device__ bool has_head(const ds_params &params, uint64_t first, uint64_t end) {
  const Key *keys = static_cast<const Key *>(params.keys.values);
  const int to_earlier = params.reverse ? 1 : -1;
  if (first == 0 && !params.reverse) first++;
  end = min(end, params.count - params.reverse);
  bool found = false;
#pragma unroll 8
  for (uint64_t i = first + threadIdx.x; i < end; i += blockDim.x)
    found |= is_head_between(params, __ldg(keys + i + to_earlier), __ldg(keys + i));
  return found;
}

// `*launch.first_tile_found` starts as 0.
template <class> __global__ void find_last_head(const __grid_constant__ ds_cuda_launch launch) {
  const uint64_t items = launch.level.count; // in a tile
  for (int64_t tile = int64_t{launch.tiles} - 1 - blockIdx.x; tile >= launch.tiles / 2;
       tile -= gridDim.x) {
    uint64_t found;
    load_relaxed(launch.first_tile_found, found);
    if (found >= static_cast<uint64_t>(tile)) return;
    const uint64_t first = in_order<uint64_t>(tile, launch.tiles, launch.params.reverse) * items;
    const bool has_one = with_key_type(launch.params.keys, [&](auto key) {
      return has_head<decltype(key)>(launch.params, first, first + items);
    });
    if (has_one) atomic_max(launch.first_tile_found, tile);
  }
}

} // namespace ds
