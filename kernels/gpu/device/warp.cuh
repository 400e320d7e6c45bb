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

// One vote tells each lane how far back its segment reaches, so the steps move only values.
template <class Op, int WIDTH> __device__ Acc<Op> warp_segmented_scan(Acc<Op> own, int count) {
  auto value = own.value;
  const int place = lane_id() % WIDTH;
  const uint32_t heads = __ballot_sync(ALL_LANES, own.restarts) << (LANES - 1 - lane_id());
  const int to_head = __clz(heads), reach = min(to_head, place);
  // Unrolled, a wide carry's steps would crowd the other warps out of the instruction cache.
  constexpr int UNROLLED = sizeof value > 8 ? 1 : 5;
#pragma unroll UNROLLED
  for (int distance = 1; distance < WIDTH; distance *= 2) {
    if (distance >= count) break;
    const auto joined = Op::Base::combine(from_earlier_lane(value, distance), value);
    value = reach >= distance ? joined : value;
  }
  return {value, to_head <= place};
}

// Over the first `count` lanes, starting again every WIDTH.
template <class Op, int WIDTH = LANES>
__device__ Acc<Op> warp_inclusive_scan(Acc<Op> value, int count = LANES) {
  if constexpr (Op::HAS_UNSCALED_FORM) {
    const Acc<Op> tried = warp_inclusive_scan<typename Op::Unscaled, WIDTH>(value, count);
    if (Op::Unscaled::holds(tried)) return tried;
  }
  if constexpr (Op::RESTARTS) {
    return warp_segmented_scan<Op, WIDTH>(value, count);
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
