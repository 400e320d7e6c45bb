// The kernels before and after a certified sum, which turn exact totals into its carries, and back.
#pragma once

#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/device/certified.cuh"
#include "kernels/gpu/device/exact_pieces.cuh"

namespace ds::exact {

// Any of them, since all have the same carry.
struct AnyCertified {
  using Acc = Bounded;
  __device__ static Acc identity() { return Bounded::of_nothing(); }
};

// Uses the sum up.
__device__ inline Bounded bound(ds_exact_sum &sum) {
  if (!sum.header.seen) return Bounded::of_nothing();
  const double rounded = ds_exact_round(&sum, false);
  if (!sum.header.present || sum.header.seen & DS_SEEN_NAN) return {rounded, 0, 0};
  if (fabs(rounded) >= DS_HUGE_TERM) return {0, NAN, NAN};
  ds_exact_add(&sum, -rounded);
  if (!sum.header.present) return {rounded, 0, 0};
  const double excess = -ds_exact_round(&sum, false);
  ds_exact_add(&sum, excess);
  const double nudge = sum.header.present ? 0x1p-1074 : 0; // to the doubles each side
  return {rounded, __dadd_rd(excess, -nudge), __dadd_ru(excess, nudge)};
}

// An empty carry begins a segment, from the init. A scan that has nothing before it has none.
template <class>
__global__ __launch_bounds__(THREADS) void open(const __grid_constant__ ds_exact_launch launch) {
  const ds_params &params = launch.params;
  if (blockIdx.x == 0 && threadIdx.x == 0) *params.exact.doubt = 0;
  share_out(1, params.batch.own_seeds ? scans_of(params) : 1, [&](uint64_t, uint64_t scan) {
    ds_exact_sum sum = own_sum();
    ds_exact_seed(&sum, &params, scan);
    ds_carry shard = {};
    ds_set_end_keys(&params, scan / params.batch.inner, scan % params.batch.inner, &shard);
    const bool is_head = sum.header.filled && sum.header.closing != shard.opening;
    const bool is_empty = is_head || !(sum.header.seen || params.exact.only_totals);
    launch.seeds[scan] = is_empty ? ds_carry{} : carry_of<AnyCertified>(bound(sum));
  });
}

// An end that goes on to another scan must have lost nothing. Any other need only round right.
template <class>
__global__ __launch_bounds__(THREADS) void close(const __grid_constant__ ds_exact_launch launch) {
  const ds_params &params = launch.params;
  share_out(1, scans_of(params), [&](uint64_t, uint64_t scan) {
    const ds_carry carry = launch.ends[scan];
    const Bounded end = value_of<AnyCertified>(carry);
    ds_exact_sum sum = own_sum();
    ds_exact_add(&sum, end.rounded);
    if (isfinite(end.rounded)) {
      const bool to_odd = params.exact.out_dtype != DISTSCAN_FLOAT64;
      if (params.exact.hands_on ? end.least != end.most : end.lower(to_odd) != end.upper(to_odd))
        *params.exact.doubt = 1;
      if (end.most != 0) ds_exact_add(&sum, -end.most);
    }
    sum.header.filled = 1, sum.header.restarts = carry.restarts;
    sum.header.opening = carry.opening, sum.header.closing = carry.closing;
    ds_exact_save(&sum, params.exact_end + scan);
  });
}

} // namespace ds::exact
