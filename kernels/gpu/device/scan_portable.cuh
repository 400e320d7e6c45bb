// The scan for any GPU from sm_75 on: plain loads, stores and barriers. Every warp of a resident
// block takes every role in turn. In one round a block reduces and publishes its newest tile,
// starts loading the next into registers, and finishes the oldest tile in its ring. By then the
// totals before that tile are long published, so the look-back seldom waits.
#pragma once

#include "kernels/gpu/device/tile.cuh"

namespace ds::portable {

// Tuned on an H100. A second block fills the gaps at the first one's barriers, and gains 25%.
constexpr int PACKETS = 7; // tiles of 28 KiB, so that two stages fit sm_75's 64 KiB
constexpr int BLOCKS_PER_SM = 2;
constexpr ds_shape SHAPE = {256, 3, 0}; // more stages would take the L1 that loads pass through

template <class Op> struct alignas(128) Header { Acc<Op> slice_totals[MAX_SLICES]; };
template <class Op> using Part = Slice<Op, PACKETS>;
template <class Op> using At = Cursor<Header<Op>, Part<Op>>;

// This warp's slice of the tile that the block takes next.
template <class Op> class Incoming : public StripedSlice<Op, InPacket<Op>, PACKETS> {
public:
  __device__ Incoming(const ds_params &params, const At<Op> &at)
      : tag(read_tag<Op, Part<Op>::ITEMS>(params, at.slice_number(warp_id()))) {
    fetch(params, at);
  }

  __device__ void fetch(const ds_params &params, const At<Op> &at) {
    if (!is_plain<Op>(params)) {
      load_stored(params, at.first_item(warp_id()));
    } else if (tag == DS_VARYING) {
      if constexpr (!IS_NARROW<Op>) this->load(params, at.first_item(warp_id()));
    } else if constexpr (Op::TAGS) {
      const ds_affine line = params.tags.lines[at.slice_number(warp_id())];
#pragma unroll
      for (int row = 0; row < PACKETS; row++)
        this->packets[row] = packet_on<Op>(line, this->position(row));
    }
    tag = read_tag<Op, Part<Op>::ITEMS>(params, at.next_slice_number(warp_id()));
  }

private:
  // Takes only the first packets if the input is narrower, and none of a slice that is not whole.
  __device__ void load_stored(const ds_params &params, uint64_t first) {
    const int size = stored_size<Op>(params);
    const int packets = this->is_whole(params, first) ? Part<Op>::ITEMS * size / PACKET_BYTES : 0;
    const auto *source =
        reinterpret_cast<const InPacket<Op> *>(static_cast<const char *>(params.in) + first * size);
#pragma unroll
    for (int row = 0; row < PACKETS; row++) {
      const int index = row * LANES + lane_id();
      this->packets[row] = index < packets ? source[index] : InPacket<Op>{};
    }
  }

  uint32_t tag; // read a tile ahead, so that the load never waits for it
};

// Moves the tile in `incoming` to its stage and publishes its total; `incoming` gets the next.
template <class Op>
__device__ void admit(const ds_params &params, const LookBack<Op> &look_back, At<Op> &at,
                      Incoming<Op> &incoming) {
  Header<Op> &header = at.header();
  Part<Op> &part = at.slice(warp_id());
  const uint32_t tile = at.tile;
  const uint64_t first = at.first_item(warp_id());
#pragma unroll
  for (int row = 0; row < PACKETS; row++)
    part.in_packets[row * LANES + lane_id()] = incoming.packets[row];
  __syncwarp();
  at.advance();
  if (at.valid()) incoming.fetch(params, at);
  if (!is_plain<Op>(params)) part.complete(params, first, incoming.is_whole(params, first));
  const Acc<Op> total = part.reduce(params, warp_id(), at.slices(), header.slice_totals);
  if (threadIdx.x == 0) look_back.publish(tile, total);
}

template <class Op>
__device__ void finish(const ds_params &params, const At<Op> &at, Acc<Op> before_tile) {
  Part<Op> &part = at.slice(warp_id());
  const uint64_t first = at.first_item(warp_id());
  part.scan(params, first, before_tile);
  __syncwarp();
  if (Part<Op>::can_store_packets(params, first)) {
    auto *target = reinterpret_cast<OutPacket<Op> *>(static_cast<Out<Op> *>(params.out) + first);
#pragma unroll
    for (int row = 0; row < PACKETS; row++)
      target[row * LANES + lane_id()] = part.out_packets[row * LANES + lane_id()];
  } else {
    part.store_by_element(params, first);
  }
  __syncwarp(); // the next tile's input lands on other lanes' output
}

template <class Op>
__global__ __launch_bounds__(DS_MAX_RING_THREADS,
                             1) void scan(const __grid_constant__ ds_cuda_launch launch) {
  const ds_params &params = launch.params;
  const LookBack<Op> look_back(launch.scratch);
  BlockPrefix<Op, MAX_SLICES> prefix(params, look_back);

  At<Op> newest(launch), oldest(launch);
  Incoming<Op> incoming(params, newest);
  for (int round = 1; oldest.valid(); round++) {
    if (newest.valid()) admit<Op>(params, look_back, newest, incoming);
    if (round < launch.ring.stages) continue; // the ring is still filling
    finish<Op>(params, oldest, prefix.advance_to(oldest.tile, launch.tiles));
    oldest.advance();
  }
}

} // namespace ds::portable
