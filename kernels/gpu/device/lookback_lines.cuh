// The chain of a batch: a look-back with a carry for each line of a box.
//
// The boxes that lie behind one another along the scan are numbered by their depth. With a radix
// r, each publishes one total for each of its lines:
//
//   the last of every r * r boxes   of all that lies up to there
//   else the last of every r        of those r
//   any other                       of itself
//
// So a prefix is at most 2 r totals, grouped by their places alone, and a box waits on another's
// look-back only once in r * r. The host picks r so that this is longer than a wave of tiles.
#pragma once

#include "kernels/gpu/device/box.cuh"
#include "kernels/gpu/device/movers.cuh"
#include "kernels/gpu/device/totals.cuh"

namespace ds {

template <class Algebra> class LineLookBack {
public:
  using Carry = Acc<Algebra>;
  static constexpr int WARPS = DS_BOX_HELPER_WARPS - DS_BOX_LOADERS;
  static constexpr bool WAITS_LONG = false;

  struct Note {
    Barrier reduced;
    Carry before_box[DS_CHAINED_LINES(sizeof(Carry))];
  };
  struct Part {
    Carry through_run[LANES]; // within the box
  };
  static_assert(sizeof(Note) == DS_LINE_NOTE_BYTES(sizeof(Carry)), "as the host has it");
  __device__ static void open(Note &note, int slices) { expect_warps(note.reduced, slices); }

  __device__ LineLookBack(const ds_cuda_launch &launch, uint32_t launch_number, uint32_t first_tile)
      : boxes(boxes_of(launch)), first_tile(first_tile), tiles(launch.tiles),
        words(published_words(launch.scratch)), launch(launch_number), by_lines(boxes.lines),
        parts(IS_LIGHT ? max(by_lines.quotient(LANES), 1) : 1),
        in_part((boxes.radix + parts - 1) / parts) {}

  // ---- For the reducers together ----

  // First within each warp. Then each thread joins the last of its line in a warp further back.
  template <class At> __device__ void share(const At &at, int slice, Carry total) const {
    const int self = slice * LANES + lane_id(), threads = at.slices() * LANES;
    const int all = boxes.lines * boxes.runs, first_reach = max(boxes.lines, LANES);
    through(at, self) = total = scan_lines_in_warp(total, min(all, LANES));
#pragma unroll 1
    for (int reach = first_reach; reach < all; reach *= 2) {
      const int distance = (by_lines.quotient(lane_id() + reach - first_reach) + 1) * boxes.lines;
      sync_team(REDUCERS, threads);
      if (self >= distance) total = Algebra::combine(through(at, self - distance), total);
      sync_team(REDUCERS, threads);
      through(at, self) = total;
    }
    if (!is_deep()) return;
    if (!is_last_of(depth_of(at.tile), boxes.radix)) publish(at.tile, self - last_runs(), total);
    warp_arrive(at.header().chain.reduced);
  }

  // ---- For the chain's own warps, which take a warp's width of lines in turn ----

  __device__ void begin(int warp) { turn = warp; }

  template <class At> __device__ void look_back(const At &at) {
    if (!is_deep()) return;
#pragma unroll 1
    for (int first = 0; first < boxes.lines; first += LANES, turn = (turn + 1) % WARPS)
      if (turn == 0) look_back(at, first);
  }

  // ---- For a scanner, after both ----

  template <class At> __device__ Carry before(const At &at, int slice) const {
    const int self = slice * LANES + lane_id();
    Carry in_box = Algebra::identity();
    if (boxes.runs > 1 && self >= boxes.lines) in_box = through(at, self - boxes.lines);
    if (!is_deep()) return in_box;
    return Algebra::combine(at.header().chain.before_box[line_of(self)], in_box);
  }

private:
  using Total = PublishedTotal<Algebra, 1>;
  static constexpr bool IS_LIGHT = sizeof(Carry) <= DS_LIGHT_CARRY_BYTES;
  static constexpr int IN_48_REGISTERS = 96 / sizeof(Carry);
  static constexpr int AT_ONCE = IS_LIGHT ? 8 : IN_48_REGISTERS ? IN_48_REGISTERS : 1;

  __device__ bool is_deep() const { return boxes.counts[DS_ROW] > 1; }
  __device__ uint32_t depth_of(uint32_t tile) const { return (tile - first_tile) / boxes.abreast; }
  __device__ int line_of(int thread) const {
    return thread - by_lines.quotient(thread) * boxes.lines;
  }
  __device__ int last_runs() const { return (boxes.runs - 1) * boxes.lines; }
  __device__ static bool is_last_of(uint32_t depth, uint32_t power_of_two) {
    return ((depth + 1) & (power_of_two - 1)) == 0;
  }

  template <class At> __device__ static Carry &through(const At &at, int thread) {
    return at.part(thread / LANES).through_run[thread % LANES];
  }
  __device__ uint64_t *slot_of(uint32_t tile, int line) const {
    return words + (uint64_t{tile} * boxes.lines + line) * Total::WORDS;
  }

  __device__ void publish(uint32_t tile, int line, Carry total) const {
    if (line >= 0 && line < boxes.lines && tiles - tile > boxes.abreast)
      Total::pack(total, launch).store_to(slot_of(tile, line));
  }

  // Over so many lanes, in which the lines take turns.
  __device__ Carry scan_lines_in_warp(Carry own, int lanes) const {
#pragma unroll 1
    for (int distance = boxes.lines; distance < lanes; distance *= 2) {
      const Carry earlier = from_earlier_lane(own, distance);
      if (lane_id() >= distance) own = Algebra::combine(earlier, own);
    }
    return own;
  }

  // The totals of `count` boxes, each `step` deeper than the one before. The last is `gap` above
  // this tile. Where a warp has several lanes for each line, they take a part each.
  __device__ Carry join(uint32_t tile, int line, uint32_t gap, uint32_t step, int count) const {
    const int skipped = IS_LIGHT && parts > 1 ? by_lines.quotient(lane_id()) * in_part : 0;
    const int most = IS_LIGHT ? min(count, in_part) : count, own = min(count - skipped, most);
    Carry joined = Algebra::identity();
#pragma unroll 1
    for (int k = 0; k < most; k += AT_ONCE) {
      const auto slot = [&](int i) {
        return slot_of(tile - (gap + (count - 1 - skipped - k - i) * step) * boxes.abreast, line);
      };
      joined = Algebra::combine(joined, Total::template join<Algebra, AT_ONCE>(
                                            launch, [&](int i) { return k + i < own; }, slot));
    }
    if (!IS_LIGHT || parts == 1) return joined;
    return from_lane(scan_lines_in_warp(joined, parts * boxes.lines),
                     (parts - 1) * boxes.lines + line);
  }

  // For the lines from `first` on. A lane past the last takes another, so the warp stays together.
  template <class At> __device__ void look_back(const At &at, int first) const {
    Note &note = at.header().chain;
    const uint32_t radix = boxes.radix, depth = depth_of(at.tile);
    const int near = depth % radix, far = depth / radix % radix + (depth >= radix * radix);
    const int line = first + lane_id();
    const int polled = IS_LIGHT && parts > 1 ? line_of(line) : min(line, boxes.lines - 1);
    Carry before = Algebra::identity();
    // The last of r boxes has its total to publish before it waits for the far ones.
#pragma unroll 1
    for (int is_far = 0; is_far < 2; is_far++) {
      before = Algebra::combine(is_far ? join(at.tile, polled, near + 1, radix, far)
                                       : join(at.tile, polled, 1, 1, near),
                                before);
      if (!is_last_of(depth, radix) || is_last_of(depth, radix * radix) != is_far) continue;
      barrier_wait(note.reduced, at.parity);
      publish(at.tile, line, Algebra::combine(before, through(at, last_runs() + polled)));
    }
    if (line < boxes.lines) note.before_box[line] = before;
  }

  const ds_boxes &boxes;
  const uint32_t first_tile, tiles;
  uint64_t *const words;
  const uint32_t launch;
  const Divisor by_lines;
  const int parts, in_part; // the lanes that poll for each line, and the most totals of each
  int turn = 0;
};

} // namespace ds
