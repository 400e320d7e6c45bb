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
  static constexpr bool WAITS_LONG = true;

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
    if (waves.delay_ns) await_stamps(among_all);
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
    if (waves.delay_ns) scope.tell_all(stamp_of(among_all), nanoseconds() + waves.delay_ns);
    for (int rank = lane_id(); rank < waves.ranks; rank += LANES)
      totals_in(waves.mailboxes[rank]).template publish<AcrossGpus>(among_all, total);
    __syncwarp();
  }

  // To play a slower link between streams of one GPU, a total has a stamp that says when it is due.
  __device__ static size_t stamp_of(uint32_t among_all) {
    return DS_MAILBOX_STAMPS + among_all % DS_STAMPS * sizeof(uint64_t);
  }
  __device__ void await_stamps(uint32_t among_all) const {
    const uint32_t back = 1 + min(lane_id(), waves.ranks - 1);
    const uint64_t due =
        back > among_all ? 0 : load_from_system(words_of(waves.own, stamp_of(among_all - back)));
    while (__any_sync(ALL_LANES, nanoseconds() < due)) continue;
  }

  const ds_waves &waves;
  AcrossGpus scope;
  bool hears_peers = false;
  uint32_t latest_wave = 0;
};

} // namespace ds
