// The loads of a generic scan, along memory and across a batch, and their store.
//
// Elements that are a slot each, and lie side by side, come and go by the mover. Fillers make any
// others by the operator's load, which may read anywhere.
#pragma once

#include "kernels/gpu/device/box.cuh"
#include "kernels/gpu/device/movers.cuh"
#include "kernels/gpu/device/row_run.cuh"
#include "kernels/gpu/device/slots.cuh"

namespace ds {

// What the two have in common. load_contiguous.cuh says who calls what.
template <class Algebra> class SlotLoad {
public:
  using Op = Algebra;
  using Launch = ds_generic_launch;
  using Slice = Slots<Op>;
  static constexpr int WARPS = 1, PACKETS = Slice::PACKETS, ITEMS = Slice::ITEMS, NOTE_BYTES = 0;
  struct Note {};

  struct Run {
    using Op = Algebra;
    static constexpr int PACKETS = Slice::PACKETS, SIZE = Slice::SIZE, ITEMS = Slice::RUN_ITEMS;
    const ds_params &params;
    Slice &slice;
    const bool is_turned; // the slice lies against the order of the scan

    __device__ auto take(int packet) const { return packet_of(packet).in_order(is_turned); }
    __device__ void put(int packet, const typename Slice::Some &some) const {
      packet_of(packet) = some.in_order(is_turned);
    }
    __device__ auto &packet_of(int packet) const {
      return slice.packets[in_order(lane_id() * PACKETS + packet, LANES * PACKETS, is_turned)];
    }
  };

  __device__ explicit SlotLoad(const ds_cuda_launch &launch)
      : launch(launch), params(launch.params) {}

  template <class At> __device__ void prefetch(const At &) const {}
  template <class At> __device__ void look_ahead(const At &, uint32_t) {}
  __device__ bool looks_ahead() const { return false; }
  template <class At, class Mover> __device__ void begin(const At &, int, Mover) {}
  template <class At, class Mover> __device__ void prepare(At &, int, Mover) {}

  template <class Load, class At, class Visit>
  __device__ static void each_run(const Load &load, const At &at, int slice, Visit visit) {
    visit(load.run(at, slice));
  }

protected:
  static constexpr int FILLERS_IF_ANY = DS_GENERIC_FILLERS(sizeof(typename Op::Value));

  const ds_cuda_launch &launch;
  const ds_params &params;
};

// ---- One long scan, whose slices lie as they do in memory ----

template <class Algebra> class SlotsAlong : public SlotLoad<Algebra> {
  using Base = SlotLoad<Algebra>;

public:
  using Base::Base, Base::ITEMS;
  using typename Base::Op, typename Base::Slice;
  static constexpr int FILLERS =
      Op::HAS_LOAD || sizeof(In<Op>) != Slice::BYTES ? Base::FILLERS_IF_ANY : 0;
  static constexpr int MOST_SLICES = DS_GENERIC_SLICES(sizeof(typename Op::Value), FILLERS);

  struct Part {
    static constexpr int ITEMS = Slice::ITEMS;
    Slice slice;
  };
  static constexpr int PART_BYTES = sizeof(Part);

  struct Run : Base::Run {
    using Base::Run::ITEMS, Base::Run::params;
    static constexpr uint64_t heads = 0;
    const uint64_t slice_first;

    __device__ uint64_t first() const {
      return slice_first + in_order(lane_id(), LANES, params.reverse) * ITEMS;
    }
    __device__ static constexpr int packets() { return Slice::PACKETS; }
    __device__ uint64_t items() const {
      return RunRows<ITEMS>(params, first()).present() & bits_between<uint64_t>(0, ITEMS);
    }
    __device__ bool is_empty() const { return !items(); }
    __device__ uint64_t first_row() const { return first() + (params.reverse ? ITEMS - 1 : 0); }
    __device__ static const ds_carry *seed() { return nullptr; }
    __device__ bool holds_end() const {
      const int64_t end = RunRows<ITEMS>(params, first()).end;
      return end > 0 && end <= ITEMS;
    }
    __device__ static uint64_t outer() { return 0; }
    __device__ static uint64_t column() { return 0; }
  };

  template <class At, class Mover> __device__ void request(const At &at, Mover) const {
    if (FILLERS) return;
#pragma unroll 1
    for (int i = 0; i < at.slices(); i++)
      if (moves(params, params.in, at.first_item(i)))
        Mover::load(&at.part(i).slice, static_cast<const In<Op> *>(params.in) + at.first_item(i),
                    ITEMS * Slice::BYTES, at.header().loaded);
  }

  template <class At> __device__ void fill(const At &at, int slice, int part) const {
    at.part(slice).slice.template fill<FILLERS ? FILLERS : 1>(launch, share(launch, at, slice),
                                                              part);
  }

  template <class At> __device__ void complete(const At &at, int slice) const {
    if (FILLERS || moves(params, params.in, at.first_item(slice))) return;
    fill(at, slice, 0);
    __syncwarp();
  }

  template <class At> __device__ Run run(const At &at, int slice) const {
    return {{params, at.part(slice).slice, params.reverse}, at.first_item(slice)};
  }

  // ---- For the store ----

  template <class At>
  __device__ static Share share(const ds_cuda_launch &launch, const At &at, int slice) {
    const uint64_t first = at.first_item(slice);
    const int items = items_present(launch.params, first, ITEMS);
    return {first + lane_id(), LANES, lane_id(), LANES, (items - lane_id() + LANES - 1) / LANES};
  }

  // Where the mover can take the results, or NULL.
  template <class At>
  __device__ static void *target(const ds_params &params, const At &at, int slice) {
    const uint64_t first = at.first_item(slice);
    if (Op::HAS_STORE || sizeof(Out<Op>) != Slice::BYTES || !moves(params, params.out, first))
      return nullptr;
    return static_cast<Out<Op> *>(params.out) + first;
  }

protected:
  using Base::launch, Base::params;

private:
  __device__ static bool moves(const ds_params &params, const void *array, uint64_t first) {
    return is_aligned(array, PACKET_BYTES) && first + ITEMS <= params.count;
  }
};

// ---- A batch, in boxes. Each thread has a run of one line, in the order of the scan. ----

template <class Algebra> class SlotsAcross : public SlotLoad<Algebra> {
  using Base = SlotLoad<Algebra>;
  static constexpr int RUN_ITEMS = Base::Run::ITEMS;

  // Neighbouring threads have neighbouring lines.
  struct Place {
    __device__ Place(const ds_cuda_launch &launch, uint32_t tile, int thread) {
      const ds_boxes &boxes = boxes_of(launch);
      const Box box(launch, tile);
      const int run = thread / boxes.lines, line = thread % boxes.lines;
      const int in_outers = line / boxes.extents[DS_COLUMN];
      const int in_columns = line % boxes.extents[DS_COLUMN];
      outer = box.outer + in_outers, column = box.column + in_columns;
      row = box.row + run * RUN_ITEMS;
      const bool exists = run < boxes.runs && in_outers < box.outers && in_columns < box.columns;
      rows = exists ? clipped(launch.params.count, row, RUN_ITEMS) : 0;
    }

    __device__ uint64_t index_of(const ds_params &params, uint64_t some_row) const {
      const uint64_t in_memory = in_order(some_row, params.count, params.reverse);
      return (outer * params.count + in_memory) * params.batch.inner + column;
    }
    __device__ const ds_carry *seed(const ds_params &params) const {
      if (row > 0 || rows == 0) return nullptr;
      return ds_seed_in(&params, outer * params.batch.inner + column, Algebra::CARRY_BYTES);
    }

    uint64_t outer, row, column;
    int rows;
  };

public:
  using Base::Base;
  using typename Base::Op, typename Base::Slice;
  static constexpr int FILLERS = Base::FILLERS_IF_ANY;
  static constexpr int MOST_SLICES = DS_GENERIC_SLICES(sizeof(typename Op::Value), FILLERS);

  struct Part {
    Slice slice;
    uint64_t heads_of_run[LANES];
  };
  static constexpr int PART_BYTES = sizeof(Part);

  struct Run : Base::Run {
    using Base::Run::params;
    const Place place;
    const uint64_t heads;

    __device__ int packets() const { return (place.rows + Slice::SIZE - 1) / Slice::SIZE; }
    __device__ uint64_t items() const { return bits_between<uint64_t>(0, place.rows); }
    __device__ bool is_empty() const { return place.rows == 0; }
    __device__ uint64_t first_row() const {
      return in_order(place.row, params.count, params.reverse);
    }
    __device__ const ds_carry *seed() const { return place.seed(params); }
    __device__ bool holds_end() const {
      return place.rows > 0 && place.row + place.rows == params.count;
    }
    __device__ uint64_t outer() const { return place.outer; }
    __device__ uint64_t column() const { return place.column; }
  };

  template <class At, class Mover> __device__ void request(const At &, Mover) const {}
  template <class At> __device__ void complete(const At &, int) const {}

  template <class At> __device__ void fill(const At &at, int slice, int part) const {
    at.part(slice).slice.template fill<FILLERS>(launch, share(launch, at, slice), part);
    if (part == FILLERS - 1)
      at.part(slice).heads_of_run[lane_id()] = heads_at(place_of(launch, at, slice));
  }

  template <class At> __device__ Run run(const At &at, int slice) const {
    return {{params, at.part(slice).slice, false},
            place_of(launch, at, slice),
            at.part(slice).heads_of_run[lane_id()]};
  }

  // ---- For the store ----

  // In a box of one line, a warp's runs lie side by side, and its lanes take their slots in turn.
  template <class At>
  __device__ static Share share(const ds_cuda_launch &launch, const At &at, int slice) {
    const ds_params &params = launch.params;
    const bool is_striped = boxes_of(launch).lines == 1;
    const Place place(launch, at.tile, slice * LANES + (is_striped ? 0 : lane_id()));
    const int64_t step = params.reverse ? -params.batch.inner : params.batch.inner;
    const uint64_t first = place.index_of(params, place.row);
    if (!is_striped) return {first, step, lane_id() * RUN_ITEMS, 1, place.rows};
    const int items = place.rows ? clipped(params.count, place.row, Slice::ITEMS) : 0;
    return {first + lane_id() * step, LANES * step, lane_id(), LANES,
            (items - lane_id() + LANES - 1) / LANES};
  }

  template <class At> __device__ static void *target(const ds_params &, const At &, int) {
    return nullptr;
  }

private:
  using Base::launch, Base::params;

  template <class At>
  __device__ static Place place_of(const ds_cuda_launch &launch, const At &at, int slice) {
    return {launch, at.tile, slice * LANES + lane_id()};
  }

  __device__ uint64_t heads_at(const Place &place) const {
    if (place.rows == 0) return 0;
    uint64_t heads = place.seed(params) && !place.seed(params)->filled;
#pragma unroll 1
    for (uint64_t k = ds_rows_to_period(&params, place.row); k < place.rows;
         k += params.batch.period)
      heads |= uint64_t{1} << k;
    if (!params.keys.values) return heads;
    with_key_type(params.keys, [&](auto key) {
      const auto key_at = [&](uint64_t row) {
        const uint64_t in_memory = in_order(row, params.count, params.reverse);
        const int64_t offset =
            params.key_view.is_strided
                ? ds_offset_in_view(&params.key_view, place.outer, in_memory, place.column)
                : place.index_of(params, row) * sizeof key;
        return __ldg(reinterpret_cast<const decltype(key) *>(
            static_cast<const char *>(params.keys.values) + offset));
      };
#pragma unroll 4
      for (int k = place.row == 0; k < place.rows; k++)
        heads |= uint64_t{is_head_between(params, key_at(place.row + k - 1), key_at(place.row + k))}
                 << k;
    });
    return heads;
  }
};

template <class Load> struct WriteSlots {
  template <class At, class Mover>
  __device__ static void store(const ds_cuda_launch &launch, const At &at, int slice, Mover) {
    const auto &slots = at.part(slice).slice;
    Mover::release();
    if (!launch.params.generic.has_results) return;
    if (void *target = Load::target(launch.params, at, slice)) {
      Mover::store(target, &slots, slots.ITEMS * slots.BYTES);
      Mover::await_stores();
    } else {
      slots.drain(launch, Load::share(launch, at, slice));
      if (!Load::FILLERS) Mover::release();
    }
  }
};

} // namespace ds
