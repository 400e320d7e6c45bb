// The kernels of generic operators, and of a user's functions.
#pragma once

#include "kernels/gpu/device/algebra_generic.cuh"
#include "kernels/gpu/device/load_boxes.cuh"
#include "kernels/gpu/device/load_generic.cuh"
#include "kernels/gpu/device/load_heads.cuh"
#include "kernels/gpu/device/lookback.cuh"
#include "kernels/gpu/device/lookback_lines.cuh"
#include "kernels/gpu/device/lookback_peers.cuh"
#include "kernels/gpu/device/operand_run.cuh"
#include "kernels/gpu/device/pipeline.cuh"
#include "kernels/gpu/device/store_boxes.cuh"

namespace ds {

template <class Load, class Chain>
constexpr int MOST_GENERIC_WARPS = Load::WARPS + Chain::WARPS +
                                   (2 + Load::FILLERS) *
                                       DS_GENERIC_SLICES(sizeof(typename Load::Op::Value),
                                                         Load::FILLERS);

template <class Load, template <class> class Chain, class Algebra = typename Load::Op>
__global__ __launch_bounds__((MOST_GENERIC_WARPS<Load, Chain<Algebra>>)*LANES,
                             1) void scan_generic(const __grid_constant__ ds_generic_launch whole) {
  Pipeline<Load, Algebra, WriteSlots<Load>, Chain<Algebra>, FastestMover>::run(whole.launch);
}

template <class Op> using GenericLoad = SlotsAlong<Joining<Op>>;
template <class Op> using GenericLines = SlotsAcross<Joining<Op>>;

// ---- With operands ----

template <class Op, bool HAS_HEADS, class Algebra = Joining<Op>,
          class Run = OperandRun<Algebra, HAS_HEADS>>
using OperandScan =
    Pipeline<Boxes<Algebra, Run>, Algebra, WriteBoxes<Run>, LineLookBack<Algebra>, FastestMover>;

template <class Pipeline>
__global__
__launch_bounds__(Pipeline::MOST_THREADS,
                  1) void scan_operands(const __grid_constant__ ds_generic_launch whole) {
  Pipeline::run(whole.launch);
}

} // namespace ds
