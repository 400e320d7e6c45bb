// The one scan kernel. It is made of five parts, and knows none of them by name:
//
//   Load      how elements arrive in a stage            load_*.cuh
//   Algebra   the carry, and the two steps of a run     algebra_*.cuh
//   Store     what becomes of the results               store*.cuh
//   Chain     how a run learns what precedes it         lookback*.cuh
//   Mover     how bytes reach the chip, and leave it    movers.cuh
//
// A block passes its tiles through a ring of shared-memory stages, and each warp has one role:
//
//   loader      draws a ticket for the tile after this one        -> assigned
//               and fills a stage                                 -> loaded
//   fillers     make the elements, for a load that is no copy     -> loaded
//   reducers    total each run, and hand that to the chain        -> prefixed
//   look-back   finds what precedes the tile                      -> prefixed
//   scanners    scan each run, and store the results              -> drained
//
// The arrows name the barrier that each arrives on. Loads run ahead while a tile waits in the ring
// for its prefix, so the chain's latency never leaves the memory system idle. Where every run is a
// whole scan there is nothing to total, and the host makes scanners of the reducers.
#pragma once

#include "kernels/gpu/device/movers.cuh"
#include "kernels/gpu/device/ring.cuh"
#include "kernels/gpu/device/tickets.cuh"

namespace ds {

template <class Load, class Algebra, class Store, class Chain, class Mover> class Pipeline {
  // The loaders are first, then the chain's warps, then a reducer and a scanner for each slice,
  // and then any fillers.
  static constexpr int HELPER_WARPS = Load::WARPS + Chain::WARPS;

public:
  static constexpr bool EXISTS = Mover::EXISTS;
  static constexpr int MOST_THREADS =
      (HELPER_WARPS + (2 + Load::FILLERS) * Load::MOST_SLICES) * LANES;
  using Launch = typename Load::Launch;

  __device__ static void run(const ds_cuda_launch &launch) {
    if (Algebra::is_idle(launch.params)) return;
    __shared__ Ticket first;
    const uint32_t first_tile =
        launch.first_tile_found
            ? max(launch.first_tile, static_cast<uint32_t>(*launch.first_tile_found))
            : launch.first_tile;
    // A block draws until it gets a ticket past the last tile. But with a block for every tile it
    // draws once, or those that start first would take the work of the others.
    const bool draws_again = launch.tiles - first_tile > gridDim.x;
    const Tickets tickets(launch.scratch, gridDim.x + (draws_again ? launch.tiles - first_tile : 0),
                          first_tile);
    if (warp_id() == 0) tickets.draw(first);
    if (warp_id() == 1) open_ring(launch);
    // The first tickets come to the blocks in some order, so this tile is about to be loaded.
    if (warp_id() == 2) Load(launch).prefetch(At(launch, first_tile + blockIdx.x));
    __syncthreads();

    const At start(launch, first.number);
    const Chain chain(launch, first.launch, first_tile);
    const int worker = warp_id() - HELPER_WARPS;
    if (warp_id() < Load::WARPS)
      run_loader(launch, start, tickets, draws_again);
    else if (worker < 0)
      run_look_back(launch, start, chain);
    else if (worker < reducers(launch))
      run_reducer(launch, start, chain, worker);
    else if (!Load::FILLERS || worker < 2 * launch.ring.slices)
      run_scanner(launch, start, chain, worker - reducers(launch));
    else if constexpr (Load::FILLERS > 0)
      run_filler(launch, start, worker - 2 * launch.ring.slices);
  }

private:
  struct alignas(128) Header {
    Barrier assigned, loaded, prefixed, drained;
    uint32_t next_tile;
    typename Load::Note load;
    typename Chain::Note chain;
  };
  struct Part : Load::Part, Chain::Part {};
  using At = Cursor<Header, Part>;
  static_assert(sizeof(Header) ==
                        DS_STAGE_HEADER_BYTES(Load::NOTE_BYTES + sizeof(typename Chain::Note)) &&
                    sizeof(Part) == Load::PART_BYTES + LANES * sizeof(Acc<Algebra>),
                "as the host has it");

  __device__ static int reducers(const ds_cuda_launch &launch) {
    return 2 * launch.ring.slices - launch.ring.scanners;
  }

  __device__ static void open_ring(const ds_cuda_launch &launch) {
    if (lane_id() < launch.ring.stages) {
      Header &header = At(launch, 0).header_of(lane_id());
      expect_warps(header.assigned, 1);
      expect_warps(header.loaded, 1 + Load::FILLERS * launch.ring.slices);
      expect_warps(header.prefixed, reducers(launch) + Chain::WARPS);
      expect_warps(header.drained, launch.ring.scanners);
      Chain::open(header.chain, launch.ring.slices);
    }
    Mover::release();
  }

  // A ticket is drawn as late as can be, since later tiles wait for its own. Only for a load that
  // looks ahead does the loader hold one more. Where prefixes may be long in coming, it first waits
  // for a free stage: a ticket that is held by a full ring would hold up a whole wave. Several
  // loaders take the tiles in turn.
  __device__ static void run_loader(const ds_cuda_launch &launch, At at, Tickets tickets,
                                    bool draws_again) {
    if (!at.valid()) return;
    Load load(launch);
    const bool holds_one = load.looks_ahead();
    load.look_ahead(at, at.tile);
    uint32_t held = draws_again ? 0 : launch.tiles;
    if (holds_one && draws_again) held = tickets.take_number(tickets.ask());
    At oldest = at;
    for (int issued = 0; at.valid(); at.advance(), issued++) {
      Header &header = at.header();
      const bool is_own = Load::WARPS == 1 || issued % Load::WARPS == warp_id();
      if (is_own) barrier_wait(header.drained, at.parity ^ 1);
      if (issued >= launch.ring.loads) {
        if (is_own) barrier_wait(oldest.header().loaded, oldest.parity);
        oldest.advance();
      }
      if (!is_own) {
        at.learn_next_tile();
        continue;
      }
      // No lane may still be waiting on a barrier that this load moves to its next phase.
      __syncwarp();
      const bool draws = held < launch.tiles;
      uint64_t answer = tickets.ask(draws && !Chain::WAITS_LONG);
      const auto assign = [&] {
        const uint32_t drawn = draws ? tickets.take_number(answer) : held;
        at.next_tile = holds_one ? held : drawn;
        held = drawn;
        if (lane_id() == 0) header.next_tile = at.next_tile;
        warp_arrive(header.assigned);
      };
      if (holds_one) load.look_ahead(at, held);
      if (Load::WARPS > 1) assign(); // the next loader is waiting
      load.request(at, Mover{});
      warp_arrive(header.loaded);
      if (Chain::WAITS_LONG && draws) {
        At next = at;
        next.advance();
        barrier_wait(next.header().drained, next.parity ^ 1);
        answer = tickets.ask();
      }
      if (Load::WARPS == 1) assign();
    }
  }

  __device__ static void run_filler(const ds_cuda_launch &launch, At at, int filler) {
    const Load load(launch);
    for (; at.valid(); at.advance()) {
      Header &header = at.header();
      barrier_wait(header.drained, at.parity ^ 1);
      load.fill(at, filler / Load::FILLERS, filler % Load::FILLERS);
      at.learn_next_tile();
      warp_arrive(header.loaded);
    }
  }

  __device__ static void run_reducer(const ds_cuda_launch &launch, At at, Chain chain, int slice) {
    Load load(launch);
    if (at.valid()) load.begin(at, slice, Mover{});
    for (; at.valid(); at.advance()) {
      Header &header = at.header();
      load.prepare(at, slice, Mover{});
      barrier_wait(header.loaded, at.parity);
      load.complete(at, slice);
      chain.share(at, slice, Algebra::reduce(load.run(at, slice)));
      at.learn_next_tile();
      warp_arrive(header.prefixed);
    }
  }

  __device__ static void run_look_back(const ds_cuda_launch &launch, At at, Chain chain) {
    chain.begin(warp_id() - Load::WARPS);
    for (; at.valid(); at.advance()) {
      Header &header = at.header();
      barrier_wait(header.loaded, at.parity); // to poll sooner is waste
      chain.look_back(at);
      at.learn_next_tile();
      warp_arrive(header.prefixed);
    }
  }

  __device__ static void run_scanner(const ds_cuda_launch &launch, At at, Chain chain, int slice) {
    const Load load(launch);
    for (; at.valid(); at.advance()) {
      Header &header = at.header();
      at.learn_next_tile();
      barrier_wait(header.prefixed, at.parity);
      Load::each_run(load, at, slice,
                     [&](const auto &run) { Algebra::scan(run, chain.before(at, slice)); });
      Store::store(launch, at, slice, Mover{});
      warp_arrive(header.drained);
    }
  }
};

// Compiled for a GPU that lacks its mover this is empty, and the host picks another.
template <class Pipeline>
__global__ __launch_bounds__(Pipeline::MOST_THREADS,
                             1) void scan(const __grid_constant__ typename Pipeline::Launch whole) {
  if constexpr (Pipeline::EXISTS) Pipeline::run(reinterpret_cast<const ds_cuda_launch &>(whole));
}

} // namespace ds
