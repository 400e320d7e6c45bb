// The plainest load: elements that lie side by side, converted if they are of another type. Other
// loads wrap it, and override what they add to.
#pragma once

#include "kernels/gpu/device/convert.cuh"
#include "kernels/gpu/device/slice.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

// Each warp has a load of its own. `at` is its Cursor.
template <class Algebra, int PACKET_COUNT> class Contiguous {
public:
  using Op = Algebra;
  using Launch = ds_cuda_launch; // the kernel's argument
  static constexpr int WARPS = 1, PACKETS = PACKET_COUNT, ITEMS = Slice<Op, PACKETS>::ITEMS;
  static constexpr int FILLERS = 0; // for each slice
  static constexpr int MOST_SLICES = DS_MAX_SLICES;

  // What a stage keeps for the load: once, and for each slice.
  struct Note {};
  struct Part {
    static constexpr int ITEMS = Contiguous::ITEMS;
    Slice<Op, PACKETS> slice;
  };
  static constexpr int NOTE_BYTES = 0, PART_BYTES = sizeof(Part);
  using Run = ds::Run<Op, PACKETS>;

  __device__ explicit Contiguous(const ds_cuda_launch &launch) : params(launch.params) {}

  // While the block waits for its first ticket.
  template <class At> __device__ void prefetch(const At &at) const {
    const uint64_t first = at.first_item(0);
    const int size = stored_size<Op>(params), items = at.tile_items();
    if (lane_id() == 0 && is_in_packets() && first + items <= params.count)
      bulk_prefetch(static_cast<const char *>(params.in) + first * size, items * size);
  }

  // ---- For the loader ----

  // A load that looks ahead hears of each tile before the one before it is requested.
  template <class At> __device__ void look_ahead(const At &, uint32_t) {}
  __device__ bool looks_ahead() const { return false; }

  // Starts the copies, tied to `loaded`. `skipped` has a bit for each slice to leave out.
  template <class At, class Mover>
  __device__ void request(const At &at, Mover, uint32_t skipped = 0) const {
    if (is_in_packets()) {
      const int size = stored_size<Op>(params);
#pragma unroll 1
      for (int i = 0; i < at.slices(); i++) {
        const uint64_t first = at.first_item(i);
        const int bytes = items_moved(first) * size;
        if (bytes > 0 && !(skipped >> i & 1))
          Mover::load(at.part(i).slice.in, static_cast<const char *>(params.in) + first * size,
                      bytes, at.header().loaded);
      }
    } else if constexpr (!IS_NARROW<Op>) {
      if (is_plain<Op>(params)) request_elements(at, skipped);
    }
  }

  // ---- For a reducer: before its first tile, and before and after each has landed ----

  template <class At, class Mover> __device__ void begin(const At &, int, Mover) {}
  template <class At, class Mover> __device__ void prepare(At &, int, Mover) {}

  template <class At> __device__ void complete(const At &at, int slice) const {
    auto &own = at.part(slice).slice;
    const uint64_t first = at.first_item(slice);
    const bool is_whole = first + ITEMS <= params.count;
    const bool is_moved = is_in_packets() && (is_whole || !converts<Op>(params));
    if (!is_moved && !is_plain<Op>(params))
      fetch_by_element<Op, ITEMS>(params, first, own.in);
    else if (converts<Op>(params))
      convert_in_place<Op, PACKETS, Op::HEAVY ? 1 : PACKETS>(params, own.in_packets);
    if (!is_whole) pad(own, first, is_moved);
  }

  // ---- For a reducer and a scanner ----

  // `load` is the outermost, whose runs these are.
  template <class Load, class At, class Visit>
  __device__ static void each_run(const Load &load, const At &at, int slice, Visit visit) {
    visit(load.run(at, slice));
  }

  template <class At> __device__ Run run(const At &at, int slice) const {
    return {params, at.part(slice).slice, at.first_item(slice)};
  }

protected:
  const ds_params &params;

private:
  static constexpr int PACKET_ITEMS = PACKET_BYTES / sizeof(In<Op>);

  __device__ bool is_in_packets() const {
    return is_aligned(params.in, PACKET_BYTES) && !params.in_view.is_strided;
  }

  // Of an aligned slice: its whole packets, unless it is ragged and needs converting.
  __device__ int items_moved(uint64_t first) const {
    if (first + ITEMS <= params.count) return ITEMS;
    if (converts<Op>(params)) return 0;
    return items_present(params, first, ITEMS) / PACKET_ITEMS * PACKET_ITEMS;
  }

  // Fills the rest of a ragged slice: any elements that the mover has left, and then padding.
  __device__ void pad(Slice<Op, PACKETS> &slice, uint64_t first, bool is_moved) const {
    const int items = items_present(params, first, ITEMS);
    const int whole = items / PACKET_ITEMS, i = whole * PACKET_ITEMS + lane_id();
    if (lane_id() < PACKET_ITEMS && (is_moved || i >= items))
      slice.in[i] = i < items ? static_cast<const In<Op> *>(params.in)[first + i] : Op::padding();
    Packet<In<Op>> padding;
#pragma unroll
    for (int k = 0; k < PACKET_ITEMS; k++) padding.set(k, Op::padding());
#pragma unroll 1
    for (int k = whole + 1 + lane_id(); k < ITEMS / PACKET_ITEMS; k += LANES)
      reinterpret_cast<Packet<In<Op>> *>(slice.in)[k] = padding;
    __syncwarp();
  }

  // For unaligned or strided input. The stage ends up the same, so the results do too.
  template <class At> __device__ void request_elements(const At &at, uint32_t skipped) const {
    constexpr int UNROLLED = Op::HEAVY ? 4 : PACKETS;
    const int64_t stride =
        params.in_view.is_strided ? params.in_view.strides[DS_ROW] : sizeof(In<Op>);
#pragma unroll 1
    for (int slice = 0; slice < at.slices(); slice++) {
      if (skipped >> slice & 1) continue;
      const char *source =
          static_cast<const char *>(params.in) + (at.first_item(slice) + lane_id()) * stride;
      In<Op> *target = at.part(slice).slice.in;
      const int items = items_present(params, at.first_item(slice), ITEMS);
#pragma unroll UNROLLED
      for (int i = lane_id(); i < items; i += LANES, source += LANES * stride)
        copy_async(target + i, reinterpret_cast<const In<Op> *>(source));
    }
    tie_own_copies(at.header().loaded);
  }
};

} // namespace ds
