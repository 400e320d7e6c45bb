// Any operator, made to start again at the head of each segment.
#pragma once

#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/device/lanes.cuh"
#include "kernels/operators/segments.h"

namespace ds {

// The look-back moves words in pairs. Padding would be copied byte by byte.
template <class Value> struct alignas(8) Stretch {
  Value value;                                                 // of its last segment
  Select<sizeof(Value) % 8 == 0, uint64_t, uint32_t> restarts; // whether one begins in it
};

template <class Value>
__device__ Stretch<Value> follow(Stretch<Value> left, Stretch<Value> right, Value joined) {
  return {right.restarts ? right.value : joined, left.restarts | right.restarts};
}

template <class Carry> constexpr bool IS_REAL_MAP = false;
template <> constexpr bool IS_REAL_MAP<ds_real_map> = true;

// In place of Segmented, where there are no heads.
template <class Op> struct Unbroken : Op {
  using Base = Op;
  using typename Op::Acc;
  __device__ static Acc stretch(Acc value, bool) { return value; }
  __device__ static Acc value(Acc stretch) { return stretch; }
  __device__ static bool restarts(Acc) { return false; }
};

template <class Op> struct Segmented : Op {
  using Base = Op;
  static constexpr bool HEAVY = true, RESTARTS = true;
  static constexpr bool HAS_UNSCALED_FORM = IS_REAL_MAP<typename Op::Acc>;
  using Acc = Stretch<typename Op::Acc>;
  static_assert(sizeof(Acc) == DS_SEGMENTED_BYTES(sizeof(typename Op::Acc)), "as the host has it");
  struct Unscaled;

  __device__ static Acc stretch(ds::Acc<Op> value, bool restarts) { return {value, restarts}; }
  __device__ static ds::Acc<Op> value(Acc stretch) { return stretch.value; }
  __device__ static bool restarts(Acc stretch) { return stretch.restarts; }

  __device__ static Acc identity() { return {Op::identity(), 0}; }
  __device__ static Acc combine(Acc left, Acc right) {
    return follow(left, right, Op::combine(left.value, right.value));
  }
};

// A warp scans a float recurrence with this first, and again with care only if it does not hold.
template <class Op> struct Segmented<Op>::Unscaled : Segmented<Op> {
  static constexpr bool HAS_UNSCALED_FORM = false;
  struct Base : Op {
    __device__ static ds::Acc<Op> combine(ds::Acc<Op> left, ds::Acc<Op> right) {
      return ds_compose_unscaled(left, right);
    }
  };

  __device__ static Acc combine(Acc left, Acc right) {
    return follow(left, right, Base::combine(left.value, right.value));
  }
  __device__ static bool holds(Acc result) {
    return __all_sync(ALL_LANES, result.value.value_scale == 0);
  }
};

// A recurrence with one coefficient for all its elements.
template <class Op> struct WithConstant : Op { static constexpr bool HAS_CONSTANT = true; };

template <class Op> using Coeff = typename Op::Coeff;

template <class Op> __device__ Coeff<Op> constant_coeff(const ds_params &params) {
  Coeff<Op> coeff;
  memcpy(&coeff, &params.constant_coeff, sizeof coeff);
  return coeff;
}

template <class Carrier>
__device__ void write_scan_end(const ds_params &params, uint64_t outer, uint64_t column,
                               Acc<Carrier> total, bool opens_segment) {
  ds_carry end = carry_of<typename Carrier::Base>(Carrier::value(total));
  end.restarts = opens_segment || Carrier::restarts(total);
  ds_set_end_keys(&params, outer, column, &end);
  params.end[outer * params.batch.inner + column] = end;
}

// One thread's scan of consecutive elements. Its caller says where to begin again.
template <class Op> class Walk {
public:
  __device__ Walk(const ds_params &params, Acc<Op> before)
      : running(before), shown(Op::to_output(before)), init(value_of<Op>(params.init)),
        shown_init(output_of<Op>(params.init)), exclusive(params.exclusive), check(params.check) {
    doubt.see(before);
  }

  __device__ void begin_segment(bool does) {
    running = does ? init : running;
    shown = does ? shown_init : shown;
  }

  __device__ bool is_checked() const { return Op::CAN_OVERFLOW && check != DS_CHECK_NONE; }

  // Whether the next step does, which starts from `before`.
  __device__ bool overflows(Out<Op> before, Coeff<Op> coeff, In<Op> term) const {
    if constexpr (Op::CAN_OVERFLOW)
      return ds_step_overflows(Op::TRAITS, before, coeff, term, sizeof before, check);
    else
      return false;
  }

  // Both give the element's output.
  __device__ Out<Op> step(Coeff<Op> coeff, In<Op> term, bool whole) {
    running = Op::step(running, coeff, term, whole);
    doubt.see(running);
    return show(Op::to_output(running));
  }
  __device__ Out<Op> show(Out<Op> inclusive) {
    const Out<Op> before = shown;
    shown = inclusive;
    return exclusive ? before : shown;
  }

  Acc<Op> running;
  Out<Op> shown; // `running`, as an output
  Doubt<Op> doubt;

private:
  const Acc<Op> init;
  const Out<Op> shown_init;
  const bool exclusive;
  const ds_check check;
};

} // namespace ds
