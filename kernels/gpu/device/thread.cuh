// The lowest layer: one thread and the packets of consecutive elements that it holds.
#pragma once

#include "kernels/gpu/device/packet.cuh"
#include "kernels/gpu/device/shortcuts.cuh"
#include "kernels/operators/overflow.h"

namespace ds {

template <class Op> using In = typename Op::In;
template <class Op> using Acc = typename Op::Acc;
template <class Op> using Out = typename Op::Out;

template <class Op> constexpr bool IS_NARROW = sizeof(In<Op>) < 4;

// A scan pairs a full packet of output with as many inputs.
template <class Op> using OutPacket = Packet<Out<Op>>;
template <class Op> using InPacket = Packet<In<Op>, OutPacket<Op>::SIZE>;

__device__ inline bool is_aligned(const void *pointer, size_t bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

// Where a stretch of memory starts in the order of the scan. Past a ragged end it wraps below zero.
__device__ inline uint64_t origin_of(const ds_params &params, uint64_t first, int items) {
  return params.reverse ? params.count - first - items : first;
}

// How many of the `wanted` elements from `first` on exist.
__device__ inline int items_present(const ds_params &params, uint64_t first, int wanted) {
  return first < params.count ? min(params.count - first, static_cast<uint64_t>(wanted)) : 0;
}

template <class Op, int ITEMS, class Item> __device__ Acc<Op> reduce_items(Item item) {
  if constexpr (Shortcut<Op, ITEMS>::TOTALS)
    return Shortcut<Op, ITEMS>::total([&](int i) { return Op::from_input(item(i)); });
  Acc<Op> total = Op::from_input(item(0));
#pragma unroll
  for (int i = 1; i < ITEMS; i++) total = Op::step(total, {}, item(i), true);
  return total;
}

template <class Op, int ITEMS>
__device__ Acc<Op> reduce_packet(const Packet<In<Op>, ITEMS> packet) {
  return reduce_items<Op, ITEMS>([&](int i) { return packet[i]; });
}

// A packet's own total need not wait for the one before. But a certified sum pays much to join it.
template <class Op, int ITEMS>
__device__ Acc<Op> add_packet(Acc<Op> total, const Packet<In<Op>, ITEMS> packet) {
  if constexpr (Op::CERTIFIES) {
#pragma unroll
    for (int i = 0; i < ITEMS; i++) total = Op::step(total, {}, packet[i], true);
    return total;
  } else {
    return Op::combine(total, reduce_packet<Op>(packet));
  }
}

// Once a scan has wrapped it may do so everywhere: spare the atomic unit those.
__device__ inline void atomic_min(uint64_t *least, uint64_t index) {
  if (index < *static_cast<volatile uint64_t *>(least))
    atomicMin(reinterpret_cast<unsigned long long *>(least), index);
}

__device__ inline void atomic_max(uint64_t *most, uint64_t index) {
  if (index > *static_cast<volatile uint64_t *>(most))
    atomicMax(reinterpret_cast<unsigned long long *>(most), index);
}

// Finds the first step of an integer sum or product that overflows, among those that one thread
// takes in one tile. For other operators it compiles to nothing.
template <class Op> class OverflowWatch {
public:
  __device__ explicit OverflowWatch(const ds_params &params) : params(params) {}

  __device__ bool is_on() const { return Op::CAN_OVERFLOW && params.check != DS_CHECK_NONE; }

  __device__ void step(Acc<Op> before, Acc<Op> term, uint32_t position) {
    if constexpr (Op::CAN_OVERFLOW) {
      if (overflows(before, term)) first = min(first, position);
      if (!Op::ADDS && params.negated_overflow && overflows(0 - before, term))
        first_negated = min(first_negated, position);
    }
  }

  // `origin` is the output index of position 0.
  __device__ void report(uint64_t origin) const {
    if (!is_on()) return;
    if (first != NONE) atomic_min(params.overflow, origin + first);
    if (first_negated != NONE) atomic_min(params.negated_overflow, origin + first_negated);
  }

private:
  __device__ bool overflows(Acc<Op> before, Acc<Op> term) const {
    return ds_step_overflows(Op::TRAITS, before, 1, term, sizeof(Out<Op>), params.check);
  }

  static constexpr uint32_t NONE = UINT32_MAX;
  const ds_params &params;
  uint32_t first = NONE, first_negated = NONE;
};

// Whether one thread has met a result that a certified sum cannot vouch for. For other operators it
// compiles to nothing.
template <class Op> class Doubt {
public:
  __device__ void see(Acc<Op> result) {
    if constexpr (Op::CERTIFIES) is_raised |= !Op::is_certain(result);
  }
  __device__ void report(const ds_params &params) const {
    if (is_raised && Op::has_results(params)) *params.exact.doubt = 1;
  }

  bool is_raised = false;
};

// One thread's scan of its run, packet by packet.
template <class Op> class RunScan {
public:
  __device__ RunScan(const ds_params &params, Acc<Op> before_run)
      : watch(params), running(before_run), exclusive(params.exclusive) {
    OutPacket<Op> earlier;
#pragma unroll
    for (int i = 0; i < SIZE; i++) earlier.set(i, Op::to_output(before_run));
    last_word = earlier.words[0];
    doubt.see(before_run);
  }

  // `position` is that of the packet's first item.
  __device__ OutPacket<Op> scan(const InPacket<Op> packet, uint32_t position) {
    Acc<Op> before[SIZE];
    OutPacket<Op> inclusive;
    if constexpr (Shortcut<Op, SIZE>::SCANS) {
      const auto results = Shortcut<Op, SIZE>::scan(running, packet, doubt);
#pragma unroll
      for (int i = 0; i < SIZE; i++) inclusive.set(i, results[i]);
    } else {
#pragma unroll
      for (int i = 0; i < SIZE; i++) {
        before[i] = running;
        running = Op::step(running, {}, packet[i], false);
        inclusive.set(i, Op::to_output(running));
        doubt.see(running);
      }
    }
    if (watch.is_on()) {
#pragma unroll
      for (int i = 0; i < SIZE; i++) watch.step(before[i], Op::from_input(packet[i]), position + i);
    }
    const OutPacket<Op> scanned = delayed(inclusive, last_word, exclusive);
    last_word = inclusive.words[inclusive.WORDS - 1];
    return scanned;
  }

  OverflowWatch<Op> watch;
  Doubt<Op> doubt;
  Acc<Op> running;

private:
  static constexpr int SIZE = InPacket<Op>::SIZE;
  const bool exclusive;
  typename OutPacket<Op>::Word last_word; // of the inclusive scan so far
};

} // namespace ds
