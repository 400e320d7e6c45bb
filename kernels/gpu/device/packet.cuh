// Consecutive elements that one thread loads or stores at once.
#pragma once

#include "kernels/gpu/device/platform.cuh"
#include "kernels/gpu/geometry.h"

namespace ds {

constexpr int PACKET_BYTES = DS_PACKET_BYTES, SECTOR_BYTES = DS_SECTOR_BYTES,
              LINE_BYTES = DS_LINE_BYTES;

// As std::conditional_t, which NVRTC lacks.
template <bool, class First, class> struct Selector { using Type = First; };
template <class First, class Second> struct Selector<false, First, Second> { using Type = Second; };
template <bool IS_FIRST, class First, class Second>
using Select = typename Selector<IS_FIRST, First, Second>::Type;

template <int BYTES>
using Unsigned = Select<(BYTES < 4), Select<BYTES == 1, uint8_t, uint16_t>,
                        Select<BYTES == 4, uint32_t, uint64_t>>;

// Items under 4 bytes stay packed in words, or each would take a register of its own.
template <class T, int ITEMS = PACKET_BYTES / sizeof(T)> struct alignas(ITEMS * sizeof(T)) Packet {
  using Item = T;
  using Word = Select<sizeof(T) < 4 && ITEMS * sizeof(T) >= 4, uint32_t, T>;
  static constexpr int SIZE = ITEMS, PARTS = sizeof(Word) / sizeof(T), WORDS = ITEMS / PARTS;
  Word words[WORDS];

  __device__ T operator[](int i) const {
    if constexpr (PARTS == 1)
      return words[i];
    else
      return static_cast<T>(words[i / PARTS] >> i % PARTS * 8 * sizeof(T));
  }

  // Items must be set in order.
  __device__ void set(int i, T item) {
    // Each digit of a selector names the source of one byte: 0 to 3 the word, 4 to 7 the item.
    constexpr uint32_t BYTE_INTO[] = {0, 0x3240, 0x3410, 0x4210};
    if (i % PARTS == 0)
      words[i / PARTS] = item;
    else if constexpr (PARTS > 1)
      words[i / PARTS] =
          __byte_perm(words[i / PARTS], item, PARTS == 2 ? 0x5410 : BYTE_INTO[i % PARTS]);
  }
};

// In place of a packet, for items that move one by one.
template <class T, int SIZE> struct Items {
  Select<sizeof(T) < 4, uint32_t, T> items[SIZE];
  __device__ T operator[](int i) const { return items[i]; }
  __device__ void set(int i, T item) { items[i] = item; }
};

// With `delay`, every item moves one place on, and `previous`'s last comes in first.
template <class P> __device__ P delayed(const P packet, typename P::Word previous, bool delay) {
  P moved;
#pragma unroll
  for (int i = 0; i < P::WORDS; i++) {
    const auto own = packet.words[i], before = i > 0 ? packet.words[i - 1] : previous;
    if constexpr (P::PARTS == 1)
      moved.words[i] = delay ? before : own;
    else
      moved.words[i] = __funnelshift_l(before, own, delay ? 32 / P::PARTS : 0);
  }
  return moved;
}

// A reverse scan lays the array out in tiles as a forward one does, and takes each level backwards:
// tiles, slices, runs, packets and items. These two turn memory's order into the scan's, and back.
template <class Index> __device__ Index in_order(Index index, Index count, bool reverse) {
  return reverse ? count - 1 - index : index;
}

template <class P> __device__ P in_order(const P packet, bool reverse) {
  P turned;
#pragma unroll
  for (int i = 0; i < P::WORDS; i++) {
    const auto own = packet.words[i], opposite = packet.words[P::WORDS - 1 - i];
    constexpr uint32_t OWN = 0x3210, OPPOSITE_TURNED = P::PARTS == 2 ? 0x5476 : 0x4567;
    if constexpr (P::PARTS == 1)
      turned.words[i] = reverse ? opposite : own;
    else
      turned.words[i] = __byte_perm(own, opposite, reverse ? OPPOSITE_TURNED : OWN);
  }
  return turned;
}

} // namespace ds
