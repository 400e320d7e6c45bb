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
    patch.each_packet<2>(
        slice * LANES + lane_id(), threads, [&](int on_chip, char *in_memory, int from, int to) {
          if (from <= 0 && to >= PACKET_BYTES)
            return copy<Packet<uint32_t>>(in_memory, room + on_chip);
#pragma unroll 1
          for (int i = max(from, 0); i < min(to, PACKET_BYTES); i += sizeof(Out<Op>))
            copy<Out<Op>>(in_memory + i, room + on_chip + i);
        });
    sync_team(SCANNERS, threads);
  }

private:
  template <class T> __device__ static void copy(void *to, const void *from) {
    *static_cast<T *>(to) = *static_cast<const T *>(from);
  }
};

} // namespace ds
