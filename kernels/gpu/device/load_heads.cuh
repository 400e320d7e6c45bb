// A load that gives each run a mask of the heads of segments: from keys, flags or a period.
//
// Keys are done with once they are a mask, so they take no room in the ring. Each reducer has one
// buffer for those of its slice, and fills it a tile ahead.
#pragma once

#include "kernels/gpu/device/heads.cuh"
#include "kernels/gpu/device/movers.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

template <class Visit> __device__ auto with_key_type(const ds_keys &keys, Visit visit) {
  switch (keys.size) {
  case 1: return visit(uint8_t{});
  case 2: return visit(uint16_t{});
  case 4: return visit(uint32_t{});
  default: return visit(uint64_t{});
  }
}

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
__device__ __noinline__ uint64_t heads_in_run(ds_keys keys, const void *staged, int run) {
  __builtin_assume(__isShared(staged));
  return with_key_type(keys, [&](auto key) {
    using Key = decltype(key);
    const Key *own = static_cast<const Key *>(staged) + run * PACKETS * SIZE;
    const Key compared = keys.by_key ? ~Key{0} : 0;
    Key earlier = own[-1];
    uint32_t heads[2] = {};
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
    return uint64_t{heads[1]} << 32 | heads[0];
  });
}

// Where a lane's run lies in the shard, in the order of the scan.
template <int ITEMS> struct RunRows {
  __device__ RunRows(const ds_params &params, uint64_t first)
      : origin(origin_of(params, first, ITEMS)), end(params.count - origin),
        present(bits_between(-origin, end)) {}

  const int64_t origin; // the row of its first element; below 0 for padding
  const int64_t end;    // where the shard does, from there
  const uint64_t present;
};

template <class Load> class WithHeads : public Load {
public:
  using Load::Load, Load::ITEMS;
  static constexpr int RUN_ITEMS = Load::Run::ITEMS;
  static_assert(RUN_ITEMS < 64, "a mask has a bit for each element, and one for the next");

  struct Part : Load::Part {
    uint64_t heads_of_run[LANES];
  };

  struct Run : Load::Run {
    const uint64_t heads;
    __device__ RunRows<RUN_ITEMS> rows() const { return {this->params, this->first()}; }
  };

  template <class At, class Mover> __device__ void begin(const At &at, int slice, Mover mover) {
    Load::begin(at, slice, mover);
    if (!params.keys.values) return;
    room = at.room(slice);
    if (lane_id() == 0) barrier_init(keys_loaded(), 1);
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
  __device__ uint64_t heads_from_keys(uint64_t first) {
    if (moves_keys(first)) {
      barrier_wait(keys_loaded(), parity);
      parity ^= 1;
    } else {
      fetch_each_key(params.keys, params.count, first, ITEMS, staged());
    }
    const int run = in_order(lane_id(), LANES, params.reverse);
    const int64_t lowest = first_of_run(first);
    const uint64_t found =
        heads_in_run<Load::PACKETS, Load::Run::SIZE>(params.keys, staged(), run) &
        bits_between(1 - lowest, params.count - lowest);
    __syncwarp();
    return params.reverse ? __brevll(found) >> (63 - RUN_ITEMS) : found;
  }

  // Adds the period's, and the seed's.
  __device__ uint64_t with_other_heads(uint64_t found, uint64_t first) const {
    if (!params.batch.period && first > 0 && first + ITEMS < params.count) return found;
    const RunRows<RUN_ITEMS> rows(params, first_of_run(first));
    const int from = max(min(-rows.origin, int64_t{RUN_ITEMS}), int64_t{0});
    found |= periodic_heads(params.batch, rows.origin + from, RUN_ITEMS + 1 - from) << from;
    if (rows.origin <= 0 && !params.seed->filled) found |= uint64_t{1} << from;
    return found & rows.present;
  }

  unsigned char *room = nullptr;
  uint32_t parity = 0;
  uint64_t heads = 0; // of the tile that is landing
};

} // namespace ds
