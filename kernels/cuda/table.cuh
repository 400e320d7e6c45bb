// Instantiates every kernel for one operator of the shape that operators.h describes.
#pragma once

#include <type_traits>

#include "distscan_types.h"
#include "kernels/cuda/fixup.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/scan_pipelined.cuh"
#include "kernels/cuda/scan_portable.cuh"

namespace ds {

template <class Kernel> const void *entry(Kernel *kernel) {
  return reinterpret_cast<const void *>(kernel);
}

template <class Stage, class Kernel>
ds_cuda_kernel with_ring(const char *name, Kernel *kernel, int threads, int most_stages,
                         int blocks_per_sm) {
  return {name, entry(kernel), threads, Stage::ITEMS, {sizeof(Stage), most_stages, blocks_per_sm}};
}

template <class Op> ds_cuda_kernels kernels_for() {
  ds_cuda_kernels table = {};
  table.pipelined = with_ring<pipelined::Stage<Op>>("scan_pipelined", pipelined::scan<Op>,
                                                    pipelined::THREADS, pipelined::MOST_STAGES, 1);
  table.portable =
      with_ring<portable::Stage<Op>>("scan_portable", portable::scan<Op>, portable::THREADS,
                                     portable::MOST_STAGES, portable::BLOCKS_PER_SM);
  table.reduce = {
      "reduce", entry(reduction::reduce<Op>), reduction::THREADS, reduction::TILE_ITEMS<Op>, {}};
  table.fixup = {"fixup", entry(fixup::apply<Op>), fixup::THREADS, fixup::TILE_ITEMS<Op>, {}};
  if constexpr (Op::CAN_OVERFLOW)
    table.seams = {"check_seams", entry(fixup::check_seams<Op>), fixup::THREADS, 0, {}};
  table.fold = {"fold", entry(fold<Op>), 1, 0, {}};
  table.store = {"store", entry(store<Op>), 1, 0, {}};
  table.total_bytes = sizeof(PublishedTotal<Op>);
  return table;
}

} // namespace ds

// Defines `ds_cuda_kernels ds_NAME_cuda_kernels(void)`, for C to call.
#define DS_DEFINE_CUDA_KERNELS(name, is_sum)                                                       \
  struct name {                                                                                    \
    using In = name##_in;                                                                          \
    using Acc = name##_acc;                                                                        \
    using Out = name##_out;                                                                        \
    static constexpr bool CAN_OVERFLOW = (is_sum) && std::is_integral_v<Acc>;                      \
    __device__ static Acc identity() { return name##_identity(); }                                 \
    __device__ static Acc combine(Acc left, Acc right) { return name##_combine(left, right); }     \
    __device__ static Acc lift(In value) { return name##_lift(value); }                            \
    __device__ static Out lower(Acc value) { return name##_lower(value); }                         \
    __device__ static Acc raise(Out value) { return name##_raise(value); }                         \
    __device__ static In padding() { return name##_padding(); }                                    \
    __device__ static Out start() { return name##_start(); }                                       \
  };                                                                                               \
  extern "C" ds_cuda_kernels ds_##name##_cuda_kernels(void) { return ds::kernels_for<name>(); }

// The same, for a row of a list in operators.h.
#define DS_DEFINE_CUDA_ROW(name, op, ...)                                                          \
  DS_DEFINE_CUDA_KERNELS(name, DISTSCAN_##op == DISTSCAN_SUM)
