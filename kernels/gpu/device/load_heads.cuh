// A load that gives each run a mask of the heads of segments: from keys, flags or a period.
//
// Keys are done with once they are a mask, so they take no room in the ring. Each reducer has one
// buffer for those of its slice, and fills it a tile ahead.
#pragma once

#include "kernels/gpu/device/movers.cuh"
#include "kernels/gpu/device/row_run.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

// For one warp, where the mover cannot serve: keys [first - 1, first + items], or the nearest.
inline __device__ __noinline__ void fetch_each_key(ds_keys keys, int64_t count, int64_t first,
                                                   int items, void *staged) {
  with_key_type(keys, [&](auto key) {
    using Key = decltype(key);
#pragma unroll 8
    for (int i = lane_id() - 1; i <= items; i += LANES)
      static_cast<Key *>(staged)[i] =
          __ldg(static_cast<const Key *>(keys.values) + max(min(first + i, count - 1), int64_t{0}));
  });
  __syncwarp();
}

// The heads below each key of the `run`th run, and below the next one's first.
template <int PACKETS, int SIZE>
__device__ __noinline__ Mask<PACKETS * SIZE> heads_in_run(ds_keys keys, const void *staged,
                                                          int run) {
  __builtin_assume(__isShared(staged));
  return with_key_type(keys, [&](auto key) {
    using Key = decltype(key);
    const Key *own = static_cast<const Key *>(staged) + run * PACKETS * SIZE;
    const Key compared = keys.by_key ? ~Key{0} : 0;
    Key earlier = own[-1];
    uint32_t heads[PACKETS * SIZE / 32 + 1] = {};
    const auto take = [&](Key later, int k) {
      if (later != (earlier & compared)) heads[k / 32] |= 1U << k % 32;
      earlier = later;
    };
#pragma unroll
    for (int packet = 0; packet < PACKETS; packet++) {
      const auto some = reinterpret_cast<const Packet<Key, SIZE> *>(own)[packet];
#pragma unroll
      for (int i = 0; i < SIZE; i++) take(some[i], packet * SIZE + i);
    }
    take(own[PACKETS * SIZE], PACKETS * SIZE);
    Mask<PACKETS *SIZE> mask = 0;
#pragma unroll
    for (int i = PACKETS * SIZE / 32; i >= 0; i--) mask = mask << 32 | heads[i];
    return mask;
  });
}

template <class Load> class WithHeads : public Load {
public:
  using Load::Load, Load::ITEMS;
  static constexpr int RUN_ITEMS = Load::Run::ITEMS;
  using Heads = Mask<RUN_ITEMS>;
  static_assert(RUN_ITEMS < 8 * sizeof(Heads));

  struct Part : Load::Part {
    Heads heads_of_run[LANES];
  };
  static constexpr int PART_BYTES = sizeof(Part);
  using Run = RowRun<typename Load::Op, typename Load::Run>;

  template <class At, class Mover> __device__ void begin(const At &at, int slice, Mover mover) {
    Load::begin(at, slice, mover);
#pragma unroll 1
    for (uint64_t k = 0; params.batch.period && k <= RUN_ITEMS; k += params.batch.period)
      periodic |= Heads{1} << k;
    if (!params.keys.values) return;
    room = at.room(slice);
    if (lane_id() == 0) expect_warps(keys_loaded(), 1);
    request_keys(at.first_item(slice), mover);
  }

  template <class At, class Mover> __device__ void prepare(At &at, int slice, Mover mover) {
    Load::prepare(at, slice, mover);
    const uint64_t first = at.first_item(slice);
    heads = with_other_heads(params.keys.values ? heads_from_keys(first) : 0, first);
    if (!params.keys.values) return;
    at.learn_next_tile();
    if (at.has_next()) request_keys(at.slice_number_in(at.next_tile, slice) * ITEMS, mover);
  }

  template <class At> __device__ void complete(const At &at, int slice) const {
    Load::complete(at, slice);
    at.part(slice).heads_of_run[lane_id()] = heads;
  }

  template <class At> __device__ Run run(const At &at, int slice) const {
    return {Load::run(at, slice), at.part(slice).heads_of_run[lane_id()]};
  }

protected:
  using Load::params;

private:
  // The room has a margin each side of the keys, and the barrier lies in the first.
  __device__ Barrier &keys_loaded() const { return *reinterpret_cast<Barrier *>(room); }
  __device__ unsigned char *staged() const { return room + DS_KEY_MARGIN; }

  __device__ bool moves_keys(uint64_t first) const {
    return params.keys.values && is_aligned(params.keys.values, PACKET_BYTES) && first > 0 &&
           first + ITEMS + PACKET_BYTES <= params.count;
  }

  __device__ uint64_t first_of_run(uint64_t first) const {
    return first + in_order(lane_id(), LANES, params.reverse) * RUN_ITEMS;
  }

  // For the slice that starts at element `first`. A packet more each side holds the neighbours.
  template <class Mover> __device__ void request_keys(uint64_t first, Mover) const {
    if (!moves_keys(first)) return;
    const char *source = static_cast<const char *>(params.keys.values) + first * params.keys.size;
    Mover::release();
    Mover::load(staged() - PACKET_BYTES, source - PACKET_BYTES,
                ITEMS * params.keys.size + 2 * PACKET_BYTES, keys_loaded());
    warp_arrive(keys_loaded());
  }

  // This lane's heads in the slice that was requested, in the order of the scan.
  __device__ Heads heads_from_keys(uint64_t first) {
    if (moves_keys(first)) {
      barrier_wait(keys_loaded(), parity);
      parity ^= 1;
    } else {
      fetch_each_key(params.keys, params.count, first, ITEMS, staged());
    }
    const int run = in_order(lane_id(), LANES, params.reverse);
    const int64_t lowest = first_of_run(first);
    const Heads found = heads_in_run<Load::PACKETS, Load::Run::SIZE>(params.keys, staged(), run) &
                        bits_between<Heads>(1 - lowest, params.count - lowest);
    __syncwarp();
    return params.reverse ? turned(found) >> (8 * sizeof found - 1 - RUN_ITEMS) : found;
  }

  // Adds the period's, and the seed's.
  __device__ Heads with_other_heads(Heads found, uint64_t first) const {
    const bool is_inside = first > 0 && first + ITEMS < params.count;
    if (is_inside && !params.batch.period) return found;
    const RunRows<RUN_ITEMS> rows(params, first_of_run(first));
    const int from = is_inside ? 0 : max(min(-rows.origin, int64_t{RUN_ITEMS}), int64_t{0});
    const uint64_t to_period = ds_rows_to_period(&params, rows.origin + from);
    if (to_period <= RUN_ITEMS - from) found |= periodic << (from + to_period);
    found &= bits_between<Heads>(0, RUN_ITEMS + 1);
    if (is_inside) return found;
    if (rows.origin <= 0 && !params.seed->filled) found |= Heads{1} << from;
    return found & rows.present();
  }

  unsigned char *room = nullptr;
  uint32_t parity = 0;
  Heads periodic = 0; // of a run that begins a period
  Heads heads = 0;    // of the tile that is landing
};

} // namespace ds
