// The lanes of a warp, and moving values between them.
#pragma once

#include <string.h>

#include "kernels/gpu/device/thread.cuh"

namespace ds {

// The teams of warps that each have a barrier of their own.
enum Team { REDUCERS = 1, SCANNERS };

__device__ inline int lane_id() { return threadIdx.x % LANES; }
__device__ inline int warp_id() { return threadIdx.x / LANES; }
__device__ inline int warp_count() { return blockDim.x / LANES; }

// A shuffle moves 32 bits, so a wider value goes word by word.
template <class T, class Shuffle> __device__ T shuffle_words(T value, Shuffle shuffle) {
  uint32_t words[sizeof(T) / sizeof(uint32_t)];
  static_assert(sizeof words == sizeof value);
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) words[i] = shuffle(words[i]);
  memcpy(&value, words, sizeof value);
  return value;
}

template <class T> __device__ T from_earlier_lane(T value, int distance) {
  return shuffle_words(value,
                       [=](uint32_t word) { return __shfl_up_sync(ALL_LANES, word, distance); });
}

template <class T> __device__ T from_lane(T value, int lane) {
  return shuffle_words(value, [=](uint32_t word) { return __shfl_sync(ALL_LANES, word, lane); });
}

} // namespace ds
