// Tags: the reduce notes which slices of integers are uniform or affine, and the scan makes those
// again from their base and stride instead of reading them. A tag covers one slice of the scan.
#pragma once

#include "kernels/gpu/device/striped_slice.cuh"

namespace ds {

template <class Op> using Bits = Select<sizeof(In<Op>) == 4, uint32_t, uint64_t>;

// The packet that starts `position` elements along the line.
template <class Op> __device__ InPacket<Op> packet_on(ds_affine line, int position) {
  InPacket<Op> packet;
#pragma unroll
  for (int i = 0; i < packet.SIZE; i++)
    packet.set(i, Bits<Op>(line.base) + Bits<Op>(line.stride) * (position + i));
  return packet;
}

// For one warp, which holds the slice.
template <class Op, int ROWS>
__device__ void write_tag(const ds_params &params, uint64_t number,
                          const StripedSlice<Op, InPacket<Op>, ROWS> &slice) {
  const Bits<Op> first = slice.packets[0][0], second = slice.packets[0][1];
  const ds_affine line = {from_lane(first, 0), from_lane(second - first, 0)};
  Bits<Op> strays = 0;
#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    const InPacket<Op> expected = packet_on<Op>(line, slice.position(row));
#pragma unroll
    for (int i = 0; i < expected.SIZE; i++) strays |= slice.packets[row][i] ^ expected[i];
  }
  const bool varying = __any_sync(ALL_LANES, strays != 0);
  if (lane_id() != 0) return;
  params.tags.kinds[number] = varying ? DS_VARYING : line.stride ? DS_AFFINE : DS_UNIFORM;
  if (!varying) params.tags.lines[number] = line;
}

// A ds_tag. A ragged slice, and one past the end, is varying.
template <int ITEMS> __device__ uint32_t read_tag(const ds_params &params, uint64_t number) {
  const bool tagged = params.tags.kinds && number < params.count / ITEMS;
  return tagged ? params.tags.kinds[number] : static_cast<uint8_t>(DS_VARYING);
}

} // namespace ds
