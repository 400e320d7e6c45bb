// The load of a batch. A stage holds a box of each array as it lies in memory, whatever its type,
// strides and alignment, and a run makes its elements of that as it reads them.
#pragma once

#include "kernels/gpu/device/line_run.cuh"
#include "kernels/gpu/device/movers.cuh"
#include "kernels/gpu/device/short_lines.cuh"

namespace ds {

template <class Algebra> class Boxes {
public:
  using Op = Algebra;
  using Note = Site;
  struct Part {};
  static constexpr int WARPS = DS_BOX_LOADERS; // one alone would set the pace
  static constexpr int NOTE_BYTES = DS_BOX_NOTE_BYTES,
                       PART_BYTES = 0; // the arrays follow the parts

  __device__ explicit Boxes(const ds_cuda_launch &launch)
      : launch(launch), boxes(launch.boxes), by_lines(boxes.lines),
        by_columns(boxes.extents[DS_COLUMN]) {}

  // ---- For a loader ----

  template <class At> __device__ void look_ahead(const At &, uint32_t) {}
  __device__ bool looks_ahead() const { return false; }

  // Spans are too short for bulk copies, so each lane copies packets, whatever the mover.
  template <class At, class Mover> __device__ void request(const At &at, Mover) const {
    const Site site(launch, at.tile);
    if (lane_id() == 0) at.header().load = site;
#pragma unroll 1
    for (int array = 0; array < DS_STAGED_ARRAYS; array++) {
      if (!boxes.staged[array].begin) continue;
      const Patch patch(launch, site.box, boxes.staged[array]);
      if (lane_id() == 0) at.header().load.staged[array] = patch.on_chip();
      request(patch, boxes.staged[array], arrays_of(at));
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
    using Short = ShortLines<Op>;
    if constexpr (Short::EXISTS) {
      const int threads = at.slices() * LANES;
      if (Short::serve(load.launch, threads)) {
#pragma unroll 1
        for (int line = slice * LANES + lane_id(); line < boxes.lines;
             line += Short::SIZE * threads)
          visit(Short(load.launch, at.header().load, line, threads, load.by_columns, arrays_of(at),
                      at.room(0)));
        return;
      }
    }
#pragma unroll 1
    for (; slice * LANES < boxes.lines * boxes.runs; slice += at.slices())
      visit(load.run(at, slice));
  }

  // Neighbouring lanes have neighbouring lines.
  template <class At> __device__ LineRun<Op> run(const At &at, int slice) const {
    const int number = slice * LANES + lane_id();
    const int run = by_lines.quotient(number), line = number - run * boxes.lines;
    const int outer = by_columns.quotient(line);
    return {launch,
            at.header().load,
            {outer, run * boxes.run_rows, line - outer * boxes.extents[DS_COLUMN]},
            arrays_of(at),
            at.room(0)};
  }

private:
  template <class At> __device__ static unsigned char *arrays_of(const At &at) {
    return &at.template beside<unsigned char>(0);
  }

  __device__ static void request(const Patch &patch, const ds_spans &spans, unsigned char *stage) {
    using Bytes = Packet<uint32_t>;
    const auto copy = [&](uint32_t on_chip, const char *in_memory) {
      copy_async(reinterpret_cast<Bytes *>(stage + on_chip),
                 reinterpret_cast<const Bytes *>(in_memory));
    };
    if (!patch.is_at_an_end()) return patch.each_packet<false>(lane_id(), LANES, copy);
    patch.each_packet<true>(lane_id(), LANES, copy);
    patch.each_loose_item<1>(lane_id(), LANES, [&](uint32_t on_chip, const char *in_memory) {
      stage[on_chip] = *in_memory;
    });
  }

  const ds_cuda_launch &launch;
  const ds_boxes &boxes;
  const Divisor by_lines, by_columns;
};

} // namespace ds
