// The one scan kernel. It is made of five parts, and knows none of them by name:
//
//   Load      how elements arrive in a stage            load_*.cuh
//   Algebra   the carry, and the two steps of a run     algebra_*.cuh
//   Store     what becomes of the results               store.cuh
//   Chain     how a run learns what precedes it         lookback.cuh
//   Mover     how bytes reach the chip, and leave it    movers.cuh
//
// A block passes its tiles through a ring of shared-memory stages, and each warp has one role:
//
//   loader      draws a ticket for the tile after this one        -> assigned
//               and fills a stage                                 -> loaded
//   reducers    total each run, and hand that to the chain        -> prefixed
//   look-back   finds what precedes the tile                      -> prefixed
//   scanners    scan each run in place, and store the results     -> drained
//
// The arrows name the barrier that each arrives on. Loads run ahead while a tile waits in the ring
// for its prefix, so the chain's latency never leaves the memory system idle.
#pragma once

#include "kernels/gpu/device/movers.cuh"
#include "kernels/gpu/device/ring.cuh"
#include "kernels/gpu/device/tickets.cuh"

namespace ds {

template <class Load, class Algebra, class Store, class Chain, class Mover> class Pipeline {
public:
  static constexpr bool EXISTS = Mover::EXISTS;

  __device__ static void run(const ds_cuda_launch &launch) {
    if (Algebra::is_idle(launch.params)) return;
    __shared__ Ticket first;
    const Tickets tickets(launch.scratch, gridDim.x + (draws_again(launch) ? launch.tiles : 0));
    if (warp_id() == LOADER_WARP) tickets.draw(first);
    if (warp_id() == LOOK_BACK_WARP) open_ring(launch);
    __syncthreads();

    const At start(launch, first.number);
    const Chain chain(launch, first.launch);
    const int worker = warp_id() - DS_HELPER_WARPS;
    if (warp_id() == LOADER_WARP)
      run_loader(launch, start, tickets);
    else if (warp_id() == LOOK_BACK_WARP)
      run_look_back(launch.params, start, chain);
    else if (worker < start.slices())
      run_reducer(launch.params, start, chain, worker);
    else
      run_scanner(launch.params, start, worker - start.slices());
  }

private:
  // A reducer and a scanner for each slice follow these.
  static constexpr int LOADER_WARP = 0, LOOK_BACK_WARP = 1;

  struct alignas(128) Header {
    Barrier assigned, loaded, prefixed, drained;
    uint32_t next_tile;
    typename Load::Note load;
    typename Chain::Note chain;
  };
  struct Part : Load::Part {
    Acc<Algebra> before_run[LANES]; // within the tile
  };
  using At = Cursor<Header, Part>;
  static_assert(sizeof(Header) == DS_STAGE_HEADER_BYTES(sizeof(Acc<Algebra>)),
                "as the host has it");
  static_assert(sizeof(Part) == sizeof(typename Load::Part) + LANES * sizeof(Acc<Algebra>));

  // A block draws until it gets a ticket past the last tile. But with a block for every tile it
  // draws once, or those that start first would take the work of the others.
  __device__ static bool draws_again(const ds_cuda_launch &launch) {
    return launch.tiles > gridDim.x;
  }

  __device__ static void open_ring(const ds_cuda_launch &launch) {
    if (lane_id() < launch.ring.stages) {
      Header &header = At(launch, 0).header_of(lane_id());
      barrier_init(header.assigned, 1);
      barrier_init(header.loaded, 1);
      barrier_init(header.prefixed, launch.ring.slices + 1);
      barrier_init(header.drained, launch.ring.slices);
    }
    Mover::release();
  }

  // A ticket is drawn as late as can be, since later tiles wait for its own. Only for a load that
  // looks ahead does the loader hold one more.
  __device__ static void run_loader(const ds_cuda_launch &launch, At at, Tickets tickets) {
    if (!at.valid()) return;
    Load load(launch.params);
    const bool holds_one = load.looks_ahead();
    load.look_ahead(at, at.tile);
    uint32_t held = draws_again(launch) ? 0 : launch.tiles;
    if (holds_one && draws_again(launch)) held = tickets.take_number(tickets.ask());
    At oldest = at;
    for (int issued = 0; at.valid(); at.advance(), issued++) {
      Header &header = at.header();
      barrier_wait(header.drained, at.parity ^ 1);
      if (issued >= launch.ring.loads) {
        barrier_wait(oldest.header().loaded, oldest.parity);
        oldest.advance();
      }
      // No lane may still be waiting on a barrier that this load moves to its next phase.
      __syncwarp();
      const bool draws = held < launch.tiles;
      const uint64_t answer = tickets.ask(draws);
      if (holds_one) load.look_ahead(at, held);
      load.request(at, Mover{});
      warp_arrive(header.loaded);

      const uint32_t drawn = draws ? tickets.take_number(answer) : held;
      at.next_tile = holds_one ? held : drawn;
      held = drawn;
      if (lane_id() == 0) header.next_tile = at.next_tile;
      warp_arrive(header.assigned);
    }
  }

  __device__ static void run_reducer(const ds_params &params, At at, Chain chain, int slice) {
    Load load(params);
    if (at.valid()) load.begin(at, slice, Mover{});
    for (; at.valid(); at.advance()) {
      Header &header = at.header();
      load.prepare(at, slice, Mover{});
      barrier_wait(header.loaded, at.parity);
      load.complete(at, slice);
      at.part(slice).before_run[lane_id()] =
          chain.share(header.chain, at.tile, Algebra::reduce(load.run(at, slice)),
                      in_order(slice, at.slices(), params.reverse), at.slices());
      at.learn_next_tile();
      warp_arrive(header.prefixed);
    }
  }

  __device__ static void run_look_back(const ds_params &params, At at, Chain chain) {
    chain.begin(Algebra::seed(params));
    for (; at.valid(); at.advance()) {
      Header &header = at.header();
      barrier_wait(header.loaded, at.parity); // to poll sooner is waste
      chain.look_back(header.chain, at.tile);
      at.learn_next_tile();
      warp_arrive(header.prefixed);
    }
  }

  __device__ static void run_scanner(const ds_params &params, At at, int slice) {
    const Load load(params);
    for (; at.valid(); at.advance()) {
      Header &header = at.header();
      Part &part = at.part(slice);
      at.learn_next_tile();
      barrier_wait(header.prefixed, at.parity);
      const bool has_results = Algebra::scan(
          load.run(at, slice),
          Algebra::combine(Chain::before_tile(header.chain), part.before_run[lane_id()]),
          Chain::slice_total(header.chain, in_order(slice, at.slices(), params.reverse)));
      if (has_results)
        Store::store(params, part.slice, at.first_item(slice), Mover{});
      else
        Mover::release();
      warp_arrive(header.drained);
    }
  }
};

// Compiled for a GPU that lacks its mover this is empty, and the host picks another.
template <class Pipeline>
__global__ __launch_bounds__(DS_MAX_RING_THREADS,
                             1) void scan(const __grid_constant__ ds_cuda_launch launch) {
  if constexpr (Pipeline::EXISTS) Pipeline::run(launch);
}

} // namespace ds
