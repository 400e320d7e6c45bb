// The pipeline's chain: the look-back between tiles, which makes a scan a single pass.
//
// A tile publishes only its own total. Each block keeps a running prefix to itself, and advances
// it over whole groups of tiles. So no tile waits on another's look-back, and a tile's prefix is
// always the same expression: the groups before its own from left to right, then the start of its
// own.
#pragma once

#include "kernels/gpu/device/block.cuh"
#include "kernels/gpu/device/totals.cuh"

namespace ds {

template <class Algebra> class LookBack {
public:
  using Carry = Acc<Algebra>;

  // What a stage keeps for the chain.
  struct Note {
    Carry before_tile;
    Carry slice_totals[DS_MAX_SLICES]; // in the order of the scan
  };

  __device__ LookBack(const ds_cuda_launch &launch, uint32_t launch_number)
      : totals(launch.scratch, launch_number) {}

  // For the reducers together, of which this one has the slice at `place`. Publishes the tile's
  // total, and gives each lane what precedes its run in the tile.
  __device__ Carry share(Note &note, uint32_t tile, Carry run_total, int place, int slices) const {
    const Prefix<Algebra> in_slice = warp_scan<Algebra>(run_total);
    const Prefix<Algebra> in_tile =
        block_scan<Algebra>(in_slice.total, place, slices, note.slice_totals);
    if (place == 0 && lane_id() == 0) totals.publish(tile, in_tile.total);
    return Algebra::combine(in_tile.before, in_slice.before);
  }

  // These two are for one warp, which takes the block's tiles in order.
  __device__ void begin(Carry seed) { before_group = seed; }
  __device__ void look_back(Note &note, uint32_t tile) {
    const Carry before_tile = prefix_of(tile);
    if (lane_id() == 0) note.before_tile = before_tile;
  }

  // For the scanners, after both of those.
  __device__ static Carry before_tile(const Note &note) { return note.before_tile; }
  __device__ static Carry slice_total(const Note &note, int place) {
    return note.slice_totals[place];
  }

private:
  // A window of 192 tiles covers the 132 that an H100 has in hand, from anywhere in a group of 48.
  // A lane has no registers for 6 of the widest totals, which take 160 in groups of 20.
  static constexpr bool IS_WIDE = sizeof(Carry) > 24;
  static constexpr int RUN = IS_WIDE ? 5 : 6, WIDTH = IS_WIDE ? 4 : 8;
  using Totals = TileTotals<Algebra, RUN, WIDTH>;

  __device__ Carry prefix_of(uint32_t tile) {
    for (;;) {
      const Carry groups = totals.join_groups(group, tile);
      // Rolled, so that a group is joined by the same instructions wherever it is in the window.
#pragma unroll 1
      for (int last = WIDTH - 1; last < LANES; last += WIDTH) {
        const Carry joined = Algebra::combine(before_group, from_lane(groups, last));
        if (group == tile / Totals::GROUP) return joined;
        before_group = joined, group++;
      }
    }
  }

  const Totals totals;
  uint32_t group = 0; // the first that is not in `before_group`
  Carry before_group = {};
};

} // namespace ds
