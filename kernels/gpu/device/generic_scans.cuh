// The pipelines of generic operators, and of a user's functions.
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

template <class Op> using GenericLoad = SlotsAlong<Joining<Op>>;
template <class Op> using GenericLines = SlotsAcross<Joining<Op>>;

template <class Load, template <class> class Chain, class Algebra = typename Load::Op>
using GenericScan = Pipeline<Load, Algebra, WriteSlots<Load>, Chain<Algebra>, FastestMover>;

template <class Op, bool HAS_HEADS, class Algebra = Joining<Op>,
          class Run = OperandRun<Algebra, HAS_HEADS>>
using OperandScan =
    Pipeline<Boxes<Algebra, Run>, Algebra, WriteBoxes<Run>, LineLookBack<Algebra>, FastestMover>;

} // namespace ds
