// The words that GPUs write into each other's memory; geometry.h has their layout.
//
// Every access is relaxed at system scope, and of one aligned 8-byte word, which the PTX memory
// model makes single-copy atomic between devices. A word vouches for itself, so none needs a fence.
#pragma once

#include "kernels/gpu/device/lanes.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

__device__ inline uint64_t *words_of(void *mailbox, size_t offset = 0) {
  return static_cast<uint64_t *>(mailbox) + offset / sizeof(uint64_t);
}

// As WithinGpu, but a wait has an end. One warp keeps it for all its waits.
class AcrossGpus {
public:
  __device__ explicit AcrossGpus(const ds_waves &waves) : waves(waves) {}

  __device__ static void store(uint64_t *address, uint64_t word) {
    store_for_system(address, word);
  }
  __device__ static void store(uint64_t *address, uint64_t low, uint64_t high) {
    store(address, low), store(address + 1, high);
  }
  __device__ static void load(const uint64_t *address, uint64_t &word) {
    word = load_from_system(address);
  }
  __device__ static void load(const uint64_t *address, uint64_t &low, uint64_t &high) {
    load(address, low), load(address + 1, high);
  }

  __device__ void begin_wait() { began = nanoseconds(); }

  // For the whole warp. To ask whether the run is abandoned would slow a short wait.
  __device__ bool gives_up() {
    const uint64_t waited = nanoseconds() - began;
    if (has_given_up || !__any_sync(ALL_LANES, waited > SHORT_WAIT_NS)) return has_given_up;
    const bool is_abandoned = __any_sync(ALL_LANES, load_from_system(words_of(waves.own)) != 0);
    has_given_up = is_abandoned || __any_sync(ALL_LANES, waited > waves.timeout_ns);
    if (has_given_up && !is_abandoned) tell_all(0, DS_PEER_TIMED_OUT);
    return has_given_up;
  }

  // For the whole warp.
  __device__ void tell_all(size_t offset, uint64_t word) const {
    for (int rank = lane_id(); rank < waves.ranks; rank += LANES)
      store(words_of(waves.mailboxes[rank], offset), word);
  }

private:
  static constexpr uint64_t SHORT_WAIT_NS = 100000;

  const ds_waves &waves;
  uint64_t began = 0;
  bool has_given_up = false;
};

// One warp. It ends once every rank has finished this run, so the next may use the mailboxes again.
template <class> __global__ void meet(const __grid_constant__ ds_waves waves) {
  if (__any_sync(ALL_LANES, load_from_system(words_of(waves.own)) != 0)) return;
  AcrossGpus scope(waves);
  scope.tell_all(DS_MAILBOX_ARRIVALS + waves.rank * sizeof(uint64_t), waves.run);
  scope.begin_wait();
  for (int first = 0; first < waves.ranks; first += LANES) {
    const uint64_t *arrival =
        words_of(waves.own, DS_MAILBOX_ARRIVALS) + min(first + lane_id(), waves.ranks - 1);
    while (__any_sync(ALL_LANES, load_from_system(arrival) < waves.run))
      if (scope.gives_up()) return;
  }
}

} // namespace ds
