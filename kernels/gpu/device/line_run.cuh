// A run of a batch, for a built-in operator. algebra_steps.cuh says what it must do.
#pragma once

#include "kernels/gpu/device/box_run.cuh"
#include "kernels/gpu/device/convert.cuh"
#include "kernels/gpu/device/segmented.cuh"
#include "kernels/gpu/device/short_lines.cuh"

namespace ds {

// A certified sum has no registers for more than the widest output has.
template <class Op>
using BuiltInRun = BoxRun<BuiltInSite, DS_BOX_PACKET_ROWS(Op::CERTIFIES ? 8 : sizeof(Out<Op>))>;

template <class Op> class LineRun : public BuiltInRun<Op> {
  using Base = BuiltInRun<Op>;
  using Base::boxes, Base::rows, Base::inputs, Base::key_at, Base::read;

public:
  using Base::Base, Base::SIZE, Base::params, Base::outer, Base::row, Base::column, Base::scan;
  using Launch = ds_batch_launch;
  using Results = Items<Out<Op>, SIZE>;
  static constexpr bool HAS_SHORT_LINES = ShortLines<Op>::EXISTS;

  __device__ static bool has_outputs(const ds_params &params) { return params.out; }
  __device__ static constexpr int output_bytes(int) { return sizeof(Out<Op>); }

  __device__ int packets() const { return (rows + SIZE - 1) / SIZE; }
  __device__ int quick_packets() const {
    const bool is_plain = !converts<Op>(params) && (!Op::RECURS || boxes.has_plain_coeffs);
    return is_plain ? inputs / SIZE : 0;
  }
  __device__ bool may_restart() const { return Op::RESTARTS; }
  __device__ bool may_restart_in_packet() const { return Op::RESTARTS; }
  __device__ const ds_carry *seed() const {
    return row() == 0 && rows > 0 ? ds_seed_of(&params, scan()) : nullptr;
  }

  template <bool QUICK> class Reader {
  public:
    struct Some {
      static constexpr bool HAS_SHORT_COEFFS = QUICK && sizeof(Out<Op>) < 8;
      Items<In<Op>, SIZE> terms;
      Items<Select<QUICK, Out<Op>, Coeff<Op>>, SIZE> coeffs;
      uint32_t heads;
      __device__ Coeff<Op> coeff(int i) const {
        if constexpr (QUICK)
          return Op::to_coeff(coeffs[i]);
        else
          return coeffs[i];
      }
    };

    __device__ Reader(const LineRun &run, int packet)
        : run(run), params(run.params),
          target(run.out[0] + packet * SIZE * run.boxes.outputs->step),
          stored_rows(run.template stored_rows<sizeof(Out<Op>)>()), heads(run, packet * SIZE) {}

    __device__ Some take(int packet) {
      const int k = packet * SIZE;
      const uint32_t found = heads.take(k);
      if constexpr (!QUICK)
        return {run.terms(k), run.coeffs(k), found};
      else if constexpr (Op::RECURS)
        return {run.template read_whole<In<Op>>(DS_TERMS, k),
                run.template read_whole<Out<Op>>(DS_FACTORS, k), found};
      else
        return {run.template read_whole<In<Op>>(DS_TERMS, k), {}, found};
    }

    __device__ void put(int packet, const Results &results) {
      uint32_t stored = stored_rows >> packet * SIZE % 32;
      if (!QUICK) stored &= bits_between<uint32_t>(0, params.out ? run.rows - packet * SIZE : 0);
#pragma unroll
      for (int i = 0; i < SIZE; i++, target += run.boxes.outputs->step)
        if (stored & 1U << i) *reinterpret_cast<Out<Op> *>(target) = results[i];
    }

  private:
    const LineRun &run;
    const ds_params &params;
    char *target;
    const uint32_t stored_rows;
    typename Base::template Heads<Op::RESTARTS> heads;
  };
  template <bool QUICK> __device__ Reader<QUICK> reader(int packet) const {
    return {*this, packet};
  }

  __device__ bool shows_after(int k) const {
    const uint64_t next = row() + k + 1;
    if (next == ds_rows_of(&params)) return ds_shows_end(&params, scan());
    if (!Op::RESTARTS) return true;
    return ds_rows_to_period(&params, next) > 0 &&
           !(params.keys.values && is_head_between(params, key_at(next - 1), key_at(next)));
  }

  // A reverse scan counts the whole batch from its other end.
  __device__ uint64_t index_of(int k) const {
    const ds_batch &batch = params.batch;
    const uint64_t before = in_order(outer(), batch.outer, params.reverse) * batch.whole_rows;
    return (before + batch.rows_before + row() + k) * batch.inner +
           in_order(column(), batch.inner, params.reverse);
  }

  __device__ void write_end(Acc<Op> stretch) const {
    write_scan_end<Op>(params, outer(), column(), stretch, !ds_seed_of(&params, scan())->filled);
  }

private:
  __device__ Items<In<Op>, SIZE> terms(int k) const {
    if (!converts<Op>(params)) return read(DS_TERMS, k, Op::padding());
    auto some = converted_terms<Op, SIZE>(
        params, [&](auto stored) { return this->template read<decltype(stored)>(DS_TERMS, k); });
#pragma unroll
    for (int i = 0; i < SIZE; i++) some.set(i, i < inputs - k ? some[i] : Op::padding());
    return some;
  }

  __device__ Items<Coeff<Op>, SIZE> coeffs(int k) const {
    Items<Coeff<Op>, SIZE> some = {};
    if constexpr (Op::RECURS) {
      if (params.coeffs) return stored_coeffs(k);
#pragma unroll
      for (int i = 0; i < SIZE; i++) some.set(i, i < inputs - k ? constant_coeff<Op>(params) : 1);
    }
    return some;
  }

  // Floats may be of any type.
  __device__ Items<Coeff<Op>, SIZE> stored_coeffs(int k) const {
    if constexpr (Op::INTEGER) {
      return read(DS_FACTORS, k, Coeff<Op>{1});
    } else {
      const auto widened = [&](auto one, auto to_float) {
        const auto stored = this->read(DS_FACTORS, k, one);
        Items<double, SIZE> some;
#pragma unroll
        for (int i = 0; i < SIZE; i++) some.set(i, to_float(stored[i]));
        return some;
      };
      switch (params.coeff_dtype) {
      case DISTSCAN_FLOAT16:
        return widened(uint16_t{0x3C00}, [](auto bits) { return ds_from_float16(bits); });
      case DISTSCAN_BFLOAT16:
        return widened(uint16_t{0x3F80}, [](auto bits) { return ds_from_bfloat16(bits); });
      case DISTSCAN_FLOAT32: return widened(1.F, [](float value) { return value; });
      default: return read(DS_FACTORS, k, 1.0);
      }
    }
  }
};

} // namespace ds
