// A run of a batch: some consecutive rows of one line of a box. This knows where its elements lie
// and where segments begin. The runs that derive from it make terms and results of that.
#pragma once

#include "kernels/gpu/device/box.cuh"
#include "kernels/gpu/device/heads.cuh"

namespace ds {

// It takes SIZE rows at a time, as a packet.
template <class BoxSite, int PACKET_ROWS> class BoxRun {
public:
  using Site = BoxSite;
  static constexpr int SIZE = PACKET_ROWS;

  struct Place {
    int outer, row, column; // in the box
  };

  __device__ BoxRun(const ds_cuda_launch &launch, const Site &site, Place place,
                    const unsigned char *stage, unsigned char *room)
      : params(launch.params), launch(launch), boxes(boxes_of(launch)), site(site), place(place) {
    const bool exists = place.outer < site.box.outers && place.column < site.box.columns;
    rows = exists ? min(site.rows - place.row, boxes.run_rows) : 0;
    inputs = min(rows, site.inputs - place.row);
#pragma unroll
    for (int array = 0; array < Site::STAGED; array++) {
      const ds_spans &spans = boxes.staged[array];
      first[array] = stage + (site.staged[array] + place.row * spans.row_step +
                              offset_along(spans.pitches, place.outer, place.column));
    }
#pragma unroll
    for (int i = 0; i < Site::OUTPUTS; i++) {
      const ds_output &output = boxes.outputs[i];
      out[i] = site.target(boxes, i, room);
      out[i] += place.row * output.step + offset_along(output.pitches, place.outer, place.column);
    }
  }

  __device__ bool holds_end() const { return rows > 0 && row() + rows == ds_rows_of(&params); }

  // Of its first element, in the batch.
  __device__ uint64_t outer() const { return site.box.outer + place.outer; }
  __device__ uint64_t row() const { return site.box.row + place.row; }
  __device__ uint64_t column() const { return site.box.column + place.column; }
  __device__ uint64_t scan() const { return outer() * params.batch.inner + column(); }

  const ds_params &params;

protected:
  // Gives a bit for each head of each packet in turn, from the run's kth row on.
  template <bool MAY_EXIST> class Heads {
  public:
    __device__ Heads(const BoxRun &run, int k) : run(run), params(run.params) {
      const uint64_t row = run.row() + k;
      if (!MAY_EXIST || k >= run.inputs) return;
      to_period = ds_rows_to_period(&params, row);
      if (params.keys.values && row > 0) earlier = run.key_at(row - 1);
    }

    __device__ uint32_t take(int k) {
      if (!MAY_EXIST || k >= run.inputs) return 0;
      uint32_t found = 0;
      if (params.keys.values)
        with_key_type(params.keys, [&](auto key) {
          const auto keys = run.template read<decltype(key)>(DS_HEAD_KEYS, k);
#pragma unroll
          for (int i = 0; i < SIZE; earlier = keys[i++])
            found |= uint32_t{is_head_between(params, earlier, keys[i])} << i;
        });
      if (run.row() + k == 0) found &= ~1U; // that is for its seed to say
#pragma unroll 1
      for (; to_period < SIZE; to_period += params.batch.period) found |= 1U << to_period;
      to_period -= SIZE;
      return found & bits_between<uint32_t>(0, run.inputs - k);
    }

  private:
    const BoxRun &run;
    const ds_params &params;
    uint64_t to_period = 0, earlier = 0;
  };

  // Bit k says whether it stores its kth row, and every 32nd after that. Of two boxes that share a
  // column, the one does in whose own columns the element's sector begins, in the first output.
  template <int ITEM_BYTES> __device__ uint32_t stored_rows() const {
    if (!boxes.shares_columns) return UINT32_MAX;
    constexpr int PERIOD = SECTOR_BYTES / ITEM_BYTES;
    const int least = site.box.column == boxes.band.column ? -SECTOR_BYTES : 0;
    const int end = site.box.is_last_abreast(launch) ? INT16_MAX : boxes.column_step * ITEM_BYTES;
    const uint32_t address = reinterpret_cast<uintptr_t>(out[0]), step = boxes.outputs->step;
    uint32_t stored = 0;
#pragma unroll
    for (int k = 0; k < PERIOD; k++) {
      const uint32_t sector =
          place.column * ITEM_BYTES - least - (address + k * step) % SECTOR_BYTES;
      if (sector < static_cast<uint32_t>(end - least)) stored |= 1U << k;
    }
    return stored * (UINT32_MAX / (UINT32_MAX >> (32 - PERIOD)));
  }

  __device__ uint64_t key_at(uint64_t some_row) const {
    return ds_key_of(&params, outer(), in_order(some_row, params.count, params.reverse), column());
  }

  template <class T> __device__ T item(int array, int k) const {
    return *reinterpret_cast<const T *>(first[array] + k * boxes.staged[array].row_step);
  }

  // Both from its kth row on. Rows that it does not have are `absent`.
  template <class T> __device__ Items<T, SIZE> read_whole(int array, int k) const {
    const int step = boxes.staged[array].row_step;
    const unsigned char *const start = first[array] + k * step;
    Items<T, SIZE> some;
#pragma unroll
    for (int i = 0; i < SIZE; i++) some.set(i, *reinterpret_cast<const T *>(start + i * step));
    return some;
  }
  template <class T> __device__ Items<T, SIZE> read(int array, int k, T absent = 0) const {
    if (inputs - k >= SIZE) return read_whole<T>(array, k);
    Items<T, SIZE> some;
#pragma unroll
    for (int i = 0; i < SIZE; i++) some.set(i, absent);
    if (inputs <= k) return some; // only an extra row
#pragma unroll
    for (int i = 0; i < SIZE - 1; i++) {
      const T nearest = item<T>(array, min(k + i, inputs - 1));
      some.set(i, k + i < inputs ? nearest : absent);
    }
    return some;
  }

  const ds_cuda_launch &launch;
  const ds_boxes &boxes;
  const Site &site;
  const Place place;
  int rows, inputs; // they differ by an extra row, and may be below 0
  const unsigned char *first[Site::STAGED];
  char *out[Site::OUTPUTS]; // in memory, or in the room
};

} // namespace ds
