// Where segments begin, as masks of bits. Bit k is the head flag of the kth element of a thread's
// run. None of this depends on the operator.
#pragma once

#include "kernels/gpu/device/packet.cuh"
#include "kernels/operators/segments.h"

namespace ds {

// A bit for each of so many elements, and one for the next.
template <int ITEMS> using Mask = Select<(ITEMS < 64), uint64_t, __uint128_t>;

// Bits [from, to), each of which may lie outside the mask.
template <class Bits> __device__ Bits bits_between(int64_t from, int64_t to) {
  const auto below = [](int64_t bit) {
    return bit <= 0 ? 0 : bit < int{8 * sizeof(Bits)} ? (Bits{1} << bit) - 1 : ~Bits{0};
  };
  return below(to) & ~below(from);
}

__device__ inline uint64_t turned(uint64_t bits) { return __brevll(bits); }
__device__ inline __uint128_t turned(__uint128_t bits) {
  return __uint128_t{__brevll(bits)} << 64 | __brevll(bits >> 64);
}

template <class Visit> __device__ auto with_key_type(const ds_keys &keys, Visit visit) {
  switch (keys.size) {
  case 1: return visit(uint8_t{});
  case 2: return visit(uint16_t{});
  case 4: return visit(uint32_t{});
  default: return visit(uint64_t{});
  }
}

// Of two neighbours' keys or flags, in the order of the scan.
__device__ inline bool is_head_between(const ds_params &params, uint64_t earlier, uint64_t later) {
  return params.keys.by_key ? later != earlier : (params.reverse ? earlier : later) != 0;
}

} // namespace ds
