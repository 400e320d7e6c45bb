// Copies between a strided array and the same elements side by side.
#include "kernels/gpu/kernels.h"

namespace ds::pack {

constexpr int THREADS = 256, ROWS = 4;

template <class T>
__global__ __launch_bounds__(THREADS) void copy(const __grid_constant__ ds_packing packing) {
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

template <class T> static ds_cuda_kernel kernel_for() {
  return {"pack", reinterpret_cast<const void *>(copy<T>), THREADS, ROWS * THREADS, {}};
}

} // namespace ds::pack

ds_cuda_kernel ds_pack_kernel_for(size_t element_size) {
  switch (element_size) {
  case 1: return ds::pack::kernel_for<uint8_t>();
  case 2: return ds::pack::kernel_for<uint16_t>();
  case 4: return ds::pack::kernel_for<uint32_t>();
  default: return ds::pack::kernel_for<uint64_t>();
  }
}
