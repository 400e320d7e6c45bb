// Scans across the 32 lanes of a warp by shuffles: no shared memory and no barrier.
#pragma once

#include <cstring>

#include "kernels/cuda/thread.cuh"

namespace ds {

constexpr int LANES = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

__device__ inline int lane_id() { return threadIdx.x % LANES; }
__device__ inline int warp_id() { return threadIdx.x / LANES; }

// A shuffle moves 32 bits, so a wider value goes word by word.
template <class T, class Shuffle> __device__ T shuffle_words(T value, Shuffle shuffle) {
  uint32_t words[sizeof(T) / sizeof(uint32_t)];
  static_assert(sizeof words == sizeof value);
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (uint32_t &word : words) word = shuffle(word);
  memcpy(&value, words, sizeof value);
  return value;
}

template <class T> __device__ T from_earlier_lane(T value, int distance) {
  return shuffle_words(value,
                       [=](uint32_t word) { return __shfl_up_sync(ALL_LANES, word, distance); });
}

template <class T> __device__ T from_last_lane(T value) {
  return shuffle_words(value,
                       [](uint32_t word) { return __shfl_sync(ALL_LANES, word, LANES - 1); });
}

// What a member of a group learns from a scan across the group.
template <class Op> struct Prefix {
  Acc<Op> before; // the members before this one
  Acc<Op> total;  // all the members
};

template <class Op> __device__ Acc<Op> warp_inclusive_scan(Acc<Op> value) {
#pragma unroll
  for (int distance = 1; distance < LANES; distance *= 2) {
    const Acc<Op> earlier = from_earlier_lane(value, distance);
    if (lane_id() >= distance) value = Op::combine(earlier, value);
  }
  return value;
}

template <class Op> __device__ Prefix<Op> warp_scan(Acc<Op> value) {
  const Acc<Op> inclusive = warp_inclusive_scan<Op>(value);
  const Acc<Op> before = from_earlier_lane(inclusive, 1);
  return {lane_id() == 0 ? Op::identity() : before, from_last_lane(inclusive)};
}

template <class Op> __device__ Acc<Op> warp_reduce(Acc<Op> value) {
  return from_last_lane(warp_inclusive_scan<Op>(value));
}

} // namespace ds
