// The lowest layer: one thread and the packets of consecutive elements that it holds.
#pragma once

#include <cstdint>

#include "kernels/job.h"
#include "kernels/operators.h"

namespace ds {

template <class Op> using In = typename Op::In;
template <class Op> using Acc = typename Op::Acc;
template <class Op> using Out = typename Op::Out;

constexpr int PACKET_BYTES = 16; // the widest access that a thread can make

template <class T, int ITEMS = PACKET_BYTES / sizeof(T)> struct alignas(ITEMS * sizeof(T)) Packet {
  static constexpr int SIZE = ITEMS;
  T items[ITEMS];
};

// A scan pairs a full packet of output with as many inputs.
template <class Op> using OutPacket = Packet<Out<Op>>;
template <class Op> using InPacket = Packet<In<Op>, OutPacket<Op>::SIZE>;

__device__ inline bool is_aligned(const void *pointer, size_t bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

// A reverse scan lays the array out in tiles as a forward one does, and takes each level backwards:
// tiles, slices, runs, packets and items. These two turn memory's order into the scan's, and back.
template <class Index> __device__ Index in_order(Index index, Index count, bool reverse) {
  return reverse ? count - 1 - index : index;
}

template <class P> __device__ P in_order(const P packet, bool reverse) {
  P turned;
#pragma unroll
  for (int i = 0; i < P::SIZE; i++)
    turned.items[i] = reverse ? packet.items[P::SIZE - 1 - i] : packet.items[i];
  return turned;
}

// Where a stretch of memory starts in the order of the scan. Past a ragged end it wraps below zero.
__device__ inline uint64_t origin_of(const ds_job &job, uint64_t first, int items) {
  return job.reverse ? job.count - first - items : first;
}

// How many of the `wanted` elements from `first` on exist.
__device__ inline int items_present(const ds_job &job, uint64_t first, int wanted) {
  return first < job.count ? min(job.count - first, static_cast<uint64_t>(wanted)) : 0;
}

template <class Op, int ITEMS>
__device__ Acc<Op> reduce_packet(const Packet<In<Op>, ITEMS> packet) {
  Acc<Op> total = Op::lift(packet.items[0]);
#pragma unroll
  for (int i = 1; i < ITEMS; i++) total = Op::combine(total, Op::lift(packet.items[i]));
  return total;
}

// Finds the first step of an integer sum that overflows, among those that one thread takes in one
// tile. For other operators it compiles to nothing.
template <class Op> class OverflowWatch {
public:
  __device__ explicit OverflowWatch(const ds_job &job) : job(job) {}

  __device__ void step(Acc<Op> before, Acc<Op> after, uint32_t position) {
    if constexpr (Op::CAN_OVERFLOW) {
      const Acc<Op> term = after - before;
      const Acc<Op> bits = job.check == DS_CHECK_SIGNED
                               ? DS_SIGNED_OVERFLOW_BITS(before, term, after)
                               : DS_UNSIGNED_OVERFLOW_BITS(before, term, after);
      if (bits >> (8 * sizeof bits - 1)) first = min(first, position);
    }
  }

  // `origin` is the output index of position 0.
  __device__ void report(uint64_t origin) const {
    if (job.check == DS_CHECK_NONE || first == NONE) return;
    // Once a sum has wrapped it may do so everywhere: spare the atomic unit those.
    if (origin + first < *static_cast<volatile uint64_t *>(job.overflow))
      atomicMin(reinterpret_cast<unsigned long long *>(job.overflow), origin + first);
  }

private:
  static constexpr uint32_t NONE = UINT32_MAX;
  const ds_job &job;
  uint32_t first = NONE;
};

// Scans a packet onward from `running`, which it advances. `position` is that of the first item.
template <class Op>
__device__ OutPacket<Op> scan_packet(const InPacket<Op> packet, Acc<Op> &running, bool exclusive,
                                     OverflowWatch<Op> &watch, uint32_t position) {
  OutPacket<Op> scanned;
#pragma unroll
  for (int i = 0; i < packet.SIZE; i++) {
    const Acc<Op> before = running;
    running = Op::combine(before, Op::lift(packet.items[i]));
    watch.step(before, running, position + i);
    scanned.items[i] = Op::lower(exclusive ? before : running);
  }
  return scanned;
}

} // namespace ds
