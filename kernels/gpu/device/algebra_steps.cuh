// The algebra that goes element by element: for segments, for the lines of a batch, and for
// `linear`. Its carry is a Segmented or an Unbroken operator's. Of a run it asks:
//
//   packets(), SIZE          its length
//   reader<QUICK>(packet)    whose take(packet) gives each packet's terms, coeff(i) and heads in
//                            turn, and which can put(packet, results). Past the end, terms are
//                            padding and coefficients 1.
//   quick_packets()          how many of the first a QUICK reader can do, in a scan with an output
//   may_restart()            false only if no lane of the warp has a head
//   may_restart_in_packet()  the same, of heads that are not a packet's first element
//   seed()                   of the scan that it begins; NULL if the chain has that
//   holds_end(), write_end(total)
//   index_of(k)              of its kth element, in the whole output
//   shows_after(k)           whether an exclusive scan shows the result of its kth step
#pragma once

#include <float.h>

#include "kernels/gpu/device/segmented.cuh"
#include "kernels/gpu/device/short_lines.cuh"

namespace ds {

template <class Carrier> struct Stepwise : Carrier {
  using Op = typename Carrier::Base;
  using Total = Acc<Carrier>;

  __device__ static Total seed(const ds_params &params) {
    return Carrier::stretch(value_of<Op>(*params.seed), false);
  }

  // The reducers set the pace, and most slices have no head.
  template <class Run> __device__ static Total reduce(const Run &run) {
    const Total total = has_heads(run) ? reduce<true>(run) : reduce<false>(run);
    const ds_carry *own_seed = run.seed();
    return own_seed ? Carrier::combine(opening(run.params, *own_seed), total) : total;
  }

  // There is no reduce kernel for these: theirs is this scan, with no output.
  template <class Run> __device__ static void scan(const Run &run, Total before) {
    const ds_params &params = run.params;
    const bool writes_end = params.end && run.holds_end(), may_restart = has_heads(run);
    if (!Op::has_results(params) && !writes_end) return;
    const ds_carry *own_seed = run.seed();
    if (own_seed) before = opening(params, *own_seed);
    Walk<Op> walk(params, Carrier::value(before));
    if (own_seed) walk.begin_segment(!own_seed->filled);
    int packet = 0;
    if (params.out && !walk.is_checked())
      packet = may_restart ? scan_quickly<true>(run, walk, writes_end)
                           : scan_quickly<false>(run, walk, writes_end);
    const bool restarts = scan_with_care(run, walk, packet);
    walk.doubt.report(params);
    if (writes_end)
      run.write_end(Carrier::stretch(walk.running, restarts || Carrier::restarts(before)));
  }

  __device__ static void scan(const ShortLines<Stepwise> &lines, Total) {
    const ds_params &params = lines.params;
    Walk<Op> start(params, Carrier::value(opening(params, *params.seed)));
    start.begin_segment(!params.seed->filled);
    Walk<Op> walks[ShortLines<Stepwise>::SIZE] = {start, start, start, start};
#pragma unroll 2
    for (int row = 0; row < lines.rows; row++) {
      const auto terms = lines.terms(row);
#pragma unroll
      for (int i = 0; i < lines.SIZE; i++) lines.put(row, i, walks[i].step({}, terms[i], false));
    }
  }

private:
  static constexpr bool IS_REAL = IS_REAL_MAP<ds::Acc<Op>>;

  // Every loop of a float recurrence minds a head at the start of a packet. Rows of whole packets
  // then need only the faster loop, and no warp waits for one that has the slower.
  template <class Run> __device__ static bool has_heads(const Run &run) {
    if constexpr (IS_REAL)
      return run.may_restart_in_packet();
    else
      return run.may_restart();
  }
  template <bool HAS_HEADS> __device__ static bool is_head(uint32_t heads, int i) {
    return (HAS_HEADS || (IS_REAL && i == 0)) && heads & 1U << i;
  }

  // An empty seed begins a segment.
  __device__ static Total opening(const ds_params &params, const ds_carry &seed) {
    return Carrier::stretch(seed.filled ? value_of<Op>(seed) : value_of<Op>(params.init), false);
  }

  // Calls `visit(reader, packet)` until it says no, and gives how many it took.
  template <class Run, class Visit> __device__ static int each_packet(const Run &run, Visit visit) {
    constexpr int UNROLLED = Run::SIZE > 2 || Op::HEAVY ? 1 : 4;
    const int quick = run.quick_packets();
    int packet = 0;
    if (quick > 0) {
      auto reader = run.template reader<true>(0);
#pragma unroll UNROLLED
      for (; packet < quick; packet++)
        if (!visit(reader, packet)) return packet;
    }
    if (packet >= run.packets()) return packet;
    auto reader = run.template reader<false>(packet);
#pragma unroll 1
    while (packet < run.packets() && visit(reader, packet)) packet++;
    return packet;
  }

  template <bool HAS_HEADS, class Run> __device__ static Total reduce(const Run &run) {
    const ds::Acc<Op> init = value_of<Op>(run.params.init);
    ds::Acc<Op> total = Op::identity();
    uint32_t heads = 0;
    const auto add = [&](auto &reader, int packet) {
      const auto own = reader.take(packet);
      if (HAS_HEADS || IS_REAL) heads |= own.heads;
      if constexpr (Shortcut<Op, Run::SIZE>::RESTARTS) {
        scan_from_heads<Op, Run::SIZE>(total, own.terms, HAS_HEADS ? own.heads : 0, init);
      } else if constexpr (!HAS_HEADS && Shortcut<Op, Run::SIZE>::TOTALS) {
        total =
            Op::combine(total, reduce_items<Op, Run::SIZE>([&](int i) { return own.terms[i]; }));
      } else {
#pragma unroll
        for (int i = 0; i < Run::SIZE; i++)
          total = Op::step(is_head<HAS_HEADS>(own.heads, i) ? init : total, own.coeff(i),
                           own.terms[i], true);
      }
      return true;
    };
    if constexpr (IS_REAL) {
      if (Total tried; reduce_in_doubles<HAS_HEADS>(run, tried)) return tried;
      auto reader = run.template reader<false>(0);
#pragma unroll 1
      for (int packet = 0; packet < run.packets(); packet++) add(reader, packet);
    } else {
      each_packet(run, add);
    }
    return Carrier::stretch(total, heads);
  }

  // For an output that is not checked. Gives how many packets it has done.
  template <bool HAS_HEADS, class Run>
  __device__ static int scan_quickly(const Run &run, Walk<Op> &walk, bool writes_end) {
    if constexpr (IS_REAL) {
      return walk.running.value_scale == 0 ? scan_in_doubles<HAS_HEADS>(run, walk) : 0;
    } else if constexpr (HAS_HEADS ? Shortcut<Op, Run::SIZE>::RESTARTS
                                   : Shortcut<Op, Run::SIZE>::SCANS) {
      return writes_end ? 0
                        : scan_by_shortcut<HAS_HEADS>(run, walk); // its last output must be the end
    } else {
      if (run.params.exclusive) return 0; // whose results each take a choice more
      const ds::Acc<Op> init = value_of<Op>(run.params.init);
      return each_packet(run, [&](auto &reader, int packet) {
        const auto own = reader.take(packet);
        typename Run::Results scanned;
#pragma unroll
        for (int i = 0; i < Run::SIZE; i++) {
          walk.running = Op::step(is_head<HAS_HEADS>(own.heads, i) ? init : walk.running,
                                  own.coeff(i), own.terms[i], false);
          scanned.set(i, Op::to_output(walk.running));
          walk.doubt.see(walk.running);
        }
        reader.put(packet, scanned);
        return true;
      });
    }
  }

  template <bool HAS_HEADS, class Run>
  __device__ static int scan_by_shortcut(const Run &run, Walk<Op> &walk) {
    const ds::Acc<Op> init = value_of<Op>(run.params.init);
    return each_packet(run, [&](auto &reader, int packet) {
      const auto own = reader.take(packet);
      ds::Acc<Op> running = walk.running;
      Items<ds::Out<Op>, Run::SIZE> inclusive;
      if constexpr (HAS_HEADS)
        inclusive = scan_from_heads<Op, Run::SIZE>(running, own.terms, own.heads, init);
      else
        inclusive = Shortcut<Op, Run::SIZE>::scan(running, own.terms, walk.doubt);
      typename Run::Results scanned;
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++) {
        walk.begin_segment(is_head<HAS_HEADS>(own.heads, i));
        scanned.set(i, walk.show(inclusive[i]));
      }
      walk.running = running;
      reader.put(packet, scanned);
      return true;
    });
  }

  // From this packet on. Gives whether it met a head.
  template <class Run>
  __device__ static bool scan_with_care(const Run &run, Walk<Op> &walk, int packet) {
    if (packet >= run.packets()) return false;
    uint32_t heads = 0;
    bool is_watching = walk.is_checked();
    auto reader = run.template reader<false>(packet);
#pragma unroll 1
    for (; packet < run.packets(); packet++) {
      const auto own = reader.take(packet);
      heads |= own.heads;
      typename Run::Results before, scanned;
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++) {
        walk.begin_segment(own.heads & 1U << i);
        before.set(i, walk.shown);
        scanned.set(i, walk.step(own.coeff(i), own.terms[i], !run.params.out));
      }
      reader.put(packet, scanned);
      if (!Op::CAN_OVERFLOW || !is_watching) continue;
      uint32_t overflows = 0;
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++)
        overflows |= walk.overflows(before[i], own.coeff(i), own.terms[i]) << i;
      if (overflows) is_watching = !report(run, packet, overflows);
    }
    return heads;
  }

  // Reports the first of these steps that shows in the output, and gives whether one does.
  template <class Run> __device__ static bool report(const Run &run, int packet, uint32_t steps) {
    const ds_params &params = run.params;
#pragma unroll 1
    for (; steps; steps &= steps - 1) {
      const int k = packet * Run::SIZE + __ffs(steps) - 1;
      if (params.exclusive && !run.shows_after(k)) continue;
      atomic_min(params.overflow, run.index_of(k + params.exclusive));
      return true;
    }
    return false;
  }

  // A float recurrence seldom leaves a double's range, and asking at each step would stall the
  // next. So these two go ahead in plain doubles, and leave the rest to the careful loops.
  template <bool HAS_HEADS, class Run>
  __device__ static bool reduce_in_doubles(const Run &run, Total &total) {
    const double init = value_of<Op>(run.params.init).value;
    double slope = 1, value = Op::identity().value;
    uint32_t heads = 0;
    bool is_normal = true, forgets = false;
    each_packet(run, [&](auto &reader, int packet) {
      const auto own = reader.take(packet);
      heads |= own.heads;
      // No product of four floats leaves a double's range.
      constexpr int GROUP = decltype(own)::HAS_SHORT_COEFFS ? 4 : 1;
      double factor = 1;
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++) {
        const double coeff = own.coeff(i), term = Op::from_input(own.terms[i]).value;
        value = coeff * (is_head<HAS_HEADS>(own.heads, i) ? init : value) + term;
        factor = i % GROUP ? factor * coeff : coeff;
        if ((i + 1) % GROUP) continue;
        slope *= factor;
        is_normal &= fabs(slope) >= DBL_MIN;
        forgets |= factor == 0;
      }
      return true;
    });
    if (!isfinite(value) || !isfinite(slope) || !(is_normal || forgets)) return false;
    const ds_scaled scaled = ds_to_scaled64(slope);
    total = Carrier::stretch({scaled.mantissa, value, static_cast<float>(scaled.scale), 0}, heads);
    return true;
  }

  // Gives how many packets it has done, and advances the walk over them.
  template <bool HAS_HEADS, class Run>
  __device__ static int scan_in_doubles(const Run &run, Walk<Op> &walk) {
    const ds_params &params = run.params;
    const double init = value_of<Op>(params.init).value;
    const ds::Out<Op> shown_init = output_of<Op>(params.init);
    return each_packet(run, [&](auto &reader, int packet) {
      const auto own = reader.take(packet);
      typename Run::Results scanned;
      double running = walk.running.value;
      ds::Out<Op> shown = walk.shown;
      bool overflows = false;
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++) {
        const bool begins = is_head<HAS_HEADS>(own.heads, i);
        const ds::Out<Op> before = begins ? shown_init : shown;
        running = own.coeff(i) * (begins ? init : running) + Op::from_input(own.terms[i]).value;
        shown = Op::to_output(ds_to_real_map(running));
        scanned.set(i, params.exclusive ? before : shown);
        // Only a head brings an infinity back, though a 0 makes it NaN.
        if (HAS_HEADS) overflows |= isinf(running);
      }
      const bool was_nan = isnan(walk.running.value) & !(own.heads & 1);
      if (HAS_HEADS ? overflows : !isfinite(running) && !was_nan) return false;
      reader.put(packet, scanned);
      walk.running.value = running, walk.shown = shown;
      return true;
    });
  }
};

} // namespace ds
