// The totals that tiles publish for each other, in global memory.
//
// They are joined in fixed groups. A lane takes RUN consecutive totals, and WIDTH lanes make a
// group. So how the operands are grouped depends on their places alone, and floats come to the
// same bits whichever block joins them, and when.
#pragma once

#include "kernels/gpu/device/warp.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

__device__ inline uint64_t *published_words(void *scratch) {
  return static_cast<uint64_t *>(scratch) + DS_LOOK_BACK_HEADER / sizeof(uint64_t);
}

// A scope: how words move, and how long a warp waits for them.
struct WithinGpu {
  template <class... Words> __device__ static void store(uint64_t *address, Words... words) {
    store_relaxed(address, words...);
  }
  template <class... Words> __device__ static void load(const uint64_t *address, Words &...words) {
    load_relaxed(address, words...);
  }
  __device__ static void begin_wait() {}
  __device__ static constexpr bool gives_up() { return false; }
};

// Each 64-bit word holds 32 bits of the total beside the number of the launch that wrote it. A
// word vouches for itself, so a total of any width needs no fence, and no clearing between scans.
// In memory, each pair of words lies SPREAD pairs after the one before.
template <class Op, int SPREAD> struct PublishedTotal {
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

  template <class Scope = WithinGpu> __device__ void store_to(uint64_t *slot) const {
    if constexpr (WORDS == 1) Scope::store(slot, words[0]);
#pragma unroll
    for (int i = 0; i + 1 < WORDS; i += 2) Scope::store(slot + i * SPREAD, words[i], words[i + 1]);
  }

  template <class Scope> __device__ void load_from(const uint64_t *slot, const Scope &) {
    if constexpr (WORDS == 1) Scope::load(slot, words[0]);
#pragma unroll
    for (int i = 0; i + 1 < WORDS; i += 2) Scope::load(slot + i * SPREAD, words[i], words[i + 1]);
  }

  // For one warp, in which each lane waits for those of COUNT totals that it `wants`, and joins
  // them. One trip to L2 serves them all.
  template <class As, int COUNT, class Wants, class Slot, class Scope = WithinGpu>
  __device__ static Acc<Op> join(uint32_t launch, Wants wants, Slot slot_of, Scope &&scope = {}) {
    PublishedTotal seen[COUNT];
    uint32_t awaited[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) seen[i] = pack(Op::identity(), launch), awaited[i] = wants(i);
    scope.begin_wait();
    for (bool is_complete = false; !is_complete;) {
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        if (awaited[i]) seen[i].load_from(slot_of(i), scope);
      uint32_t any = 0;
#pragma unroll
      for (int i = 0; i < COUNT; i++) any |= awaited[i] = seen[i].strays_from(launch);
      // Lanes that left one by one would stay apart, and each shuffle would have to gather them.
      is_complete = __all_sync(ALL_LANES, any == 0);
      if (!is_complete && scope.gives_up()) return Op::identity();
    }
    Acc<Op> joined = seen[0].unpack();
#pragma unroll
    for (int i = 1; i < COUNT; i++) joined = As::combine(joined, seen[i].unpack());
    return joined;
  }
};

template <class Op, int RUN, int WIDTH> class TileTotals {
public:
  static constexpr uint32_t GROUP = RUN * WIDTH; // in tiles
  static_assert(RUN <= DS_MAX_POLLED && LANES % WIDTH == 0);

  __device__ TileTotals(void *scratch, uint32_t launch)
      : words(published_words(scratch)), launch(launch) {}

  // For one thread.
  template <class Scope = WithinGpu> __device__ void publish(uint32_t tile, Acc<Op> total) const {
    Total::pack(total, launch).template store_to<Scope>(slot_of(tile / RUN, tile % RUN));
  }

  // For one warp: waits for the window that starts with `group`, as far as it has tiles of
  // [first, end). The last lane of each group gets that group's total.
  template <class As = Op, class Scope = WithinGpu>
  __device__ Acc<Op> join_groups(uint32_t group, uint32_t first, uint32_t end,
                                 Scope &&scope = {}) const {
    if constexpr (As::HAS_UNSCALED_FORM) {
      const Acc<Op> tried = join_groups<typename Op::Unscaled>(group, first, end, scope);
      if (Op::Unscaled::holds(tried)) return tried;
    }
    const uint32_t run = group * WIDTH + lane_id();
    return warp_inclusive_scan<As, WIDTH>(Total::template join<As, RUN>(
        launch, [&](int i) { return run * RUN + i - first < end - first; },
        [&](int i) { return slot_of(run, i); }, scope));
  }

private:
  static constexpr int SPREAD = DS_INTERLEAVED_LANES;
  using Total = PublishedTotal<Op, SPREAD>;

  // All blocks poll the same few lines, so fewer requests are faster. The runs of neighbouring
  // lanes are interleaved, and one line holds the same words of each.
  __device__ uint64_t *slot_of(uint32_t run, int place) const {
    const uint64_t row = uint64_t{run / SPREAD} * RUN + place;
    return words + row * Total::WORDS * SPREAD + run % SPREAD * min(Total::WORDS, 2);
  }

  uint64_t *const words;
  const uint32_t launch;
};

} // namespace ds
