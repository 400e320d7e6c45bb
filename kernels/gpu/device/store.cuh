// The store of one long scan: the results go to the output, side by side.
#pragma once

#include "kernels/gpu/device/slice.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

class Write {
public:
  // For a scanner. Leaves the stage ready for the next load.
  template <class At, class Mover>
  __device__ static void store(const ds_cuda_launch &launch, const At &at, int slice, Mover mover) {
    if (!launch.params.out) return Mover::release();
    store_slice(launch.params, at.part(slice).slice, at.first_item(slice), mover);
  }

private:
  template <class Op, int PACKETS, class Mover>
  __device__ static void store_slice(const ds_params &params, Slice<Op, PACKETS> &slice,
                                     uint64_t first, Mover) {
    Out<Op> *target = static_cast<Out<Op> *>(params.out) + first;
    int bytes = sizeof slice.out;
    const bool is_whole = first + slice.ITEMS <= params.count;
    const bool aligned = is_aligned(params.out, PACKET_BYTES);
    if (!is_whole) {
      const int items = items_present(params, first, slice.ITEMS);
      const int moved = aligned ? items / OutPacket<Op>::SIZE * OutPacket<Op>::SIZE : 0;
      store_elements(slice.out + moved, target + moved, items - moved);
      bytes = moved * sizeof *target;
    } else if (!aligned) {
      target += store_ends(slice, target);
      bytes -= LINE_BYTES;
    }
    Mover::release();
    Mover::store(target, slice.out, bytes);
    Mover::await_stores();
  }

  // The warp starts on a line of memory, so that its stores fill whole sectors.
  template <class T> __device__ static void store_elements(const T *staged, T *target, int items) {
    __syncwarp();
    const int lead = reinterpret_cast<uintptr_t>(target) / sizeof *target % LANES;
    if (lane_id() >= lead && lane_id() - lead < items)
      target[lane_id() - lead] = staged[lane_id() - lead];
#pragma unroll 8
    for (int i = lane_id() - lead + LANES; i < items; i += LANES) target[i] = staged[i];
  }

  // For unaligned output. Stores the two ends that are not whole lines of memory, and moves all
  // between them to the start of the slice. Gives the length of the first end.
  template <class Op, int PACKETS>
  __device__ static int store_ends(Slice<Op, PACKETS> &slice, Out<Op> *target) {
    constexpr int LINE_ITEMS = LINE_BYTES / sizeof *target;
    constexpr int ROWS = (sizeof slice.out - LINE_BYTES) / (LANES * sizeof *slice.words);
    const int lead_bytes = -reinterpret_cast<uintptr_t>(target) % LINE_BYTES;
    const int lead = lead_bytes / sizeof *target;
    __syncwarp();
    for (int i = lane_id(); i < LINE_ITEMS; i += LANES) {
      const int index = i < lead ? i : slice.ITEMS - LINE_ITEMS + i;
      target[index] = slice.out[index];
    }

    uint32_t *column = slice.words + lane_id();
    constexpr int AT_ONCE = (ROWS + 2) / 3;
    const auto exists = [](int row) { return ROWS % AT_ONCE == 0 || row < ROWS; };
#pragma unroll 1
    for (int row = 0; row < ROWS; row += AT_ONCE, column += AT_ONCE * LANES) {
      uint32_t moved[AT_ONCE];
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++) {
        const uint32_t *from = column + (exists(row + i) ? i * LANES : 0) + lead_bytes / 4;
        moved[i] = sizeof *target < 4 ? __funnelshift_r(from[0], from[1], 8 * lead_bytes) : from[0];
      }
      __syncwarp();
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++)
        if (exists(row + i)) column[i * LANES] = moved[i];
    }
    return lead;
  }
};

} // namespace ds
