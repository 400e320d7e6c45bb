// A few whole scans that one thread takes abreast, row by row. A scan of a few rows is less work
// than setting up a run for it, and has no steps that could overlap.
#pragma once

#include "kernels/gpu/device/box.cuh"
#include "kernels/gpu/device/convert.cuh"

namespace ds {

template <class Op> class ShortLines {
public:
  static constexpr int SIZE = DS_SHORT_LINES;
  // Each thread has registers for so many carries, and they have no heads.
  static constexpr bool EXISTS = sizeof(Acc<Op>) <= 8 && !Op::RESTARTS && !Op::RECURS;

  // The scans must all start alike, and give only their output.
  __device__ static bool serve(const ds_cuda_launch &launch, int threads) {
    const ds_params &params = launch.params;
    return boxes_of(launch).lines > (SIZE - 2) * threads && !params.batch.own_seeds &&
           !params.end && !params.batch.extra_row && params.check == DS_CHECK_NONE;
  }

  // Line `first` of the box, and those a warp's width after it: so one warp fills most sectors.
  __device__ ShortLines(const ds_cuda_launch &launch, const BuiltInSite &site, int first,
                        Divisor by_columns, const unsigned char *stage, unsigned char *room)
      : params(launch.params), rows(site.rows), boxes(boxes_of(launch)),
        in(stage + site.staged[DS_TERMS]), out(site.target(boxes, 0, room)) {
    const int outers = site.box.outers, columns = site.box.columns;
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
      const int line = first + i * LANES, outer = by_columns.quotient(line);
      const int column = line - outer * boxes.extents[DS_COLUMN];
      from[i] = offset_along(boxes.staged[DS_TERMS].pitches, outer, column);
      to[i] = offset_along(boxes.outputs->pitches, outer, column);
      // Past the box it does the first line again, which costs less than to ask at each row.
      const bool exists = (outer < outers) & (column < columns);
      from[i] = exists ? from[i] : from[0], to[i] = exists ? to[i] : to[0];
      if (i == 0 && !exists) rows = 0;
    }
  }

  __device__ Items<In<Op>, SIZE> terms(int row) const {
    const unsigned char *source = in + row * boxes.staged[DS_TERMS].row_step;
    const auto read = [&](auto stored) {
      Items<decltype(stored), SIZE> some;
#pragma unroll
      for (int i = 0; i < SIZE; i++)
        some.set(i, *reinterpret_cast<const decltype(stored) *>(source + from[i]));
      return some;
    };
    return converts<Op>(params) ? converted_terms<Op, SIZE>(params, read) : read(In<Op>{});
  }

  __device__ void put(int row, int i, Out<Op> result) const {
    *reinterpret_cast<Out<Op> *>(out + row * boxes.outputs->step + to[i]) = result;
  }

  const ds_params &params;
  int rows;

private:
  const ds_boxes &boxes;
  const unsigned char *const in;
  char *const out;
  int from[SIZE], to[SIZE];
};

} // namespace ds
