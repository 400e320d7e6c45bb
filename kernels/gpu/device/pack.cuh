// Copies between a strided array and the same elements side by side.
#pragma once

#include "kernels/gpu/device/platform.cuh"
#include "kernels/gpu/kernels.h"

namespace ds::pack {

constexpr int THREADS = DS_PACK_THREADS, ROWS = DS_PACK_ROWS;

template <class T> __device__ void copy_as(const ds_packing &packing) {
  const uint64_t first = uint64_t{blockIdx.x} * ROWS * THREADS + threadIdx.x;
  T values[ROWS] = {}, *targets[ROWS] = {};
#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    const uint64_t index = first + row * THREADS;
    if (index >= packing.count) break;
    T *packed = static_cast<T *>(packing.packed) + index;
    T *strided = reinterpret_cast<T *>(static_cast<char *>(packing.strided) +
                                       ds_offset_in(&packing.layout, index));
    values[row] = *(packing.unpacks ? packed : strided);
    targets[row] = packing.unpacks ? strided : packed;
  }
#pragma unroll
  for (int row = 0; row < ROWS; row++)
    if (targets[row]) *targets[row] = values[row];
}

template <class>
__global__ __launch_bounds__(THREADS) void copy(const __grid_constant__ ds_packing packing) {
  switch (packing.layout.size) {
  case 1: return copy_as<uint8_t>(packing);
  case 2: return copy_as<uint16_t>(packing);
  case 4: return copy_as<uint32_t>(packing);
  default: return copy_as<uint64_t>(packing);
  }
}

} // namespace ds::pack
