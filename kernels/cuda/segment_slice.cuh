// A slice of the pipelined scan for segments and `linear`. It moves like any other, but keeps a
// mask of heads for each run, and its two steps go by element.
#pragma once

#include "kernels/cuda/cuts.cuh"
#include "kernels/cuda/segmented.cuh"
#include "kernels/cuda/tile.cuh"

namespace ds {

template <class Op, int PACKETS> struct SegmentSlice : Slice<Segmented<Op>, PACKETS> {
  using Whole = Segmented<Op>;
  using Base = Slice<Whole, PACKETS>;
  using Base::ITEMS, Base::RUN_ITEMS;
  static constexpr int SIZE = OutPacket<Op>::SIZE;
  static_assert(RUN_ITEMS < 64, "a mask has a bit for each element, and one for the next");

  // Only a scan with an array of them has these in its stages.
  struct alignas(128) Coeffs {
    union {
      Out<Op> items[ITEMS];
      OutPacket<Op> packets[LANES * PACKETS];
    };
  };

  uint64_t heads_of_run[LANES];

  // This lane's part of the slice that starts at element `first`, in the order of the scan.
  struct Run {
    __device__ Run(const ds_job &job, uint64_t first)
        : number(in_order(lane_id(), LANES, job.reverse)),
          origin(origin_of(job, first + number * RUN_ITEMS, RUN_ITEMS)), end(job.count - origin),
          present(bits_between(-origin, end)) {}

    const int number;     // in memory's order
    const int64_t origin; // the row of its first element; below 0 for padding
    const int64_t end;    // where the shard does, from there
    const uint64_t present;
  };

  // Reads the marks where they lie, so it need not wait for the slice to be loaded.
  __device__ static uint64_t find_heads(const ds_job &job, uint64_t first, uint32_t *bitmap) {
    const Run run(job, first);
    const int from = max(min(-run.origin, int64_t{RUN_ITEMS}), int64_t{0});
    const int to = max(min(run.end, int64_t{RUN_ITEMS + 1}), int64_t{0});
    uint64_t heads = periodic_cuts(job.batch, run.origin + from, RUN_ITEMS + 1 - from) << from;
    if (job.marks.values && first > 0 && first + ITEMS < job.count) {
      const uint64_t cuts = cuts_in_slice<RUN_ITEMS>(job.marks, first, run.number, bitmap);
      heads |= job.reverse ? __brevll(cuts) >> (63 - RUN_ITEMS) : cuts;
    } else if (job.marks.values) {
      heads |= cuts_along(job.marks, job.reverse ? job.count - 1 - run.origin : run.origin,
                          job.reverse ? -1 : 1, from + (run.origin <= 0), to);
    }
    if (run.origin <= 0 && !job.seed->filled) heads |= uint64_t{1} << from;
    return heads & run.present;
  }

  __device__ static void fetch(const ds_job &job, uint64_t first, Coeffs &coeffs) {
    const Out<Op> *source = static_cast<const Out<Op> *>(job.coeffs) + first;
    const int items = items_present(job, first, ITEMS);
#pragma unroll 4
    for (int i = lane_id(); i < items; i += LANES) coeffs.items[i] = __ldg(source + i);
    __syncwarp();
  }

  // The first step, for the team's warps together: gives the tile's total.
  __device__ Acc<Whole> reduce(const ds_job &job, uint64_t first, const Coeffs &coeffs,
                               uint64_t heads, int slice, int slices, Acc<Whole> *slice_totals) {
    const Run run(job, first);
    const Acc<Op> init = value_of<Op>(job.init);
    Acc<Op> total = Op::identity();
    heads_of_run[lane_id()] = heads;
#pragma unroll 1
    for (int packet = 0; packet < PACKETS; packet++) {
      const Inputs own = inputs_of(job, coeffs, run, packet);
      const uint32_t restarts = heads >> packet * SIZE;
#pragma unroll
      for (int i = 0; i < SIZE; i++)
        total = Op::step(restarts >> i & 1 ? init : total, own.coeffs[i], own.terms[i], true);
    }
    const bool restarts = heads & bits_between(0, RUN_ITEMS);
    return this->share({total, restarts ? NEW_SEGMENT : 0U}, job.reverse, slice, slices,
                       slice_totals);
  }

  // The second step, for each warp alone.
  __device__ void scan(const ds_job &job, uint64_t first, const Coeffs &coeffs,
                       Acc<Whole> before_tile) {
    const Run run(job, first);
    const uint64_t heads = heads_of_run[lane_id()];
    Walk<Op> walk(job, Whole::combine(before_tile, this->before_run[lane_id()]).value);
    uint64_t overflows = 0;
#pragma unroll 1
    for (int packet = 0; packet < PACKETS; packet++) {
      const Inputs own = inputs_of(job, coeffs, run, packet);
      const uint32_t restarts = heads >> packet * SIZE;
      OutPacket<Op> before, scanned;
#pragma unroll
      for (int i = 0; i < SIZE; i++) {
        walk.begin_segment(restarts >> i & 1);
        before.set(i, walk.shown);
        scanned.set(i, walk.step(own.coeffs[i], own.terms[i], false));
      }
      this->out_packets[place_of(job, packet)] = in_order(scanned, job.reverse);
      if (!walk.is_checked()) continue;
      uint32_t found = 0;
#pragma unroll
      for (int i = 0; i < SIZE; i++)
        found |= walk.overflows(before[i], own.coeffs[i], own.terms[i]) << i;
      overflows |= uint64_t{found} << packet * SIZE;
    }
    if (overflows) report(job, run, heads, overflows);
    if (job.end && run.end > 0 && run.end <= RUN_ITEMS) *job.end = carry_of<Op>(walk.running);
  }

private:
  struct Inputs {
    InPacket<Op> terms;
    OutPacket<Op> coeffs;
  };

  __device__ static int place_of(const ds_job &job, int packet) {
    return in_order(lane_id() * PACKETS + packet, LANES * PACKETS, job.reverse);
  }

  __device__ Inputs inputs_of(const ds_job &job, const Coeffs &coeffs, const Run &run,
                              int packet) const {
    Inputs own = {in_order(this->in_packets[place_of(job, packet)], job.reverse), {}};
    if constexpr (Op::RECURS) {
      OutPacket<Op> given;
#pragma unroll
      for (int i = 0; i < SIZE; i++) given.set(i, constant_coeff<Op>(job));
      if (job.coeffs) given = in_order(coeffs.packets[place_of(job, packet)], job.reverse);
      const uint32_t present = run.present >> packet * SIZE;
#pragma unroll
      for (int i = 0; i < SIZE; i++) own.coeffs.set(i, present >> i & 1 ? given[i] : Out<Op>{1});
    }
    return own;
  }

  // A step of an exclusive scan shows in the next element, unless that is a head.
  __device__ static void report(const ds_job &job, const Run &run, uint64_t heads,
                                uint64_t overflows) {
    const uint64_t last = bits_between(run.end - 1, run.end);
    if (job.exclusive) overflows &= ~(heads >> 1 | (ds_shows_end(&job, 0) ? 0 : last));
    if (overflows)
      lower_to(job.overflow,
               job.batch.rows_before + run.origin + __ffsll(overflows) - 1 + job.exclusive);
  }
};

} // namespace ds
