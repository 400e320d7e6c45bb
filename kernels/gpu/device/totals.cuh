// The totals that tiles publish for each other, in global memory.
//
// They are joined in fixed groups. A lane takes RUN consecutive totals, and WIDTH lanes make a
// group. So how the operands are grouped depends on their places alone, and floats come to the
// same bits whichever block joins them, and when.
#pragma once

#include "kernels/gpu/device/warp.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

// Each 64-bit word holds 32 bits of the total beside the number of the launch that wrote it. A
// word vouches for itself, so a total of any width needs no fence, and no clearing between scans.
template <class Op> struct PublishedTotal {
  static constexpr int WORDS = sizeof(Acc<Op>) / sizeof(uint32_t);
  static_assert(WORDS == 1 || WORDS % 2 == 0, "words move in pairs");
  uint64_t words[WORDS];

  __device__ static PublishedTotal pack(Acc<Op> total, uint32_t launch) {
    uint32_t parts[WORDS];
    memcpy(parts, &total, sizeof total);
    PublishedTotal packed;
#pragma unroll
    for (int i = 0; i < WORDS; i++) packed.words[i] = uint64_t{launch} << 32 | parts[i];
    return packed;
  }

  __device__ Acc<Op> unpack() const {
    uint32_t parts[WORDS];
#pragma unroll
    for (int i = 0; i < WORDS; i++) parts[i] = static_cast<uint32_t>(words[i]);
    Acc<Op> total;
    memcpy(&total, parts, sizeof total);
    return total;
  }

  // Is 0 if every word is from this launch.
  __device__ uint32_t strays_from(uint32_t launch) const {
    uint32_t strays = 0;
#pragma unroll
    for (const uint64_t word : words) strays |= static_cast<uint32_t>(word >> 32) ^ launch;
    return strays;
  }

  // In memory, each pair of words lies SPREAD pairs after the one before.
  static constexpr int SPREAD = DS_INTERLEAVED_LANES;

  __device__ void store_to(uint64_t *slot) const {
    if constexpr (WORDS == 1) store_relaxed(slot, words[0]);
#pragma unroll
    for (int i = 0; i + 1 < WORDS; i += 2) store_relaxed(slot + i * SPREAD, words[i], words[i + 1]);
  }

  __device__ void load_from(const uint64_t *slot) {
    if constexpr (WORDS == 1) load_relaxed(slot, words[0]);
#pragma unroll
    for (int i = 0; i + 1 < WORDS; i += 2) load_relaxed(slot + i * SPREAD, words[i], words[i + 1]);
  }
};

template <class Op, int RUN, int WIDTH> class TileTotals {
public:
  static constexpr uint32_t GROUP = RUN * WIDTH, WINDOW = RUN * LANES; // in tiles
  static_assert(RUN <= DS_MAX_POLLED && LANES % WIDTH == 0);

  __device__ TileTotals(void *scratch, uint32_t launch)
      : words(static_cast<uint64_t *>(scratch) + DS_LOOK_BACK_HEADER / sizeof *words),
        launch(launch) {}

  // For one thread.
  __device__ void publish(uint32_t tile, Acc<Op> total) const {
    Total::pack(total, launch).store_to(slot_of(tile / RUN, tile % RUN));
  }

  // For one warp: waits for the window that starts with group `first`, as far as the tiles before
  // `end`. The last lane of each group gets that group's total. One trip to L2 serves them all.
  template <class As = Op> __device__ Acc<Op> join_groups(uint32_t first, uint32_t end) const {
    if constexpr (As::HAS_UNSCALED_FORM) {
      const Acc<Op> tried = join_groups<typename Op::Unscaled>(first, end);
      if (Op::Unscaled::holds(tried)) return tried;
    }
    return warp_inclusive_scan<As, WIDTH>(join_run<As>(first * WIDTH + lane_id(), end));
  }

private:
  using Total = PublishedTotal<Op>;

  // All blocks poll the same few lines, so fewer requests are faster. The runs of neighbouring
  // lanes are interleaved, and one line holds the same words of each.
  __device__ uint64_t *slot_of(uint32_t run, int place) const {
    const uint64_t row = uint64_t{run / Total::SPREAD} * RUN + place;
    return words + row * Total::WORDS * Total::SPREAD + run % Total::SPREAD * min(Total::WORDS, 2);
  }

  template <class As> __device__ Acc<Op> join_run(uint32_t run, uint32_t end) const {
    Total seen[RUN];
    uint32_t awaited[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++)
      seen[i] = Total::pack(Op::identity(), launch), awaited[i] = run * RUN + i < end;
    for (bool is_complete = false; !is_complete;) {
#pragma unroll
      for (int i = 0; i < RUN; i++)
        if (awaited[i]) seen[i].load_from(slot_of(run, i));
      uint32_t any = 0;
#pragma unroll
      for (int i = 0; i < RUN; i++) any |= awaited[i] = seen[i].strays_from(launch);
      // Lanes that left one by one would stay apart, and each shuffle would have to gather them.
      is_complete = __all_sync(ALL_LANES, any == 0);
    }
    Acc<Op> joined = seen[0].unpack();
#pragma unroll
    for (int i = 1; i < RUN; i++) joined = As::combine(joined, seen[i].unpack());
    return joined;
  }

  uint64_t *const words;
  const uint32_t launch;
};

} // namespace ds
