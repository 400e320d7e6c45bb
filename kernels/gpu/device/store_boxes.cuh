// The store of a batch. Where neighbouring lines lie side by side in the output, their runs have
// written straight to it. Else they have written to one of two rooms, which empties while they fill
// the other.
#pragma once

#include "kernels/gpu/device/box.cuh"

namespace ds {

template <class Op> struct WriteBoxes {
  template <class At, class Mover>
  __device__ static void store(const ds_cuda_launch &launch, const At &at, int warp, Mover) {
    if (!launch.params.out) return Mover::release();
    if (!launch.boxes.stages_output) return;
    const int warps = launch.ring.scanners;
    const unsigned char *room = at.tile_room();
    const Spans spans = at.header().load.staged_output;
    Mover::release();
    Mover::await_stores();
    sync_team(SCANNERS, warps * LANES);
    spans.share_out<true>(
        warp, warps,
        [&](uint32_t on_chip, char *in_memory, uint32_t bytes) {
          Mover::store(in_memory, room + on_chip, bytes);
        },
        [&](uint32_t on_chip, char *in_memory) {
          copy<Packet<uint32_t>>(in_memory, room + on_chip);
        });
    spans.each_loose_item<sizeof(Out<Op>)>(
        warp * LANES + lane_id(), warps * LANES,
        [&](uint32_t on_chip, char *in_memory) { copy<Out<Op>>(in_memory, room + on_chip); });
    if (!at.has_next()) Mover::await_stores();
  }

private:
  template <class T> __device__ static void copy(void *to, const void *from) {
    *static_cast<T *>(to) = *static_cast<const T *>(from);
  }
};

} // namespace ds
