// The algebra of segments and of `linear`. Its runs have heads and coefficients, and its two steps
// go by element.
#pragma once

#include <float.h>

#include "kernels/gpu/device/heads.cuh"
#include "kernels/gpu/device/segmented.cuh"

namespace ds {

// Gives a run's packets in turn, in the order of the scan, and loads each a turn ahead.
template <class Op, class Run> class Inputs {
public:
  struct Some {
    InPacket<Op> terms;
    Packet<StagedCoeff<Op>, Run::SIZE> coeffs;
  };

  __device__ Inputs(const Run &run, int first) : run(run), next(load(first)) {}

  __device__ Some take(int packet) {
    const Some own = {in_order(next.terms, run.params.reverse),
                      in_order(next.coeffs, run.params.reverse)};
    next = load(packet + 1);
    return own;
  }

  // The same, with a coefficient of 1 for each element that is not `present`.
  __device__ Some take(int packet, uint64_t present) {
    Some own = take(packet);
    const uint32_t here = present >> packet * Run::SIZE;
#pragma unroll
    for (int i = 0; i < Run::SIZE; i++)
      own.coeffs.set(i, here >> i & 1 ? own.coeffs[i] : StagedCoeff<Op>{1});
    return own;
  }

private:
  __device__ Some load(int packet) const {
    packet = min(packet, Run::PACKETS - 1);
    return {run.terms(packet), run.coeffs(packet)};
  }

  const Run &run;
  Some next;
};

template <class Op> struct InSegments : Segmented<Op> {
  using Total = Acc<Segmented<Op>>;

  __device__ static bool is_idle(const ds_params &) { return false; }
  __device__ static Total seed(const ds_params &params) { return {value_of<Op>(*params.seed), 0}; }

  template <class Run> __device__ static Total reduce(const Run &run) {
    ds::Acc<Op> total = Op::identity();
    bool is_done = false;
    if constexpr (IS_REAL)
      if (run.slice_is_whole()) // the reducers set the pace, and most slices have no head
        is_done = __any_sync(ALL_LANES, run.heads != 0) ? reduce_in_doubles(run, run.heads, total)
                                                        : reduce_in_doubles(run, 0, total);
    if (!is_done) total = reduce_with_care(run);
    return {total, run.heads & bits_between(0, Run::ITEMS) ? NEW_SEGMENT : 0U};
  }

  // Segments have no reduce kernel: theirs is this scan, with no output.
  template <class Run> __device__ static bool scan(const Run &run, Total before, Total of_slice) {
    if (run.params.out)
      scan_run(run, before.value);
    else if (run.slice_ends_shard() && lane_id() == 0)
      write_scan_end<Op>(run.params, 0, 0, Segmented<Op>::combine(before, of_slice));
    return run.params.out;
  }

private:
  static constexpr bool IS_REAL = Op::RECURS && !Op::INTEGER;

  template <class Run> __device__ static ds::Acc<Op> reduce_with_care(const Run &run) {
    const ds::Acc<Op> init = value_of<Op>(run.params.init);
    const uint64_t present = run.rows().present;
    ds::Acc<Op> total = Op::identity();
    Inputs<Op, Run> inputs(run, 0);
#pragma unroll 1
    for (int packet = 0; packet < Run::PACKETS; packet++) {
      const auto own = inputs.take(packet, present);
      const uint32_t restarts = run.heads >> packet * Run::SIZE;
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++)
        total = Op::step(restarts & 1U << i ? init : total, own.coeffs[i], own.terms[i], true);
    }
    return total;
  }

  template <class Run> __device__ static void scan_run(const Run &run, ds::Acc<Op> start) {
    const ds_params &params = run.params;
    const auto rows = run.rows();
    int packet = 0;
    if constexpr (IS_REAL)
      if (run.slice_is_whole() && start.value_scale == 0)
        packet = scan_in_doubles(run, start.value);
    Walk<Op> walk(params, start);
    uint64_t overflows = 0;
    Inputs<Op, Run> inputs(run, packet);
#pragma unroll 1
    for (; packet < Run::PACKETS; packet++) {
      const auto own = inputs.take(packet, rows.present);
      const uint32_t restarts = run.heads >> packet * Run::SIZE;
      OutPacket<Op> before, scanned;
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++) {
        walk.begin_segment(restarts & 1U << i);
        before.set(i, walk.shown);
        scanned.set(i, walk.step(own.coeffs[i], own.terms[i], false));
      }
      run.put(packet, scanned);
      if (!walk.is_checked()) continue;
      uint32_t found = 0;
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++)
        found |= walk.overflows(before[i], own.coeffs[i], own.terms[i]) << i;
      overflows |= uint64_t{found} << packet * Run::SIZE;
    }
    if (overflows) report(run, overflows);
    if (params.end && rows.end > 0 && rows.end <= Run::ITEMS)
      *params.end = carry_of<Op>(walk.running);
  }

  // A float recurrence seldom leaves a double's range, and asking at each step would stall the
  // next. So these two go ahead in plain doubles, and leave the rest to the careful loops.
  template <class Run>
  __device__ static bool reduce_in_doubles(const Run &run, uint64_t heads, ds::Acc<Op> &total) {
    const double init = value_of<Op>(run.params.init).value;
    double slope = total.slope, value = total.value;
    bool is_normal = true, forgets = false;
    Inputs<Op, Run> inputs(run, 0);
#pragma unroll 1
    for (int packet = 0; packet < Run::PACKETS; packet++) {
      const auto own = inputs.take(packet);
      const uint32_t restarts = heads >> packet * Run::SIZE;
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++) {
        value = own.coeffs[i] * (restarts & 1U << i ? init : value) + own.terms[i];
        slope *= own.coeffs[i];
        is_normal &= fabs(slope) >= DBL_MIN;
        forgets |= own.coeffs[i] == 0;
      }
    }
    if (!isfinite(value) || !isfinite(slope) || !(is_normal || forgets)) return false;
    const ds_scaled scaled = ds_to_scaled64(slope);
    total = {scaled.mantissa, value, static_cast<float>(scaled.scale), 0};
    return true;
  }

  // Gives how many packets it has done, and advances `value` over them.
  template <class Run> __device__ static int scan_in_doubles(const Run &run, double &value) {
    const ds_params &params = run.params;
    const double init = value_of<Op>(params.init).value;
    const ds::Out<Op> shown_init = output_of<Op>(params.init);
    ds::Out<Op> shown = value;
    Inputs<Op, Run> inputs(run, 0);
#pragma unroll 1
    for (int packet = 0; packet < Run::PACKETS; packet++) {
      const auto own = inputs.take(packet);
      const uint32_t restarts = run.heads >> packet * Run::SIZE;
      OutPacket<Op> scanned;
      double running = value;
      bool overflows = false;
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++) {
        const bool is_head = restarts & 1U << i;
        const ds::Out<Op> before = is_head ? shown_init : shown;
        shown = running = own.coeffs[i] * (is_head ? init : running) + own.terms[i];
        scanned.set(i, params.exclusive ? before : shown);
        overflows |= isinf(running);
      }
      if (overflows) return packet;
      run.put(packet, scanned);
      value = running;
    }
    return Run::PACKETS;
  }

  // A step of an exclusive scan shows in the next element, unless that is a head.
  template <class Run> __device__ static void report(const Run &run, uint64_t overflows) {
    const ds_params &params = run.params;
    const auto rows = run.rows();
    const uint64_t last = bits_between(rows.end - 1, rows.end);
    if (params.exclusive) overflows &= ~(run.heads >> 1 | (ds_shows_end(&params, 0) ? 0 : last));
    if (overflows)
      atomic_min(params.overflow, params.batch.rows_before + rows.origin + __ffsll(overflows) - 1 +
                                      params.exclusive);
  }
};

} // namespace ds
