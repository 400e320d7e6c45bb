// A run of consecutive elements that has heads and coefficients. algebra_steps.cuh says what a run
// must do.
#pragma once

#include "kernels/gpu/device/heads.cuh"
#include "kernels/gpu/device/segmented.cuh"

namespace ds {

// Where a lane's run lies in the shard, in the order of the scan.
template <int ITEMS> struct RunRows {
  __device__ RunRows(const ds_params &params, uint64_t first)
      : origin(origin_of(params, first, ITEMS)), end(params.count - origin) {}

  __device__ Mask<ITEMS> present() const { return bits_between<Mask<ITEMS>>(-origin, end); }

  const int64_t origin; // the row of its first element; below 0 for padding
  const int64_t end;    // where the shard does, from there
};

template <class Op, class Run> struct RowRun : Run {
  using Run::ITEMS, Run::SIZE, Run::params;
  using Results = OutPacket<Op>;

  const Mask<ITEMS> heads;

  __device__ static constexpr int packets() { return Run::PACKETS; }
  __device__ int quick_packets() const {
    return !Op::RECURS || this->slice_is_whole() ? packets() : 0;
  }
  __device__ bool may_restart() const { return __any_sync(ALL_LANES, heads != 0); }
  __device__ bool may_restart_in_packet() const {
    constexpr Mask<ITEMS> FIRSTS = ~Mask<ITEMS>{0} / ((1U << SIZE) - 1);
    return __any_sync(ALL_LANES, (heads & ~FIRSTS) != 0);
  }
  __device__ bool holds_end() const { return rows().end > 0 && rows().end <= ITEMS; }
  __device__ static const ds_carry *seed() { return nullptr; }

  // Loads each packet a turn ahead.
  template <bool QUICK> class Reader {
    struct Loaded {
      InPacket<Op> terms;
      OutPacket<Op> coeffs;
    };

  public:
    struct Some : Loaded {
      static constexpr bool HAS_SHORT_COEFFS = sizeof(Out<Op>) < 8 && !Op::HAS_CONSTANT;
      uint32_t heads, present;
      Coeff<Op> constant;
      __device__ Coeff<Op> coeff(int i) const {
        if (!QUICK && !(present >> i & 1)) return 1;
        return Op::HAS_CONSTANT ? constant : Op::to_coeff(this->coeffs[i]);
      }
    };

    __device__ Reader(const RowRun &run, int packet)
        : run(run), heads(run.heads >> packet * SIZE), present(run.rows().present()),
          next(load(packet)) {}

    __device__ Some take(int packet) {
      const bool reverse = run.params.reverse;
      const Some own = {{in_order(next.terms, reverse), in_order(next.coeffs, reverse)},
                        static_cast<uint32_t>(heads) & ((1U << SIZE) - 1),
                        static_cast<uint32_t>(present >> packet * SIZE),
                        constant_coeff<Op>(run.params)};
      next = load(packet + 1), heads >>= SIZE;
      return own;
    }

    __device__ void put(int packet, const Results &results) const { run.put(packet, results); }

  private:
    __device__ Loaded load(int packet) const {
      packet = min(packet, Run::PACKETS - 1);
      return {run.terms(packet), run.coeffs(packet)};
    }

    const RowRun &run;
    Mask<ITEMS> heads; // from the next packet on
    const Mask<ITEMS> present;
    Loaded next;
  };
  template <bool QUICK> __device__ Reader<QUICK> reader(int packet) const {
    return {*this, packet};
  }

  __device__ bool shows_after(int k) const {
    return k + 1 == rows().end ? ds_shows_end(&params, 0) : !(heads >> (k + 1) & 1);
  }
  __device__ uint64_t index_of(int k) const { return params.batch.rows_before + rows().origin + k; }
  __device__ void write_end(Acc<Op> stretch) const {
    write_scan_end<Op>(params, 0, 0, stretch, false);
  }

private:
  __device__ RunRows<ITEMS> rows() const { return {params, this->first()}; }
};

} // namespace ds
