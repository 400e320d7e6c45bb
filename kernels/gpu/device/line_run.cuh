// A run of a batch: some consecutive rows of one line of a box. algebra_steps.cuh says what a run
// must do.
#pragma once

#include "kernels/gpu/device/box.cuh"
#include "kernels/gpu/device/convert.cuh"
#include "kernels/gpu/device/heads.cuh"
#include "kernels/gpu/device/segmented.cuh"

namespace ds {

template <class Op> class LineRun {
public:
  // A certified sum has no registers for more than the widest output has.
  static constexpr int SIZE = DS_BOX_PACKET_ROWS(Op::CERTIFIES ? 8 : sizeof(Out<Op>));
  using Results = Items<Out<Op>, SIZE>;

  struct Place {
    int outer, row, column; // in the box
  };

  __device__ LineRun(const ds_cuda_launch &launch, const Site &site, Place place,
                     const unsigned char *stage, unsigned char *room)
      : params(launch.params), launch(launch), boxes(launch.boxes), site(site), place(place) {
    const bool exists = place.outer < site.box.outers && place.column < site.box.columns;
    rows = exists ? min(site.rows - place.row, boxes.run_rows) : 0;
    inputs = min(rows, site.inputs - place.row);
#pragma unroll
    for (int array = 0; array < DS_STAGED_ARRAYS; array++) {
      const ds_spans &spans = boxes.staged[array];
      first[array] = stage + (site.staged[array] + place.row * spans.row_step +
                              offset_along(spans.pitches, place.outer, place.column));
    }
    out = boxes.stages_output ? reinterpret_cast<char *>(room) + site.in_room : site.out;
    out += place.row * boxes.out_step + offset_along(boxes.out_pitches, place.outer, place.column);
  }

  __device__ int packets() const { return (rows + SIZE - 1) / SIZE; }
  __device__ int quick_packets() const {
    const bool is_plain = !converts<Op>(params) && (!Op::RECURS || boxes.has_plain_coeffs);
    return is_plain ? inputs / SIZE : 0;
  }
  __device__ bool may_restart() const { return Op::RESTARTS; }
  __device__ bool holds_end() const { return rows > 0 && row() + rows == ds_rows_of(&params); }
  __device__ const ds_carry *seed() const {
    return row() == 0 && rows > 0 ? ds_seed_of(&params, scan()) : nullptr;
  }

  // A quick one loads each packet a turn ahead.
  template <bool QUICK> class Reader {
  public:
    struct Some {
      static constexpr bool HAS_SHORT_COEFFS = QUICK && sizeof(Out<Op>) < 8;
      Items<In<Op>, SIZE> terms;
      Items<Select<QUICK, Out<Op>, Coeff<Op>>, SIZE> coeffs;
      uint32_t heads;
      __device__ Coeff<Op> coeff(int i) const {
        if constexpr (QUICK)
          return Op::to_coeff(coeffs[i]);
        else
          return coeffs[i];
      }
    };

    __device__ Reader(const LineRun &run, int packet)
        : run(run), params(run.params), target(run.out + packet * SIZE * run.boxes.out_step),
          stored_rows(run.stored_rows()) {
      if constexpr (QUICK) load(packet * SIZE);
      const uint64_t row = run.row() + packet * SIZE;
      if (!Op::RESTARTS || packet * SIZE >= run.inputs) return;
      to_period = ds_rows_to_period(&params, row);
      if (params.keys.values && row > 0) earlier = run.key_at(row - 1);
    }

    __device__ Some take(int packet) {
      const int k = packet * SIZE;
      const uint32_t found = Op::RESTARTS && k < run.inputs ? heads(k) : 0;
      if constexpr (QUICK) {
        const Some own = {next.terms, next.coeffs, found};
        load(min(k + SIZE, run.inputs - SIZE));
        return own;
      } else {
        return {run.terms(k), run.coeffs(k), found};
      }
    }

    __device__ void put(int packet, const Results &results) {
      uint32_t stored = stored_rows >> packet * SIZE % 32;
      if (!QUICK) stored &= bits_between<uint32_t>(0, params.out ? run.rows - packet * SIZE : 0);
#pragma unroll
      for (int i = 0; i < SIZE; i++, target += run.boxes.out_step)
        if (stored & 1U << i) *reinterpret_cast<Out<Op> *>(target) = results[i];
    }

  private:
    __device__ void load(int k) {
      next.terms = run.template read_whole<In<Op>>(DS_TERMS, k);
      next.terms.keep_whole();
      if constexpr (Op::RECURS) {
        next.coeffs = run.template read_whole<Out<Op>>(DS_FACTORS, k);
        next.coeffs.keep_whole();
      }
    }

    __device__ uint32_t heads(int k) {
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

    const LineRun &run;
    const ds_params &params;
    char *target;
    const uint32_t stored_rows;
    Some next = {};
    uint64_t to_period = 0, earlier = 0;
  };
  template <bool QUICK> __device__ Reader<QUICK> reader(int packet) const {
    return {*this, packet};
  }

  __device__ bool shows_after(int k) const {
    const uint64_t next = row() + k + 1;
    if (next == ds_rows_of(&params)) return ds_shows_end(&params, scan());
    if (!Op::RESTARTS) return true;
    return ds_rows_to_period(&params, next) > 0 &&
           !(params.keys.values && is_head_between(params, key_at(next - 1), key_at(next)));
  }

  // A reverse scan counts the whole batch from its other end.
  __device__ uint64_t index_of(int k) const {
    const ds_batch &batch = params.batch;
    const uint64_t before = in_order(outer(), batch.outer, params.reverse) * batch.whole_rows;
    return (before + batch.rows_before + row() + k) * batch.inner +
           in_order(column(), batch.inner, params.reverse);
  }

  __device__ void write_end(Acc<Op> stretch) const {
    write_scan_end<Op>(params, outer(), column(), stretch, !ds_seed_of(&params, scan())->filled);
  }

  const ds_params &params;

private:
  // Of its first element, in the batch.
  __device__ uint64_t outer() const { return site.box.outer + place.outer; }
  __device__ uint64_t row() const { return site.box.row + place.row; }
  __device__ uint64_t column() const { return site.box.column + place.column; }
  __device__ uint64_t scan() const { return outer() * params.batch.inner + column(); }

  // Bit k says whether it stores its kth row, and every 32nd after that. Of two boxes that share a
  // column, the one does in whose own columns the element's sector begins.
  __device__ uint32_t stored_rows() const {
    if (!boxes.shares_columns) return UINT32_MAX;
    constexpr int ITEM_BYTES = sizeof(Out<Op>), PERIOD = SECTOR_BYTES / ITEM_BYTES;
    const int least = site.box.column == boxes.band.column ? -SECTOR_BYTES : 0;
    const int end = site.box.is_last_abreast(launch) ? INT16_MAX : boxes.column_step * ITEM_BYTES;
    const uint32_t address = reinterpret_cast<uintptr_t>(out), step = boxes.out_step;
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

  __device__ Items<In<Op>, SIZE> terms(int k) const {
    if (!converts<Op>(params)) return read(DS_TERMS, k, Op::padding());
    auto some = converted_terms<Op, SIZE>(
        params, [&](auto stored) { return read<decltype(stored)>(DS_TERMS, k); });
#pragma unroll
    for (int i = 0; i < SIZE; i++) some.set(i, i < inputs - k ? some[i] : Op::padding());
    return some;
  }

  __device__ Items<Coeff<Op>, SIZE> coeffs(int k) const {
    Items<Coeff<Op>, SIZE> some = {};
    if constexpr (Op::RECURS) {
      if (params.coeffs) return stored_coeffs(k);
#pragma unroll
      for (int i = 0; i < SIZE; i++) some.set(i, i < inputs - k ? constant_coeff<Op>(params) : 1);
    }
    return some;
  }

  // Floats may be of any type.
  __device__ Items<Coeff<Op>, SIZE> stored_coeffs(int k) const {
    if constexpr (Op::INTEGER) {
      return read<Coeff<Op>>(DS_FACTORS, k, 1);
    } else {
      const auto widened = [&](auto one, auto to_float) {
        const auto stored = read(DS_FACTORS, k, one);
        Items<double, SIZE> some;
#pragma unroll
        for (int i = 0; i < SIZE; i++) some.set(i, to_float(stored[i]));
        return some;
      };
      switch (params.coeff_dtype) {
      case DISTSCAN_FLOAT16:
        return widened(uint16_t{0x3C00}, [](auto bits) { return ds_from_float16(bits); });
      case DISTSCAN_BFLOAT16:
        return widened(uint16_t{0x3F80}, [](auto bits) { return ds_from_bfloat16(bits); });
      case DISTSCAN_FLOAT32: return widened(1.F, [](float value) { return value; });
      default: return read(DS_FACTORS, k, 1.0);
      }
    }
  }

  const ds_cuda_launch &launch;
  const ds_boxes &boxes;
  const Site &site;
  const Place place;
  int rows, inputs; // they differ by an extra row, and may be below 0
  const unsigned char *first[DS_STAGED_ARRAYS];
  char *out; // in memory, or in the room
};

} // namespace ds
