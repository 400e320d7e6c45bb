// Copies between a strided array and the same elements side by side.
#pragma once

#include "kernels/gpu/device/platform.cuh"
#include "kernels/gpu/kernels.h"

namespace ds::pack {

constexpr int THREADS = DS_PACK_THREADS, ROWS = DS_PACK_ROWS;

// The Ts that lie so many bytes into their elements.
template <class T> __device__ void copy_as(const ds_packing &packing, uint32_t within) {
  const uint64_t first = uint64_t{blockIdx.x} * ROWS * THREADS + threadIdx.x;
  T values[ROWS] = {}, *targets[ROWS] = {};
#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    const uint64_t index = first + row * THREADS;
    if (index >= packing.count) break;
    T *packed = reinterpret_cast<T *>(static_cast<char *>(packing.packed) +
                                      index * packing.layout.size + within);
    T *strided = reinterpret_cast<T *>(static_cast<char *>(packing.strided) +
                                       ds_offset_in(&packing.layout, index) + within);
    values[row] = *(packing.unpacks ? packed : strided);
    targets[row] = packing.unpacks ? strided : packed;
  }
#pragma unroll
  for (int row = 0; row < ROWS; row++)
    if (targets[row]) *targets[row] = values[row];
}

template <class>
__global__ __launch_bounds__(THREADS) void copy(const __grid_constant__ ds_packing packing) {
  const uint32_t sizes = packing.layout.size | reinterpret_cast<uintptr_t>(packing.strided) | 8;
  const uint32_t unit = sizes & -sizes;
#pragma unroll 1
  for (uint32_t within = 0; within < packing.layout.size; within += unit) {
    switch (unit) {
    case 1: copy_as<uint8_t>(packing, within); break;
    case 2: copy_as<uint16_t>(packing, within); break;
    case 4: copy_as<uint32_t>(packing, within); break;
    default: copy_as<uint64_t>(packing, within);
    }
  }
}

} // namespace ds::pack
