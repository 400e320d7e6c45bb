// The store of a batch. Where neighbouring lines lie side by side in the outputs, their runs have
// written straight to them. Else they have written to one of two rooms, which empties while they
// fill the other.
#pragma once

#include "kernels/gpu/device/box.cuh"

namespace ds {

template <class Run> struct WriteBoxes {
  template <class At, class Mover>
  __device__ static void store(const ds_cuda_launch &launch, const At &at, int warp, Mover) {
    if (!Run::has_outputs(launch.params)) return Mover::release();
    if (!boxes_of(launch).stages_output) return;
    const auto site = at.header().load; // before the wait, which hides the loads
    Mover::release();
    Mover::await_stores();
    sync_team(SCANNERS, launch.ring.scanners * LANES);
    empty_room<Mover, 0>(site, at.tile_room(), warp, launch.ring.scanners);
    if (!at.has_next()) Mover::await_stores();
  }

private:
  // Of this output, and of those after it.
  template <class Mover, int OUTPUT>
  __device__ static void empty_room(const typename Run::Site &site, const unsigned char *room,
                                    int warp, int warps) {
    using Item = Unsigned<Run::output_bytes(OUTPUT)>;
    const Spans &spans = site.staged_output[OUTPUT];
    spans.share_out<true>(
        warp, warps,
        [&](uint32_t on_chip, char *in_memory, uint32_t bytes) {
          Mover::store(in_memory, room + on_chip, bytes);
        },
        [&](uint32_t on_chip, char *in_memory) {
          copy<Packet<uint32_t>>(in_memory, room + on_chip);
        });
    spans.each_loose_item<sizeof(Item)>(
        warp * LANES + lane_id(), warps * LANES,
        [&](uint32_t on_chip, char *in_memory) { copy<Item>(in_memory, room + on_chip); });
    if constexpr (OUTPUT + 1 < Run::Site::OUTPUTS)
      empty_room<Mover, OUTPUT + 1>(site, room, warp, warps);
  }

  template <class T> __device__ static void copy(void *to, const void *from) {
    *static_cast<T *>(to) = *static_cast<const T *>(from);
  }
};

} // namespace ds
