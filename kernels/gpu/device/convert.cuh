// Input that is not stored as its operator reads it: a narrower type, a bool, or NaN to be skipped.
// Its parameters say how at run time, so one kernel serves every input that widens into its output.
#pragma once

#include "kernels/gpu/device/lanes.cuh"

namespace ds {

template <class Op> __device__ bool converts(const ds_params &params) {
  return Op::CONVERTS && params.conversion.from;
}

template <class Op> __device__ int stored_size(const ds_params &params) {
  return converts<Op>(params) ? params.conversion.size : sizeof(In<Op>);
}

// Whether the asynchronous and padded loads serve, which take elements of 4 or 8 bytes as they are.
template <class Op> __device__ bool is_plain(const ds_params &params) {
  return !IS_NARROW<Op> && !converts<Op>(params);
}

// Whether an input that is not plain can come as these bits.
template <class Op, class Stored>
constexpr bool MAY_BE_STORED_AS = Op::CONVERTS && (Op::INTEGER || sizeof(Stored) > 1) &&
                                  (sizeof(Stored) < sizeof(In<Op>) ||
                                   (sizeof(Stored) == sizeof(In<Op>) &&
                                    (IS_NARROW<Op> || Op::ROUNDS)));

// Calls `visit` with a value of the unsigned type that has the input's size.
template <class Op, class Visit>
__device__ void with_stored_type(const ds_params &params, Visit visit) {
  const auto consider = [&](auto stored) {
    if constexpr (MAY_BE_STORED_AS<Op, decltype(stored)>)
      if (stored_size<Op>(params) == sizeof stored) visit(stored);
  };
  consider(uint8_t{}), consider(uint16_t{}), consider(uint32_t{}), consider(uint64_t{});
}

__device__ inline float real_of(const ds_conversion &how, uint16_t bits) {
  return how.from == DISTSCAN_BFLOAT16 ? ds_from_bfloat16(bits) : ds_from_float16(bits);
}
__device__ inline float real_of(const ds_conversion &, uint32_t bits) {
  return __uint_as_float(bits);
}
__device__ inline double real_of(const ds_conversion &, uint64_t bits) {
  return __longlong_as_double(bits);
}

template <class Op, class Stored> __device__ In<Op> convert(const ds_params &params, Stored bits) {
  const ds_conversion &how = params.conversion;
  constexpr bool WIDENS = sizeof(Stored) < sizeof(In<Op>);
  if constexpr (Op::INTEGER && WIDENS) {
    const uint32_t value = sizeof bits == 1 ? min(uint32_t{bits}, how.most) : bits;
    return static_cast<In<Op>>(int64_t{value ^ how.sign_bit} - how.sign_bit);
  } else if constexpr (Op::INTEGER) {
    return sizeof bits == 1 && how.from == DISTSCAN_BOOL ? bits != 0 : bits;
  } else {
    const auto real = real_of(how, bits);
    if (Op::ROUNDS && how.skips_nan && isnan(real)) return Op::start();
    if constexpr (IS_NARROW<Op>)
      return bits;
    else
      return real;
  }
}

// So many terms, from `read(bits)`, which gives them as they are stored, in the type of `bits`.
template <class Op, int SIZE, class Read>
__device__ Items<In<Op>, SIZE> converted_terms(const ds_params &params, Read read) {
  Items<In<Op>, SIZE> terms = {};
  with_stored_type<Op>(params, [&](auto bits) {
    const auto stored = read(bits);
#pragma unroll
    for (int i = 0; i < SIZE; i++) terms.set(i, convert<Op>(params, stored[i]));
  });
  return terms;
}

template <class Op> __device__ In<Op> element_at(const ds_params &params, uint64_t index) {
  if (is_plain<Op>(params)) return static_cast<const In<Op> *>(params.in)[index];
  In<Op> value = {};
  with_stored_type<Op>(params, [&](auto stored) {
    value = convert<Op>(params, static_cast<const decltype(stored) *>(params.in)[index]);
  });
  return value;
}

// For one warp: ROWS packets a lane, whose stored form lies at the start of the same memory.
template <class Op, int ROWS, int AT_ONCE>
__device__ void convert_in_place(const ds_params &params, InPacket<Op> *packets) {
  with_stored_type<Op>(params, [&](auto stored) {
    using StoredPacket = Packet<decltype(stored), InPacket<Op>::SIZE>;
    // From the last rows down, so that none lands on input still to be read.
#pragma unroll 1
    for (int at = (ROWS - AT_ONCE) * LANES + lane_id(); at >= 0; at -= AT_ONCE * LANES) {
      StoredPacket loaded[AT_ONCE];
#pragma unroll
      for (int row = 0; row < AT_ONCE; row++)
        loaded[row] = reinterpret_cast<const StoredPacket *>(packets)[at + row * LANES];
      __syncwarp();
#pragma unroll
      for (int row = 0; row < AT_ONCE; row++) {
        InPacket<Op> packet;
#pragma unroll
        for (int i = 0; i < packet.SIZE; i++) packet.set(i, convert<Op>(params, loaded[row][i]));
        packets[at + row * LANES] = packet;
      }
    }
  });
  __syncwarp();
}

// For one warp: reads and converts a ragged or unaligned stretch.
template <class Op, int ITEMS>
__device__ void fetch_by_element(const ds_params &params, uint64_t first, In<Op> *target) {
  constexpr int AT_ONCE = 8;
  const int items = items_present(params, first, ITEMS);
  with_stored_type<Op>(params, [&](auto stored) {
    const auto *source = static_cast<const decltype(stored) *>(params.in) + first;
#pragma unroll 1
    for (int start = lane_id(); start < items; start += AT_ONCE * LANES) {
      decltype(stored) bits[AT_ONCE];
      const auto place = [&](int i) { return start + i * LANES; };
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++) bits[i] = source[min(place(i), items - 1)];
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++)
        if (place(i) < items) target[place(i)] = convert<Op>(params, bits[i]);
    }
  });
  __syncwarp();
}

} // namespace ds
