// A warp's slice of the array held in registers: ROWS rows of 32 packets, one packet a lane, so
// that every load is coalesced.
#pragma once

#include "kernels/cuda/warp.cuh"

namespace ds {

template <class Op, class P, int ROWS> struct Rows {
  static constexpr int ROW_ITEMS = LANES * P::SIZE;
  static constexpr int ITEMS = ROWS * ROW_ITEMS;
  P packets[ROWS];

  // Loads the slice that starts at element `first`, with padding past the end of the input. With
  // `reverse` the packets are dealt out from its end.
  __device__ void load(const ds_job &job, uint64_t first, bool reverse = false) {
    const In<Op> *source = static_cast<const In<Op> *>(job.in) + first;
    const auto place = [&](int row) {
      return in_order(row * LANES + lane_id(), ROWS * LANES, reverse);
    };
    if (first + ITEMS <= job.count && is_aligned(source, sizeof(P))) {
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        packets[row] = reinterpret_cast<const P *>(source)[place(row)];
      return;
    }
    const int items = items_present(job, first, ITEMS);
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
#pragma unroll
      for (int i = 0; i < P::SIZE; i++) {
        const int index = place(row) * P::SIZE + i;
        packets[row].items[i] = index < items ? source[index] : Op::padding();
      }
    }
  }

  // Where this lane's packet of `row` starts in the slice.
  __device__ static int position(int row) { return row * ROW_ITEMS + lane_id() * P::SIZE; }
};

} // namespace ds
