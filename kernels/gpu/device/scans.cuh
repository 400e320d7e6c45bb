// The pipelines that the catalog lists, each put together from its parts.
#pragma once

#include "kernels/gpu/device/algebra_plain.cuh"
#include "kernels/gpu/device/algebra_segments.cuh"
#include "kernels/gpu/device/algebra_window.cuh"
#include "kernels/gpu/device/load_coeffs.cuh"
#include "kernels/gpu/device/load_contiguous.cuh"
#include "kernels/gpu/device/load_heads.cuh"
#include "kernels/gpu/device/load_tagged.cuh"
#include "kernels/gpu/device/lookback.cuh"
#include "kernels/gpu/device/pipeline.cuh"
#include "kernels/gpu/device/store.cuh"

namespace ds {

template <class Load, class Mover, class Algebra = typename Load::Op>
using Writing = Pipeline<Load, Algebra, Write, LookBack<Algebra>, Mover>;

template <class Op> using PlainLoad = Contiguous<Plain<Op>, DS_PLAIN_PACKETS>;

template <class Op, class Mover>
using PlainScan = Writing<Select<Op::TAGS, Tagged<PlainLoad<Op>>, PlainLoad<Op>>, Mover>;

template <class Op, class Mover>
using SegmentScan =
    Writing<WithHeads<WithCoeffs<Contiguous<InSegments<Op>, DS_SEGMENT_PACKETS(Op::TRAITS)>>>,
            Mover>;

template <class Sum, class Mover>
using WindowScan = Writing<Contiguous<Windowed<Sum>, DS_WINDOW_PACKETS>, Mover>;

} // namespace ds
