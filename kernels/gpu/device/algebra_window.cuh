// The algebra of an exact sum in a window. A term that does not fit makes its run's total NaN,
// which the chain hands to every later slice.
#pragma once

#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/device/lanes.cuh"
#include "kernels/gpu/exact.h"

namespace ds {

// From a float sum, whose types and conversions it keeps.
template <class Sum> struct Windowed : Sum {
  static constexpr bool HEAVY = true;
  static constexpr int BINS = sizeof(typename Sum::Out) == sizeof(double) ? 3 : 2;
  struct Acc {
    double bins[BINS];
  };

  __device__ static Acc identity() { return {}; }
  __device__ static Acc combine(Acc left, Acc right) {
#pragma unroll
    for (int bin = 0; bin < BINS; bin++) left.bins[bin] += right.bins[bin];
    ds_carry_bins(left.bins, BINS);
    return left;
  }

  __device__ static bool is_idle(const ds_params &params) { return !params.seed->filled; }
  __device__ static Acc seed(const ds_params &params) { return value_of<Windowed>(*params.seed); }

  template <class Run> __device__ static Acc reduce(const Run &run) {
    static_assert(Run::ITEMS <= DS_TERMS_BETWEEN_CARRIES);
    const ds_window window = run.params.exact.window->window;
    const InPacket<Sum> *packets = run.in_memory();
    Acc total = {};
    ds_range range = {UINT32_MAX, 0};
#pragma unroll(UNROLLED)
    for (int i = 0; i < Run::PACKETS; i++) {
      const InPacket<Sum> packet = packets[i];
#pragma unroll
      for (int k = 0; k < Run::SIZE; k++) {
        const double term = Sum::from_input(packet[k]);
        // A narrower type has no subnormal double, whose upper half could be 0.
        ds_widen_range(&range, BINS == 3 ? ds_size_key(term) : __double2hiint(term) & INT32_MAX);
        ds_add_to_bins(total.bins, BINS, term * window.scale);
      }
    }
    if (!ds_range_holds(window.range, range)) total.bins[0] = NAN;
    ds_carry_bins(total.bins, BINS);
    return total;
  }

  template <class Run> __device__ static bool scan(const Run &run, Acc before, Acc of_slice) {
    const ds_params &params = run.params;
    if (__any_sync(ALL_LANES, lane_id() == 0 && is_spoilt(before))) return false;
    const uint64_t end = min(run.slice_first + Run::SLICE_ITEMS, params.count);
    const bool fits = !is_spoilt(of_slice);
    if (lane_id() == 0 && !fits)
      record(params, params.reverse ? params.count - end : run.slice_first, before);
    if (lane_id() == 0 && fits && run.slice_ends_shard())
      record(params, params.count, combine(before, of_slice));
    if (!fits || params.exact.only_totals) return false;
    scan_run(run, before);
    return true;
  }

private:
  static constexpr int UNROLLED = 2;

  __device__ static bool is_spoilt(Acc sum) { return isnan(sum.bins[0]); }

  __device__ static void record(const ds_params &params, uint64_t rows_done, Acc reached) {
    params.exact.window->rows_done = rows_done;
#pragma unroll
    for (int bin = 0; bin < BINS; bin++) params.exact.window->reached[bin] = reached.bins[bin];
  }

  template <class Run> __device__ static void scan_run(const Run &run, Acc sum) {
    const ds_window window = run.params.exact.window->window;
    const auto result = [&] { return Sum::to_output(ds_round_bins(sum.bins, BINS) * window.unit); };
    OutPacket<Sum> inclusive;
#pragma unroll
    for (int k = 0; k < Run::SIZE; k++) inclusive.set(k, result());
#pragma unroll(UNROLLED)
    for (int i = 0; i < Run::PACKETS; i++) {
      const InPacket<Sum> packet = in_order(run.terms(i), run.params.reverse);
      const auto last_word = inclusive.words[inclusive.WORDS - 1];
#pragma unroll
      for (int k = 0; k < Run::SIZE; k++) {
        ds_add_to_bins(sum.bins, BINS, Sum::from_input(packet[k]) * window.scale);
        inclusive.set(k, result());
      }
      run.put(i, delayed(inclusive, last_word, run.params.exclusive));
    }
  }
};

} // namespace ds
