// Scans across the lanes of a warp by shuffles: no shared memory and no barrier.
#pragma once

#include "kernels/gpu/device/machine.cuh"
#include "kernels/textbook/schedules.h"

namespace ds {

// What a member of a group learns from a scan across the group.
template <class Op> struct Prefix {
  Acc<Op> before; // the members before this one
  Acc<Op> total;  // all the members
};

// Over the first `count` lanes, starting again every WIDTH.
template <class Op, int WIDTH = LANES>
__device__ Acc<Op> warp_inclusive_scan(Acc<Op> value, int count = LANES) {
  if constexpr (Op::HAS_UNSCALED_FORM) {
    const Acc<Op> tried = warp_inclusive_scan<typename Op::Unscaled, WIDTH>(value, count);
    if (Op::Unscaled::holds(tried)) return tried;
  }
  if constexpr (Op::ROLLS_SHUFFLES) {
#pragma unroll 1
    for (int distance = 1; distance < min(count, WIDTH); distance *= 2) {
      const Acc<Op> joined = Op::combine(from_earlier_lane(value, distance), value);
      value = lane_id() % WIDTH >= distance ? joined : value;
    }
    return value;
  } else {
    __builtin_assume(count > 0);
    Machine<Op> warp = {lane_id(), nullptr, {value}};
    ds_scan_warps(&warp, DS_OWN, count, WIDTH);
    return warp.registers[DS_OWN];
  }
}

template <class Op> __device__ Prefix<Op> warp_scan(Acc<Op> value) {
  const Acc<Op> inclusive = warp_inclusive_scan<Op>(value);
  const Acc<Op> before = from_earlier_lane(inclusive, 1);
  return {lane_id() == 0 ? Op::identity() : before, from_lane(inclusive, LANES - 1)};
}

template <class Op> __device__ Acc<Op> warp_reduce(Acc<Op> value) {
  return from_lane(warp_inclusive_scan<Op>(value), LANES - 1);
}

} // namespace ds
