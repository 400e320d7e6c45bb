// A kernel around each layer of the scan, for layers.c. Elements are of the operator's input type.
#include "kernels/gpu/device/algebra_plain.cuh"
#include "kernels/gpu/device/lookback.cuh"
#include "kernels/gpu/device/operator.cuh"
#include "kernels/gpu/device/tickets.cuh"
#include "tests/support/maps.h"

DS_DEFINE_CUDA_OPERATOR(maps32)
DS_DEFINE_CUDA_OPERATOR(maps64)
DS_DEFINE_CUDA_OPERATOR(sum_f64)

namespace ds {

template <class Op> __device__ Acc<Op> input_at(const ds_cuda_launch &launch, uint32_t index) {
  return Op::from_input(static_cast<const In<Op> *>(launch.params.in)[index]);
}

template <class Op>
__device__ void put(const ds_cuda_launch &launch, uint32_t index, Acc<Op> value) {
  static_cast<Out<Op> *>(launch.params.out)[index] = Op::to_output(value);
}

// Each lane writes what precedes it, the total, and its inclusive prefix among 8 lanes.
template <class Op> __global__ void warp_layer(const ds_cuda_launch launch) {
  const Acc<Op> own = input_at<Op>(launch, lane_id());
  const Prefix<Op> prefix = warp_scan<Op>(own);
  put<Op>(launch, lane_id(), prefix.before);
  put<Op>(launch, LANES + lane_id(), prefix.total);
  put<Op>(launch, 2 * LANES + lane_id(), warp_inclusive_scan<Op, 8>(own));
}

// The first `tiles` warps are a team. Each writes what precedes it, and then the total.
template <class Op> __global__ void block_layer(const ds_cuda_launch launch) {
  __shared__ Acc<Op> slots[LANES];
  const int warps = launch.tiles;
  if (warp_id() >= warps) return;
  const Prefix<Op> prefix =
      block_scan<Op>(input_at<Op>(launch, warp_id()), warp_id(), warps, slots);
  if (lane_id() != warp_id()) return;
  put<Op>(launch, warp_id(), prefix.before);
  put<Op>(launch, warps + warp_id(), prefix.total);
}

// In place of the pipeline's ring: one stage of one slice.
template <class Chain> struct OneStage {
  struct Header {
    typename Chain::Note chain;
  };
  Header &note;
  typename Chain::Part &slice;
  uint32_t tile;

  __device__ Header &header() const { return note; }
  __device__ typename Chain::Part &part(int) const { return slice; }
  __device__ int slices() const { return 1; }
  __device__ int tile_items() const { return 1; }
};

// A block is one warp, and a tile one element. Writes what precedes each.
template <class Op> __global__ void look_back_layer(const ds_cuda_launch launch) {
  using Chain = LookBack<Plain<Op>>;
  __shared__ typename OneStage<Chain>::Header header;
  __shared__ typename Chain::Part part;
  const Tickets tickets(launch.scratch, launch.tiles + gridDim.x);
  const auto draw = [&] {
    const uint64_t answer = tickets.ask();
    return from_lane(lane_id() == 0 ? tickets.take(answer) : Ticket{}, 0);
  };
  Ticket ticket = draw();
  Chain chain(launch, ticket.launch, 0);
  chain.begin(0);
  for (; ticket.number < launch.tiles; ticket = draw()) {
    const Acc<Op> total = lane_id() == 0 ? input_at<Op>(launch, ticket.number) : Op::identity();
    const OneStage<Chain> at = {header, part, ticket.number};
    chain.share(at, 0, total);
    chain.look_back(at);
    if (lane_id() == 0) put<Op>(launch, ticket.number, chain.before(at, 0));
  }
}

} // namespace ds
