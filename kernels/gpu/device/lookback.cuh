// The chain of one long scan: the look-back between tiles, which makes it a single pass.
//
// A tile publishes only its own total. Each block keeps a running prefix to itself, and advances
// it over whole groups of tiles. So no tile waits on another's look-back, and a tile's prefix is
// always the same expression: the groups before its own from left to right, then the start of its
// own.
#pragma once

#include "kernels/gpu/device/block.cuh"
#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/device/totals.cuh"

namespace ds {

template <class Algebra> class LookBack {
public:
  using Carry = Acc<Algebra>;
  static constexpr int WARPS = DS_HELPER_WARPS - 1;
  static constexpr bool WAITS_LONG = false;

  // What a stage keeps for the chain: once, and for each slice.
  struct Note {
    Carry before_tile;
    Carry slice_totals[DS_MAX_SLICES]; // in the order of the scan
  };
  struct Part {
    Carry before_run[LANES]; // within the tile
  };
  static_assert(sizeof(Note) == DS_LOOK_BACK_NOTE_BYTES(sizeof(Carry)), "as the host has it");
  __device__ static void open(Note &, int) {}

  __device__ LookBack(const ds_cuda_launch &launch, uint32_t launch_number, uint32_t first_tile)
      : launch(launch), totals(launch.scratch, launch_number), first_tile(first_tile) {}

  // ---- For the reducers together ----

  template <class At> __device__ void share(const At &at, int slice, Carry run_total) const {
    const int place = in_order(slice, at.slices(), launch.params.reverse);
    const Prefix<Algebra> in_slice = warp_scan<Algebra>(run_total);
    const Prefix<Algebra> in_tile =
        block_scan<Algebra>(in_slice.total, place, at.slices(), at.header().chain.slice_totals);
    if (place == 0 && lane_id() == 0) totals.publish(at.tile, in_tile.total);
    at.part(slice).before_run[lane_id()] = Algebra::combine(in_tile.before, in_slice.before);
  }

  // ---- For the chain's own warp, which takes the block's tiles in order ----

  __device__ void begin(int) { before_group = Algebra::seed(launch.params); }

  template <class At> __device__ void look_back(const At &at) {
    const Carry before_tile =
        prefix_of(totals, WithinGpu{}, at.tile, max(first_tile, first_that_counts(at)));
    if (lane_id() == 0) at.header().chain.before_tile = before_tile;
  }

  // ---- For a scanner, after both ----

  template <class At> __device__ Carry before(const At &at, int slice) const {
    return Algebra::combine(at.header().chain.before_tile, at.part(slice).before_run[lane_id()]);
  }

protected:
  // A window of 192 tiles covers the 132 that an H100 has in hand, from anywhere in a group of 48.
  // A lane has registers for only 160 bytes of wider totals.
  static constexpr bool IS_WIDE = sizeof(Carry) > 24;
  static constexpr int RUN = IS_WIDE ? 160 / sizeof(Carry) : 6, WIDTH = IS_WIDE ? 4 : 8;
  using Totals = TileTotals<Algebra, RUN, WIDTH>;

  // Segments of a fixed length forget every tile before the one where the last of them began.
  template <class At> __device__ uint32_t first_that_counts(const At &at) const {
    const ds_params &params = launch.params;
    if (!Algebra::RESTARTS || !params.batch.period || at.tile == 0) return 0;
    const uint64_t items = at.tile_items();
    const uint64_t padding = params.reverse ? launch.tiles * items - params.count : 0;
    const uint64_t row = at.tile * items - padding;
    const uint64_t past = (row + params.batch.phase) % params.batch.period;
    return past > row ? 0 : (row - past + padding) / items;
  }

  template <class Scope>
  __device__ Carry prefix_of(const Totals &among, Scope &&scope, uint32_t tile, uint32_t first) {
    group = max(group, first / Totals::GROUP);
    for (;;) {
      const Carry groups = among.join_groups(group, first, tile, scope);
      // Rolled, so that a group is joined by the same instructions wherever it is in the window.
#pragma unroll 1
      for (int last = WIDTH - 1; last < LANES; last += WIDTH) {
        const Carry joined = Algebra::combine(before_group, from_lane(groups, last));
        if (group == tile / Totals::GROUP) return joined;
        before_group = joined, group++;
      }
    }
  }

  const ds_cuda_launch &launch;
  const Totals totals;
  const uint32_t first_tile;
  uint32_t group = 0; // the first that is not in `before_group`
  Carry before_group = {};
};

} // namespace ds
