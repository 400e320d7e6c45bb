// Instantiates every kernel for one operator of the shape that operators.h describes.
#pragma once

#include <type_traits>

#include "distscan_types.h"
#include "kernels/cuda/closed_form.cuh"
#include "kernels/cuda/fixup.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/scan_pipelined.cuh"
#include "kernels/cuda/scan_portable.cuh"
#include "kernels/cuda/scan_scheduled.cuh"

namespace ds {

template <class Kernel>
ds_cuda_kernel describe(const char *name, Kernel *kernel, int threads = 0, int tile_items = 0) {
  return {name, reinterpret_cast<const void *>(kernel), threads, tile_items, {}};
}

template <class Op, class Slice, bool TAGS> ds_cuda_kernel reduce_kernel(const char *name) {
  return describe(name, reduction::reduce<Op, Slice, TAGS>, reduction::THREADS,
                  reduction::WARPS * Slice::ITEMS);
}

template <class Op, class Head, int PACKETS>
ds_ring_kernels with_ring(ds_cuda_kernel scan, int helper_warps, int warps_per_slice,
                          ds_shape shape, int blocks_per_sm) {
  using Part = Slice<Op, PACKETS>;
  scan.layout = {sizeof(Head),    sizeof(Part), Part::ITEMS,  helper_warps,
                 warps_per_slice, shape,        blocks_per_sm};
  if constexpr (Op::INTEGER)
    return {scan, reduce_kernel<Op, reduction::TaggedSlice<Op, PACKETS>, true>("reduce_tagging")};
  else
    return {scan, {}};
}

template <class Op> ds_cuda_kernels kernels_for() {
  ds_cuda_kernels table = {};
  table.pipelined = with_ring<Op, pipelined::Head<Op>, pipelined::PACKETS>(
      describe("scan_pipelined", pipelined::scan<Op>), pipelined::HELPER_WARPS, 2,
      pipelined::SHAPE<Op>, 1);
  table.portable = with_ring<Op, portable::Head<Op>, portable::PACKETS>(
      describe("scan_portable", portable::scan<Op>), 0, 1, portable::SHAPE,
      portable::BLOCKS_PER_SM);
  table.reduce = reduce_kernel<Op, reduction::PlainSlice<Op>, false>("reduce");
  table.fixup = describe("fixup", fixup::apply<Op>, fixup::THREADS, fixup::TILE_ITEMS<Op>);
  if constexpr (Op::HAS_SCHEDULES) {
    table.scan_chained = describe("scan_chained", scheduled::scan_chained<Op>, DS_THREADS_OF_TILE);
    table.scan_tiles = describe("scan_tiles", scheduled::scan_tiles<Op>, DS_THREADS_OF_TILE);
    table.add = describe("add_prefixes", scheduled::add<Op>, DS_THREADS_OF_TILE);
  }
  if constexpr (Op::CAN_OVERFLOW) {
    table.seams = describe("check_seams", fixup::check_seams<Op>, fixup::THREADS);
    table.closed_form = describe("closed_form", closed_form::write<Op>, closed_form::THREADS,
                                 closed_form::TILE_ITEMS<Op>);
  }
  table.fold = describe("fold", fold<Op>, 1);
  table.store = describe("store", store<Op>, 1);
  table.total_bytes = sizeof(PublishedTotal<Op>);
  return table;
}

} // namespace ds

// Defines `ds_cuda_kernels ds_NAME_cuda_kernels(void)`, for C to call. `is_integer` promises
// that the operator also commutes.
#define DS_DEFINE_CUDA_KERNELS(name, is_integer, is_sum, has_schedules)                            \
  struct name {                                                                                    \
    using In = name##_in;                                                                          \
    using Acc = name##_acc;                                                                        \
    using Out = name##_out;                                                                        \
    static constexpr bool INTEGER = is_integer, CAN_OVERFLOW = INTEGER && (is_sum);                \
    static constexpr bool HAS_SCHEDULES = has_schedules;                                           \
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
  DS_DEFINE_CUDA_KERNELS(name, std::is_integral_v<name##_in>, DS_PUBLIC_OP(op) == DISTSCAN_SUM,    \
                         DS_HAS_SCHEDULES(op))
