// A few whole scans that one thread takes abreast, row by row. A scan of a few rows is less work
// than setting up a run for it, and has no steps that could overlap.
#pragma once

#include "kernels/gpu/device/box.cuh"
#include "kernels/gpu/device/convert.cuh"

namespace ds {

template <class Op> class ShortLines {
public:
  static constexpr int SIZE = 4;
  // Each thread has registers for so many carries, and they have no heads.
  static constexpr bool EXISTS = sizeof(Acc<Op>) <= 8 && !Op::RESTARTS && !Op::RECURS;

  // The scans must all start alike, and give only their output.
  __device__ static bool serve(const ds_cuda_launch &launch, int threads) {
    const ds_params &params = launch.params;
    return launch.boxes.lines > (SIZE - 2) * threads && !params.batch.own_seeds && !params.end &&
           !params.batch.extra_row && params.check == DS_CHECK_NONE;
  }

  // Lines `first`, `first` + `step` and so on of the box.
  __device__ ShortLines(const ds_cuda_launch &launch, const Site &site, int first, int step,
                        Divisor by_columns, const unsigned char *stage, unsigned char *room)
      : params(launch.params), rows(site.rows), boxes(launch.boxes),
        in(stage + site.staged[DS_TERMS]),
        out(boxes.stages_output ? reinterpret_cast<char *>(room) + site.in_room : site.out) {
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
      const int line = first + i * step, outer = by_columns.quotient(line);
      const int column = line - outer * boxes.extents[DS_COLUMN];
      from[i] = offset_along(boxes.staged[DS_TERMS].pitches, outer, column);
      // A box has several outers only where they are small.
      to[i] = boxes.stages_output
                  ? offset_along(boxes.out.pitches, outer, column)
                  : static_cast<int>(offset_along(boxes.out.strides, outer, column));
      if (outer < site.box.outers && column < site.box.columns) continue;
      // Past the box it does the first line again, which costs less than to ask at each row.
      from[i] = from[0], to[i] = to[0];
      if (i == 0) rows = 0;
    }
  }

  __device__ Items<In<Op>, SIZE> terms(int row) const {
    const unsigned char *source = in + row * boxes.staged[DS_TERMS].row_step;
    Items<In<Op>, SIZE> some = {};
    const auto read = [&](auto stored, auto convert) {
#pragma unroll
      for (int i = 0; i < SIZE; i++)
        some.set(i, convert(*reinterpret_cast<const decltype(stored) *>(source + from[i])));
    };
    if (converts<Op>(params))
      with_stored_type<Op>(params, [&](auto stored) {
        read(stored, [&](auto bits) { return convert<Op>(params, bits); });
      });
    else
      read(In<Op>{}, [](In<Op> term) { return term; });
    return some;
  }

  __device__ void put(int row, int i, Out<Op> result) const {
    *reinterpret_cast<Out<Op> *>(out + row * boxes.out_step + to[i]) = result;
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
