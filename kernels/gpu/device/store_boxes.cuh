// The store of a batch. Where neighbouring lines lie side by side in the output, their runs have
// written straight to it. Else they have written to the room, which the scanners empty together.
#pragma once

#include "kernels/gpu/device/box.cuh"

namespace ds {

template <class Op> struct WriteBoxes {
  template <class At, class Mover>
  __device__ static void store(const ds_cuda_launch &launch, const At &at, int slice, Mover) {
    if (!launch.boxes.stages_output) return;
    const int threads = at.slices() * LANES;
    const unsigned char *room = at.room(0);
    const Box box = at.header().load.box;
    const Patch patch(launch, box, launch.boxes.out);
    sync_team(SCANNERS, threads);
    const int self = slice * LANES + lane_id();
    patch.each_packet<true>(self, threads, [&](uint32_t on_chip, char *in_memory) {
      copy<Packet<uint32_t>>(in_memory, room + on_chip);
    });
    patch.each_loose_item<sizeof(Out<Op>)>(self, threads, [&](uint32_t on_chip, char *in_memory) {
      copy<Out<Op>>(in_memory, room + on_chip);
    });
    sync_team(SCANNERS, threads);
  }

private:
  template <class T> __device__ static void copy(void *to, const void *from) {
    *static_cast<T *>(to) = *static_cast<const T *>(from);
  }
};

} // namespace ds
