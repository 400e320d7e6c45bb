// Binary searches of sorted values, with a thread for each.
#pragma once

#include "kernels/gpu/device/platform.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

template <class> __global__ void search(const __grid_constant__ ds_search wanted) {
  const uint64_t own = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (own < wanted.limit_count) ds_search_for(&wanted, own);
}

} // namespace ds
