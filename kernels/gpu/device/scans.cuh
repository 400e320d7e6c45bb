// The pipelines that the catalog lists, each put together from its parts.
#pragma once

#include "kernels/gpu/device/algebra_plain.cuh"
#include "kernels/gpu/device/algebra_steps.cuh"
#include "kernels/gpu/device/certified.cuh"
#include "kernels/gpu/device/load_boxes.cuh"
#include "kernels/gpu/device/load_coeffs.cuh"
#include "kernels/gpu/device/load_contiguous.cuh"
#include "kernels/gpu/device/load_heads.cuh"
#include "kernels/gpu/device/load_tagged.cuh"
#include "kernels/gpu/device/lookback.cuh"
#include "kernels/gpu/device/lookback_lines.cuh"
#include "kernels/gpu/device/lookback_peers.cuh"
#include "kernels/gpu/device/pipeline.cuh"
#include "kernels/gpu/device/store.cuh"
#include "kernels/gpu/device/store_boxes.cuh"

namespace ds {

// ---- Along memory ----

template <class Load, class Mover, class Algebra = typename Load::Op>
using Writing = Pipeline<Load, Algebra, Write, LookBack<Algebra>, Mover>;

template <class Op> using PlainLoad = Contiguous<Plain<Op>, DS_PLAIN_PACKETS>;

template <class Op, class Mover>
using PlainScan = Writing<Select<Op::TAGS, Tagged<PlainLoad<Op>>, PlainLoad<Op>>, Mover>;

template <class Op>
using SegmentLoad =
    Contiguous<Stepwise<Segmented<Op>>, DS_SEGMENT_PACKETS(Op::TRAITS, sizeof(Out<Op>))>;

template <class Op> using StepLoad = WithHeads<WithCoeffs<SegmentLoad<Op>>>;

template <class Op, class Mover> using SegmentScan = Writing<StepLoad<Op>, Mover>;

// ---- The same across GPUs ----

template <class Load, class Algebra = typename Load::Op>
using WaveScan = Pipeline<Load, Algebra, Write, PeerLookBack<Algebra>, FastestMover>;

// ---- Along any axis of a batch ----

template <class Algebra>
using InBoxes = Pipeline<Boxes<Algebra>, Algebra, WriteBoxes<LineRun<Algebra>>,
                         LineLookBack<Algebra>, FastestMover>;

template <class Op> using LineScan = InBoxes<Stepwise<Unbroken<Op>>>;
template <class Op> using LineSegmentScan = InBoxes<Stepwise<Segmented<Op>>>;

} // namespace ds
