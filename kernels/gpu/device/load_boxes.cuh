// The load of a batch. A stage holds a box of each array as it lies in memory, whatever its type,
// strides and alignment, and a run makes its elements of that as it reads them.
#pragma once

#include "kernels/gpu/device/line_run.cuh"
#include "kernels/gpu/device/movers.cuh"

namespace ds {

template <class Algebra, class Run = LineRun<Algebra>> class Boxes {
public:
  using Op = Algebra;
  using Launch = typename Run::Launch;
  using Note = typename Run::Site;
  struct Part {};
  static constexpr int WARPS = DS_BOX_LOADERS; // one alone would set the pace
  static constexpr int FILLERS = 0, MOST_SLICES = DS_BOX_SLICES;
  static constexpr int NOTE_BYTES = DS_BOX_NOTE_BYTES(Note::STAGED, Note::OUTPUTS),
                       PART_BYTES = 0; // the arrays follow the parts

  __device__ explicit Boxes(const ds_cuda_launch &launch)
      : launch(launch), boxes(boxes_of(launch)), by_lines(boxes.lines),
        by_columns(boxes.extents[DS_COLUMN]) {}

  template <class At> __device__ void prefetch(const At &) const {}

  // ---- For a loader ----

  template <class At> __device__ void look_ahead(const At &, uint32_t) {}
  __device__ bool looks_ahead() const { return false; }

  template <class At, class Mover> __device__ void request(const At &at, Mover) const {
    const Note site(launch, at.tile);
    if (lane_id() == 0) at.header().load = site;
#pragma unroll 1
    for (int array = 0; array < Note::STAGED; array++) {
      if (!boxes.staged[array].begin) continue;
      const Patch patch(launch, site.box, boxes.staged[array]);
      if (lane_id() == 0) at.header().load.staged[array] = patch.on_chip();
      request<Mover>(patch, boxes.staged[array], arrays_of(at), at.header().loaded);
    }
    tie_own_copies(at.header().loaded);
  }

  // ---- For a reducer ----

  template <class At, class Mover> __device__ void begin(const At &, int, Mover) {}
  template <class At, class Mover> __device__ void prepare(At &, int, Mover) {}
  template <class At> __device__ void complete(const At &, int) const {}

  // ---- For a reducer and a scanner ----

  // A scanner has several turns where the scans are so short that a box has more than the threads.
  template <class At, class Visit>
  __device__ static void each_run(const Boxes &load, const At &at, int slice, Visit visit) {
    const ds_boxes &boxes = load.boxes;
    const int warps = load.launch.ring.scanners;
    if constexpr (Run::HAS_SHORT_LINES) {
      using Short = ShortLines<Op>;
      if (Short::serve(load.launch, warps * LANES)) {
        constexpr int IN_WARP = Short::SIZE * LANES;
#pragma unroll 1
        for (int line = slice * IN_WARP + lane_id(); line < boxes.lines; line += warps * IN_WARP)
          visit(Short(load.launch, at.header().load, line, load.by_columns, arrays_of(at),
                      at.tile_room()));
        return;
      }
    }
#pragma unroll 1
    for (; slice * LANES < boxes.lines * boxes.runs; slice += warps) visit(load.run(at, slice));
  }

  // Neighbouring lanes have neighbouring lines.
  template <class At> __device__ Run run(const At &at, int slice) const {
    const int number = slice * LANES + lane_id();
    const int run = by_lines.quotient(number), line = number - run * boxes.lines;
    const int outer = by_columns.quotient(line);
    return {launch,
            at.header().load,
            {outer, run * boxes.run_rows, line - outer * boxes.extents[DS_COLUMN]},
            arrays_of(at),
            at.tile_room()};
  }

private:
  template <class At> __device__ static unsigned char *arrays_of(const At &at) {
    return &at.template beside<unsigned char>(0);
  }

  template <class Mover>
  __device__ static void request(const Patch &patch, const ds_spans &array, unsigned char *stage,
                                 Barrier &loaded) {
    using Bytes = Packet<uint32_t>;
    const auto move = [&](uint32_t on_chip, const char *in_memory, uint32_t bytes) {
      Mover::load(stage + on_chip, in_memory, bytes, loaded);
    };
    const auto copy = [&](uint32_t on_chip, const char *in_memory) {
      copy_async(reinterpret_cast<Bytes *>(stage + on_chip),
                 reinterpret_cast<const Bytes *>(in_memory));
    };
    const Spans spans = patch.in_spans();
    if (!spans.are_short()) Mover::release(); // for the scanners, who have only read the stage
    if (!patch.is_at_an_end()) return spans.share_out<false>(0, 1, move, copy);

    // A packet that reaches outside the array comes byte by byte.
    const auto is_whole = [&](const char *packet) {
      return packet >= array.begin && packet + PACKET_BYTES <= array.end;
    };
    const auto copy_byte = [&](uint32_t on_chip, const char *in_memory) {
      if (in_memory >= array.begin && in_memory < array.end) stage[on_chip] = *in_memory;
    };
    spans.share_out<false>(
        0, 1,
        [&](uint32_t on_chip, const char *in_memory, uint32_t bytes) {
          const uint32_t last = bytes - PACKET_BYTES;
          const uint32_t from = is_whole(in_memory) ? 0 : PACKET_BYTES;
          const uint32_t to = is_whole(in_memory + last) ? bytes : last;
          if (from < to) move(on_chip + from, in_memory + from, to - from);
          if (lane_id() >= PACKET_BYTES) return;
          if (from > 0) copy_byte(on_chip + lane_id(), in_memory + lane_id());
          if (to < bytes) copy_byte(on_chip + last + lane_id(), in_memory + last + lane_id());
        },
        [&](uint32_t on_chip, const char *in_memory) {
          if (is_whole(in_memory)) return copy(on_chip, in_memory);
#pragma unroll 1
          for (int i = 0; i < PACKET_BYTES; i++) copy_byte(on_chip + i, in_memory + i);
        });
  }

  const ds_cuda_launch &launch;
  const ds_boxes &boxes;
  const Divisor by_lines, by_columns;
};

} // namespace ds
