// The scan for sm_90 and later. A resident block passes its tiles through a ring of shared-memory
// stages, and each warp has one role:
//
//   loader      fills a stage by bulk copies                        -> loaded
//   reducers    convert, total each run, publish the tile's total   -> prefixed
//   look-back   combines the totals of the tiles before this one    -> prefixed
//   scanners    scan the stage in place and bulk-copy it out        -> drained
//
// The arrows name the barrier that each arrives on. Loads run ahead while a tile waits in the ring
// for its prefix, so the look-back's latency never leaves the memory system idle.
#pragma once

#include "kernels/gpu/device/segment_slice.cuh"
#include "kernels/gpu/device/staged_keys.cuh"
#include "kernels/gpu/device/window_slice.cuh"

namespace ds::pipelined {

// Tuned on an H100, where 11 to 15 packets are within 0.5% of each other.
constexpr int PACKETS = 13;
constexpr int WINDOW_PACKETS = 11; // 13 would leave room for a stage less, and cost 2%
template <class Op> constexpr int SEGMENT_PACKETS = Op::RECURS ? 13 : 11;

// Tiles of 26 KiB. A heavy operator trades stages for more warps to work on each.
template <class Op>
constexpr ds_shape SHAPE = Op::SEGMENTED  ? ds_shape{512, 5, 2}
                           : Op::WINDOWED ? ds_shape{448, 8, 2}
                           : Op::HEAVY    ? ds_shape{448, 5, 2}
                                          : ds_shape{320, 8, 2};

// A reducer and a scanner for each slice follow these.
constexpr int LOADER_WARP = 0, LOOK_BACK_WARP = 1, HELPER_WARPS = 2;

template <class Op> struct PartOf { using Type = Slice<Op, PACKETS>; };
template <class Op> struct PartOf<Segmented<Op>> {
  using Type = SegmentSlice<Op, SEGMENT_PACKETS<Op>>;
};
template <class Sum> struct PartOf<Windowed<Sum>> {
  using Type = WindowSlice<Windowed<Sum>, WINDOW_PACKETS>;
};
template <class Op> using Part = typename PartOf<Op>::Type;

template <class Op> struct alignas(128) Header {
  uint64_t loaded, prefixed, drained;
  uint32_t tagged; // a bit for each slice that holds only its line
  Acc<Op> before_tile;
  Acc<Op> slice_totals[MAX_SLICES / 2];
};

#if __CUDA_ARCH__ >= 900

template <class Op> using At = Cursor<Header<Op>, Part<Op>>;

// A warp's arrival counts once, and covers what all its lanes wrote.
__device__ inline void warp_arrive(uint64_t &barrier) {
  __syncwarp();
  if (lane_id() == 0) barrier_arrive(barrier);
}

template <class Op> __device__ auto &coeffs_of(const At<Op> &at, int slice) {
  return at.template beside<typename Part<Op>::Coeffs>(slice);
}

template <class Op> __device__ bool has_coeffs(const ds_params &params) {
  return Op::RECURS && params.coeffs;
}

template <class Op> __device__ bool loads_in_bulk(const ds_params &params, const At<Op> &at) {
  return is_aligned(params.in, PACKET_BYTES) &&
         (!Op::RECURS || is_aligned(params.coeffs, PACKET_BYTES)) &&
         at.first_item(at.slices()) <= params.count;
}

// The addresses are affine, so one lane issues the whole tile.
template <class Op>
__device__ void load_in_bulk(const ds_params &params, const At<Op> &at, uint32_t tagged) {
  if (lane_id() != 0) return;
  constexpr int LINE_BYTES = sizeof(ds_affine);
  const int input_bytes = Part<Op>::ITEMS * stored_size<Op>(params);
  uint64_t &loaded = at.header().loaded;
  const int lines = __popc(tagged);
  const int coeff_bytes =
      has_coeffs<Op>(params) ? at.slices() * Part<Op>::ITEMS * sizeof(Out<Op>) : 0;
  barrier_arrive_expecting(loaded,
                           lines * LINE_BYTES + (at.slices() - lines) * input_bytes + coeff_bytes);
  if constexpr (Op::RECURS)
    if (params.coeffs)
      bulk_load(&coeffs_of<Op>(at, 0),
                static_cast<const Out<Op> *>(params.coeffs) + at.first_item(0), coeff_bytes,
                loaded);
#pragma unroll 1
  for (int i = 0; i < at.slices(); i++) {
    if (tagged >> i & 1)
      bulk_load(&at.slice(i).line, params.tags.lines + at.slice_number(i), LINE_BYTES, loaded);
    else
      bulk_load(at.slice(i).in,
                static_cast<const char *>(params.in) + at.slice_number(i) * input_bytes,
                input_bytes, loaded);
  }
}

// For a ragged tile or unaligned input. The stage ends up the same, so the results do too.
template <class Op>
__device__ void load_by_element(const ds_params &params, const At<Op> &at, uint32_t tagged) {
  constexpr int UNROLLED = Op::SEGMENTED ? 2 : PACKETS;
#pragma unroll 1
  for (int slice = 0; slice < at.slices(); slice++) {
    if (tagged >> slice & 1) {
      if (lane_id() == 0)
        load_element_async(&at.slice(slice).line, params.tags.lines + at.slice_number(slice));
      continue;
    }
    const In<Op> *source = static_cast<const In<Op> *>(params.in) + at.first_item(slice);
    In<Op> *target = at.slice(slice).in;
    const int items = items_present(params, at.first_item(slice), Part<Op>::ITEMS);
    int i = lane_id();
#pragma unroll UNROLLED
    for (; i < items; i += LANES) load_element_async(target + i, source + i);
    for (; i < Part<Op>::ITEMS; i += LANES) target[i] = Op::padding();
  }
  barrier_await_elements(at.header().loaded);
  warp_arrive(at.header().loaded);
}

template <class Op> __device__ void run_loader(const ds_cuda_launch &launch, At<Op> at) {
  const ds_params &params = launch.params;
  // Each lane reads one slice's tag, a tile ahead so that the load never waits for it.
  const int watched = min(lane_id(), at.slices() - 1);
  uint32_t tag = read_tag<Op, Part<Op>::ITEMS>(params, at.slice_number(watched));
  At<Op> oldest = at;
  for (int issued = 0; at.valid(); at.advance(), issued++) {
    const uint32_t tagged = __ballot_sync(ALL_LANES, tag != DS_VARYING && lane_id() == watched);
    tag = read_tag<Op, Part<Op>::ITEMS>(params, at.next_slice_number(watched));
    barrier_wait(at.header().drained, at.parity ^ 1);
    if (issued >= launch.ring.loads) {
      barrier_wait(oldest.header().loaded, oldest.parity);
      oldest.advance();
    }
    // No lane may still be waiting on a barrier that this load moves to its next phase.
    __syncwarp();
    if (lane_id() == 0) at.header().tagged = tagged;
    if (loads_in_bulk<Op>(params, at))
      load_in_bulk<Op>(params, at, tagged);
    else if (!is_plain<Op>(params))
      warp_arrive(at.header().loaded); // the reducers fetch it
    else if constexpr (!IS_NARROW<Op>)
      load_by_element<Op>(params, at, tagged);
  }
}

template <class Op>
__device__ void await_input(const ds_params &params, const At<Op> &at, int slice) {
  barrier_wait(at.header().loaded, at.parity);
  if (!is_plain<Op>(params))
    at.slice(slice).complete(params, at.first_item(slice), loads_in_bulk<Op>(params, at));
  if constexpr (Op::TAGS)
    if (at.header().tagged >> slice & 1) at.slice(slice).expand();
  if constexpr (Op::RECURS)
    if (params.coeffs && !loads_in_bulk<Op>(params, at))
      Part<Op>::fetch(params, at.first_item(slice), coeffs_of<Op>(at, slice));
}

template <class Op>
__device__ void hand_on(const LookBack<Op> &look_back, const At<Op> &at, int slice, Acc<Op> total) {
  if (slice == 0 && lane_id() == 0) look_back.publish(at.tile, total);
  warp_arrive(at.header().prefixed);
}

template <class Op>
__device__ void run_reducer(const ds_params &params, const LookBack<Op> &look_back, At<Op> at,
                            int slice) {
  for (; at.valid(); at.advance()) {
    await_input<Op>(params, at, slice);
    hand_on<Op>(look_back, at, slice,
                at.slice(slice).reduce(params, slice, at.slices(), at.header().slice_totals));
  }
}

template <class Op>
__device__ void run_segment_reducer(const ds_params &params, const LookBack<Op> &look_back,
                                    At<Op> at, int slice) {
  StagedKeys<SEGMENT_PACKETS<Op>, OutPacket<Op>::SIZE> keys(params, at.key_room(slice));
  keys.request(at.first_item(slice));
  for (; at.valid(); at.advance()) {
    const uint64_t first = at.first_item(slice);
    const uint64_t heads = Part<Op>::heads_with(keys.take_heads(first), params, first);
    if (at.has_next()) keys.request(at.next_slice_number(slice) * Part<Op>::ITEMS);
    await_input<Op>(params, at, slice);
    hand_on<Op>(look_back, at, slice,
                at.slice(slice).reduce(params, first, coeffs_of<Op>(at, slice), heads, slice,
                                       at.slices(), at.header().slice_totals));
  }
}

template <class Op> __device__ Acc<Op> seed_of(const ds_params &params) {
  if constexpr (Op::SEGMENTED)
    return {value_of<typename Op::Plain>(*params.seed), 0};
  else
    return value_of<Op>(*params.seed);
}

// The prefix is uniform: this one warp fetches it, and shared memory broadcasts it to the scanners.
template <class Op>
__device__ void run_look_back(const ds_params &params, const LookBack<Op> &look_back, At<Op> at) {
  Acc<Op> before_tile = seed_of<Op>(params);
  for (; at.valid(); at.advance()) {
    Header<Op> &header = at.header();
    // Proves that the stage's previous tile is done with before_tile; polling sooner is waste.
    barrier_wait(header.loaded, at.parity);
    before_tile = Op::combine(before_tile, look_back.template combine_totals<DS_PIPELINED_WINDOW>(
                                               look_back_start(at.tile), at.tile));
    if (lane_id() == 0) {
      header.before_tile = before_tile;
      if (at.at_last_tile()) look_back.finish_launch();
    }
    warp_arrive(header.prefixed);
  }
}

template <class Op> __device__ void store(const ds_params &params, Part<Op> &part, uint64_t first) {
  Out<Op> *target = static_cast<Out<Op> *>(params.out) + first;
  int bytes = sizeof part.out;
  if (!Part<Op>::can_store_packets(params, first)) {
    __syncwarp();
    if (first + Part<Op>::ITEMS <= params.count) {
      target = part.store_ends(params, first), bytes = part.INNER_BYTES;
    } else {
      part.store_by_element(params, first), bytes = 0;
    }
  }
  fence_for_bulk_copies();
  __syncwarp();
  if (lane_id() == 0 && bytes > 0) bulk_store(target, part.out, bytes);
}

// Segments have no reduce kernel: theirs is this scan, with no output.
template <class Op> __device__ void write_total(const ds_params &params, const At<Op> &at) {
  Acc<Op> total = at.header().before_tile;
#pragma unroll 1
  for (int i = 0; i < at.slices(); i++) total = Op::combine(total, at.header().slice_totals[i]);
  write_scan_end<typename Op::Plain>(params, 0, 0, total);
}

template <class Op> __device__ void run_scanner(const ds_params &params, At<Op> at, int slice) {
  for (; at.valid(); at.advance()) {
    Header<Op> &header = at.header();
    Part<Op> &part = at.slice(slice);
    const uint64_t first = at.first_item(slice);
    barrier_wait(header.prefixed, at.parity);
    bool has_output = !Op::SEGMENTED || params.out;
    if constexpr (Op::WINDOWED)
      has_output = part.scan(params, first, header.before_tile,
                             header.slice_totals[in_order(slice, at.slices(), params.reverse)]);
    else if constexpr (!Op::SEGMENTED)
      part.scan(params, first, header.before_tile);
    else if (params.out)
      part.scan(params, first, coeffs_of<Op>(at, slice), header.before_tile);
    else if (at.at_last_tile() && slice == 0 && lane_id() == 0)
      write_total<Op>(params, at);
    if (has_output)
      store<Op>(params, part, first);
    else
      fence_for_bulk_copies(); // a reducer may have written to the stage, which a bulk load refills
    warp_arrive(header.drained);
  }
}

#endif

// Compiled for an older target this is empty, and the host picks the portable scan.
template <class Op>
__global__ __launch_bounds__(DS_MAX_RING_THREADS,
                             1) void scan(const __grid_constant__ ds_cuda_launch launch) {
#if __CUDA_ARCH__ >= 900
  if (Op::WINDOWED && !launch.params.seed->filled) return;
  const LookBack<Op> look_back(launch.scratch);
  const At<Op> start(launch);
  const int slices = start.slices();
  if (threadIdx.x < launch.ring.stages) {
    Header<Op> &header = start.header_of(threadIdx.x);
    barrier_init(header.loaded, 1);
    barrier_init(header.prefixed, slices + 1);
    barrier_init(header.drained, slices);
    fence_for_bulk_copies();
  }
  __syncthreads();

  const int warp = warp_id();
  if (warp == LOADER_WARP)
    run_loader<Op>(launch, start);
  else if (warp == LOOK_BACK_WARP)
    run_look_back<Op>(launch.params, look_back, start);
  else if (warp >= HELPER_WARPS + slices)
    run_scanner<Op>(launch.params, start, warp - HELPER_WARPS - slices);
  else if constexpr (Op::SEGMENTED)
    run_segment_reducer<Op>(launch.params, look_back, start, warp - HELPER_WARPS);
  else
    run_reducer<Op>(launch.params, look_back, start, warp - HELPER_WARPS);
#endif
}

} // namespace ds::pipelined
