// A tile in shared memory is one slice for each warp of a team, and a slice one run of consecutive
// packets for each lane.
#pragma once

#include "kernels/gpu/device/lanes.cuh"

namespace ds {

// The output replaces the input, even where it is wider.
template <class Op, int PACKETS> union alignas(128) Slice {
  static_assert(PACKETS % 2 == 1, "an odd stride starts the lanes' runs in different banks");
  static constexpr int RUN_ITEMS = PACKETS * OutPacket<Op>::SIZE, ITEMS = LANES * RUN_ITEMS;

  ds_affine line; // in place of the input, if that is tagged
  In<Op> in[ITEMS];
  Out<Op> out[ITEMS];
  InPacket<Op> in_packets[LANES * PACKETS];
  OutPacket<Op> out_packets[LANES * PACKETS];
  uint32_t words[LANES * PACKETS * PACKET_BYTES / 4];
};

// A lane's run, as a load presents it to an algebra. Packets are counted in the order of the scan.
// Their items come as they lie in memory, since what uses a load at once has to wait for it.
template <class Op, int PACKET_COUNT> struct Run {
  static constexpr int PACKETS = PACKET_COUNT, SIZE = OutPacket<Op>::SIZE, ITEMS = PACKETS * SIZE;
  static constexpr int SLICE_ITEMS = LANES * ITEMS;

  const ds_params &params;
  Slice<Op, PACKETS> &slice;
  const uint64_t slice_first; // the index of the slice's first element

  __device__ int number() const { return in_order(lane_id(), LANES, params.reverse); }
  __device__ uint64_t first() const { return slice_first + number() * ITEMS; }
  __device__ int place_of(int packet) const {
    return in_order(lane_id() * PACKETS + packet, LANES * PACKETS, params.reverse);
  }

  // Whether the slice has no padding.
  __device__ bool slice_is_whole() const { return slice_first + SLICE_ITEMS <= params.count; }

  __device__ InPacket<Op> terms(int packet) const { return slice.in_packets[place_of(packet)]; }
  // For an operator to which their order does not matter.
  __device__ const InPacket<Op> *in_memory() const { return slice.in_packets + number() * PACKETS; }

  // Takes the items in the order of the scan.
  __device__ void put(int packet, OutPacket<Op> results) const {
    slice.out_packets[place_of(packet)] = in_order(results, params.reverse);
  }
};

} // namespace ds
