// The pipeline's movers: how bytes get between global memory and a stage. A whole warp calls each
// function. Addresses and sizes are multiples of 16 bytes.
//
//   load(shared, global, bytes, barrier)   holds the barrier's phase open until they have landed
//   release()                              lets a load overwrite what the warp has used, and a
//                                          store read what it has written
//   store(global, shared, bytes)           the size may be 0
//   await_stores()                         returns once the warp may hand their sources back
#pragma once

#include "kernels/gpu/device/lanes.cuh"

namespace ds {

// Every lane arrives for itself, or racecheck could not tell that its accesses are ordered.
__device__ inline void expect_warps(Barrier &barrier, int warps) {
  barrier_init(barrier, warps * LANES);
}
__device__ inline void warp_arrive(Barrier &barrier) {
  __syncwarp();
  barrier_arrive(barrier);
}

// One lane hands the copy to the SM's copy engine.
struct BulkMover {
  static constexpr bool EXISTS = HAS_BULK_COPIES;

  __device__ static void load(void *shared, const void *global, uint32_t bytes, Barrier &barrier) {
    if (lane_id() == 0) bulk_load(shared, global, bytes, barrier);
  }
  __device__ static void store(void *global, const void *shared, uint32_t bytes) {
    if (lane_id() == 0 && bytes > 0) bulk_store(global, shared, bytes);
  }
  __device__ static void await_stores() {
    if (lane_id() == 0) await_bulk_stores();
  }
  __device__ static void release() {
    fence_for_bulk_copies();
    __syncwarp();
  }
};

// Each lane copies every 32nd packet.
struct PortableMover {
  static constexpr bool EXISTS = true;

  __device__ static void load(void *shared, const void *global, uint32_t bytes, Barrier &barrier) {
    if constexpr (HAS_ASYNC_COPIES) {
#pragma unroll 4
      for (uint32_t i = lane_id(); i < bytes / PACKET_BYTES; i += LANES)
        copy_async(static_cast<Bytes *>(shared) + i, static_cast<const Bytes *>(global) + i);
    } else {
      copy<LOADS_AT_ONCE>(shared, global, bytes);
    }
    tie_own_copies(barrier);
  }
  __device__ static void store(void *global, const void *shared, uint32_t bytes) {
    copy<STORES_AT_ONCE>(global, shared, bytes);
  }
  __device__ static void await_stores() {}
  __device__ static void release() { __syncwarp(); }

private:
  using Bytes = Packet<uint32_t>;
  // Without asynchronous copies, the loader's registers hold all that is in flight: a slice.
  static constexpr int LOADS_AT_ONCE = DS_PLAIN_PACKETS, STORES_AT_ONCE = 7;

  template <int AT_ONCE> __device__ static void copy(void *to, const void *from, uint32_t bytes) {
    const uint32_t packets = bytes / PACKET_BYTES;
#pragma unroll 1
    for (uint32_t start = lane_id(); start < packets; start += AT_ONCE * LANES) {
      Bytes held[AT_ONCE];
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++)
        held[i] = static_cast<const Bytes *>(from)[min(start + i * LANES, packets - 1)];
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++)
        if (start + i * LANES < packets) static_cast<Bytes *>(to)[start + i * LANES] = held[i];
    }
  }
};

using FastestMover = Select<BulkMover::EXISTS, BulkMover, PortableMover>;

} // namespace ds
