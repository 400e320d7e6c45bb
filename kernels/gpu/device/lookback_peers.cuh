// The chain of a block-cyclic array: a look-back among the tiles of a wave, and the same again
// among the waves of all the GPUs.
//
// Each has a warp of its own, so that no GPU's total waits for another's. The earliest wave that is
// unfinished has all that it needs, so the scan ends on however few SMs each rank has.
#pragma once

#include "kernels/gpu/device/lookback.cuh"
#include "kernels/gpu/device/mailbox.cuh"

namespace ds {

template <class Algebra> class PeerLookBack : public LookBack<Algebra> {
  using Base = LookBack<Algebra>;

public:
  using typename Base::Carry;
  static constexpr int WARPS = Base::WARPS + 1;

  struct Note : Base::Note {
    Carry before_wave;
  };

  __device__ PeerLookBack(const ds_cuda_launch &launch, uint32_t launch_number, uint32_t)
      : Base(launch, launch_number, 0), waves(launch.params.waves), scope(waves) {}

  __device__ void begin(int warp) {
    hears_peers = warp > 0;
    before_group = hears_peers ? Algebra::seed(launch.params) : Algebra::identity();
  }

  template <class At> __device__ void look_back(const At &at) {
    const uint32_t wave = (at.tile + launch.wave_phase) / launch.wave_tiles;
    const uint32_t among_all = waves.first + wave * waves.ranks;
    if (!hears_peers) return look_back_in_wave(at, wave, among_all);
    const Carry before_wave = prefix_of(totals_in(waves.own), scope, among_all, 0);
    if (lane_id() == 0) at.header().chain.before_wave = before_wave;
  }

  template <class At> __device__ Carry before(const At &at, int slice) const {
    return Algebra::combine(at.header().chain.before_wave, Base::before(at, slice));
  }

private:
  using Base::launch, Base::totals, Base::before_group, Base::prefix_of;
  using typename Base::Totals;

  __device__ Totals totals_in(void *mailbox) const {
    return {words_of(mailbox, DS_MAILBOX_HEADER), waves.run};
  }

  template <class At>
  __device__ void look_back_in_wave(const At &at, uint32_t wave, uint32_t among_all) {
    const uint32_t first = wave ? wave * launch.wave_tiles - launch.wave_phase : 0;
    const bool is_last = at.tile + 1 == launch.tiles ||
                         at.tile + 1 + launch.wave_phase == (wave + 1) * launch.wave_tiles;
    if (wave != latest_wave) before_group = Algebra::identity(), latest_wave = wave;
    const Carry before_tile = prefix_of(totals, WithinGpu{}, at.tile, first);
    if (lane_id() == 0) at.header().chain.before_tile = before_tile;
    if (is_last) push(among_all, prefix_of(totals, WithinGpu{}, at.tile + 1, first));
  }

  __device__ void push(uint32_t among_all, Carry total) const {
    if (waves.delay_ns)
      for (const uint64_t due = nanoseconds() + waves.delay_ns; nanoseconds() < due;) continue;
    for (int rank = lane_id(); rank < waves.ranks; rank += LANES)
      totals_in(waves.mailboxes[rank]).template publish<AcrossGpus>(among_all, total);
    __syncwarp();
  }

  const ds_waves &waves;
  AcrossGpus scope;
  bool hears_peers = false;
  uint32_t latest_wave = 0;
};

} // namespace ds
