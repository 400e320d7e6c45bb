// Where segments begin, as masks of bits. Bit k is the cut before the kth element of a thread's
// run. None of this depends on the operator.
#pragma once

#include "kernels/cuda/lanes.cuh"
#include "kernels/segments.h"

namespace ds {

// Bits [from, to), each of which may lie outside the mask.
__device__ inline uint64_t bits_between(int64_t from, int64_t to) {
  const auto below = [](int64_t bit) {
    return bit <= 0 ? 0 : bit < 64 ? (uint64_t{1} << bit) - 1 : UINT64_MAX;
  };
  return below(to) & ~below(from);
}

// Of `count` rows from `row` on, those where the period begins a segment.
__device__ inline uint64_t periodic_cuts(const ds_batch &batch, uint64_t row, int count) {
  if (!batch.period) return 0;
  const uint64_t past = (row + batch.phase) % batch.period;
  uint64_t cuts = 0;
#pragma unroll 1
  for (uint64_t k = past ? batch.period - past : 0; k < count; k += batch.period)
    cuts |= uint64_t{1} << k;
  return cuts;
}

// Bits [from, to) of a run whose kth element lies at `index` + k `step`.
inline __device__ __noinline__ uint64_t cuts_along(ds_marks marks, uint64_t index, int64_t step,
                                                   int from, int to) {
  uint64_t cuts = 0;
  if (from >= to) return cuts;
  uint64_t earlier = ds_mark_at(&marks, index + (from - 1) * step);
#pragma unroll 1
  for (int k = from; k < to; k++) {
    const uint64_t later = ds_mark_at(&marks, index + k * step);
    const bool cut = marks.are_keys ? later != earlier : (step > 0 ? later : earlier) != 0;
    cuts |= uint64_t{cut} << k;
    earlier = later;
  }
  return cuts;
}

// For one warp: a bit below each of 32 ROWS consecutive marks, and one more. The loads coalesce.
template <class Mark, int ROWS>
__device__ void map_cuts_of(const ds_marks &marks, uint64_t first, uint32_t *bitmap) {
  constexpr int AT_ONCE = sizeof(Mark) == 8 ? 11 : 22;
  static_assert(ROWS % AT_ONCE == 0);
  const Mark *own = static_cast<const Mark *>(marks.values) + first;
  const auto cut_below = [&](const Mark *mark) {
    return __ldg(mark) != (marks.are_keys ? __ldg(mark - 1) : Mark{0});
  };
  const bool last = cut_below(own + ROWS * LANES);
#pragma unroll 1
  for (int row = 0; row < ROWS; row += AT_ONCE) {
    bool cuts[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) cuts[i] = cut_below(own + (row + i) * LANES + lane_id());
    uint32_t word = 0;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      const uint32_t ballot = __ballot_sync(ALL_LANES, cuts[i]);
      word = lane_id() == i ? ballot : word;
    }
    if (lane_id() < AT_ONCE) bitmap[row + lane_id()] = word;
  }
  if (lane_id() == 0) bitmap[ROWS] = last;
}

// For one warp, whose lanes have runs of RUN elements in a stretch that has a neighbour each side.
// Gives the `run`th one's cuts in memory's order. `bitmap` has room for RUN + 2 words.
template <int RUN>
__device__ __noinline__ uint64_t cuts_in_slice(ds_marks marks, uint64_t first, int run,
                                               uint32_t *bitmap) {
  switch (marks.size) {
  case 1: map_cuts_of<uint8_t, RUN>(marks, first, bitmap); break;
  case 2: map_cuts_of<uint16_t, RUN>(marks, first, bitmap); break;
  case 4: map_cuts_of<uint32_t, RUN>(marks, first, bitmap); break;
  default: map_cuts_of<unsigned long long, RUN>(marks, first, bitmap);
  }
  __syncwarp();
  const uint32_t *words = bitmap + run * RUN / 32;
  const int shift = run * RUN % 32;
  const uint64_t cuts = uint64_t{__funnelshift_r(words[1], words[2], shift)} << 32 |
                        __funnelshift_r(words[0], words[1], shift);
  __syncwarp();
  return cuts & bits_between(0, RUN + 1);
}

} // namespace ds
