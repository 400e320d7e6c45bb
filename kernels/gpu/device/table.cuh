// Instantiates every kernel for one operator of the shape that operators.h describes.
#pragma once

#include "kernels/gpu/device/closed_form.cuh"
#include "kernels/gpu/device/fixup.cuh"
#include "kernels/gpu/device/fold.cuh"
#include "kernels/gpu/device/reduce.cuh"
#include "kernels/gpu/device/scan_columns.cuh"
#include "kernels/gpu/device/scan_pipelined.cuh"
#include "kernels/gpu/device/scan_portable.cuh"
#include "kernels/textbook/scan_scheduled.cuh"

namespace ds {

template <int SET> struct Traits {
  static constexpr bool INTEGER = DS_HAS(SET, DS_INTEGERS), COMMUTES = DS_HAS(SET, DS_COMMUTES),
                        CONVERTS = DS_HAS(SET, DS_CONVERTS), TAGS = DS_HAS(SET, DS_TAGS),
                        SCHEDULES = DS_HAS(SET, DS_SCHEDULES), ADDS = DS_HAS(SET, DS_ADDS),
                        RECURS = DS_HAS(SET, DS_RECURS), ROUNDS = DS_HAS(SET, DS_ROUNDS),
                        NEEDS_SEED = DS_HAS(SET, DS_NEEDS_SEED), HEAVY = DS_HAS(SET, DS_HEAVY),
                        CAN_OVERFLOW = DS_CAN_OVERFLOW(SET), SEGMENTED = false,
                        HAS_UNSCALED_FORM = false, WINDOWED = false, DOUBLE_COEFFS = false;
  static constexpr int TRAITS = SET;
};

template <class Kernel>
ds_cuda_kernel describe(const char *name, Kernel *kernel, int threads = 0, int tile_items = 0) {
  return {name, reinterpret_cast<const void *>(kernel), threads, tile_items, {}};
}

template <class Op, class Source, int FIRST_ARCH = 0>
ds_cuda_kernel reduce_kernel(const char *name) {
  return describe(name, reduction::reduce<Op, Source, FIRST_ARCH>, reduction::THREADS,
                  reduction::WARPS * Source::SLICE_ITEMS);
}

template <class Op, class Header, int PACKETS, int FIRST_ARCH = 0>
ds_ring_kernels with_ring(ds_cuda_kernel scan, int helper_warps, int warps_per_slice,
                          ds_shape shape, int blocks_per_sm) {
  using Part = Slice<Op, PACKETS>;
  scan.layout = {sizeof(Header), sizeof(Part),    Part::ITEMS, 0,
                 helper_warps,   warps_per_slice, shape,       blocks_per_sm};
  if constexpr (Op::TAGS)
    return {scan, reduce_kernel<Op, reduction::Tagging<Op, PACKETS>, FIRST_ARCH>("reduce_tagging")};
  else
    return {scan, {}};
}

template <class Op> ds_cuda_kernel column_kernel() {
  return describe("scan_columns", columns::scan<Op>, columns::THREADS,
                  columns::THREADS * columns::RUN_ROWS<Op>);
}

template <class Op> ds_cuda_kernel segment_kernel() {
  using Whole = Segmented<Op>;
  using Part = pipelined::Part<Whole>;
  ds_cuda_kernel kernel = describe("scan_segments", pipelined::scan<Whole>);
  kernel.layout = {sizeof(pipelined::Header<Whole>),
                   sizeof(Part),
                   Part::ITEMS,
                   sizeof(typename Part::Coeffs),
                   pipelined::HELPER_WARPS,
                   2,
                   pipelined::SHAPE<Whole>,
                   1};
  return kernel;
}

template <class Op> void add_segmented_kernels(ds_cuda_kernels &table) {
  constexpr bool IS_REAL = Op::RECURS && !Op::INTEGER;
  if constexpr (!IS_NARROW<Op>)
    table.scan_segments = table.scan_segments_constant = segment_kernel<Op>();
  if constexpr (IS_REAL && sizeof(Out<Op>) == sizeof(float))
    table.scan_segments_constant = segment_kernel<DoubleCoeffs<Op>>();
  table.scan_columns = column_kernel<Op>();
  if constexpr (IS_REAL) table.scan_columns_converting = column_kernel<DoubleCoeffs<Op>>();
  table.segmented_total_bytes = sizeof(PublishedTotal<Segmented<Op>>);
}

template <class Op> void add_plain_kernels(ds_cuda_kernels &table) {
  table.pipelined = with_ring<Op, pipelined::Header<Op>, pipelined::PACKETS, 900>(
      describe("scan_pipelined", pipelined::scan<Op>), pipelined::HELPER_WARPS, 2,
      pipelined::SHAPE<Op>, 1);
  table.portable = with_ring<Op, portable::Header<Op>, portable::PACKETS>(
      describe("scan_portable", portable::scan<Op>), 0, 1, portable::SHAPE,
      portable::BLOCKS_PER_SM);
  if constexpr (IS_NARROW<Op> || MAY_BE_STORED_AS<Op, uint16_t>)
    table.reduce = table.converting_reduce = reduce_kernel<Op, reduction::Converting<Op>>("reduce");
  if constexpr (!IS_NARROW<Op>) table.reduce = reduce_kernel<Op, reduction::Plain<Op>>("reduce");
  if constexpr (!Op::NEEDS_SEED)
    table.fixup = describe("fixup", fixup::apply<Op>, fixup::THREADS, fixup::TILE_ITEMS<Op>);
  if constexpr (Op::SCHEDULES) {
    table.scan_chained = describe("scan_chained", scheduled::scan_chained<Op>, DS_THREADS_OF_TILE);
    table.scan_tiles = describe("scan_tiles", scheduled::scan_tiles<Op>, DS_THREADS_OF_TILE);
    table.add = describe("add_prefixes", scheduled::add<Op>, DS_THREADS_OF_TILE);
  }
  if constexpr (Op::INTEGER && Op::ADDS) {
    table.seams = describe("check_seams", fixup::check_seams<Op>, fixup::THREADS);
    table.closed_form = describe("closed_form", closed_form::write<Op>, closed_form::THREADS,
                                 closed_form::TILE_ITEMS<Op>);
  }
  table.total_bytes = sizeof(PublishedTotal<Op>);
}

template <class Type> ds_carry_kernels carry_kernels() {
  constexpr int THREADS = carries::THREADS;
  return {describe("fold", carries::fold<Type>, THREADS, THREADS),
          describe("store", carries::store<Type>, THREADS, THREADS),
          describe("load", carries::load<Type>, THREADS, THREADS)};
}

template <class Op> ds_cuda_kernels kernels_for() {
  ds_cuda_kernels table = {};
  if constexpr (!Op::RECURS) add_plain_kernels<Op>(table);
  if constexpr (Op::CONVERTS) add_segmented_kernels<Op>(table);
  table.carries = carry_kernels<carries::Segmented<Op>>();
  return table;
}

} // namespace ds

#define DS_DEFINE_CUDA_OPERATOR(name)                                                              \
  struct name : ds::Traits<name##_traits> {                                                        \
    using Plain = name;                                                                            \
    using In = name##_in;                                                                          \
    using Acc = name##_acc;                                                                        \
    using Out = name##_out;                                                                        \
    using Coeff = name##_coeff;                                                                    \
    using StagedCoeff = Out;                                                                       \
    __device__ static Acc identity() { return name##_identity(); }                                 \
    __device__ static Acc combine(Acc left, Acc right) { return name##_combine(left, right); }     \
    __device__ static Acc from_input(In value) { return name##_from_input(value); }                \
    __device__ static Out to_output(Acc value) { return name##_to_output(value); }                 \
    __device__ static Acc from_output(Out value) { return name##_from_output(value); }             \
    __device__ static In padding() { return name##_padding(); }                                    \
    __device__ static Coeff to_coeff(Out stored) { return name##_to_coeff(stored); }               \
    __device__ static Acc step(Acc before, Coeff coeff, In term, bool whole) {                     \
      return name##_step(before, coeff, term, whole);                                              \
    }                                                                                              \
    __device__ static Out start() { return name##_start(); }                                       \
  };

// Defines `ds_cuda_kernels ds_NAME_cuda_kernels(void)`, for C to call.
#define DS_DEFINE_CUDA_KERNELS(name)                                                               \
  DS_DEFINE_CUDA_OPERATOR(name)                                                                    \
  extern "C" ds_cuda_kernels ds_##name##_cuda_kernels(void) { return ds::kernels_for<name>(); }

// The same, for a row of a list in operators.h.
#define DS_DEFINE_CUDA_ROW(name, ...) DS_DEFINE_CUDA_KERNELS(name)
