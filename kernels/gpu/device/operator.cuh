// An operator of the shape that define.h describes, as a type for the kernels' templates.
#pragma once

#include "kernels/gpu/device/thread.cuh"

namespace ds {

template <int SET> struct Traits {
  static constexpr bool INTEGER = DS_HAS(SET, DS_INTEGERS), COMMUTES = DS_HAS(SET, DS_COMMUTES),
                        CONVERTS = DS_HAS(SET, DS_CONVERTS), TAGS = DS_HAS(SET, DS_TAGS),
                        SCHEDULES = DS_HAS(SET, DS_SCHEDULES), ADDS = DS_HAS(SET, DS_ADDS),
                        RECURS = DS_HAS(SET, DS_RECURS), ROUNDS = DS_HAS(SET, DS_ROUNDS),
                        NEEDS_SEED = DS_HAS(SET, DS_NEEDS_SEED), HEAVY = DS_HAS(SET, DS_HEAVY),
                        CAN_OVERFLOW = DS_CAN_OVERFLOW(SET), HAS_UNSCALED_FORM = false,
                        HAS_CONSTANT = false, RESTARTS = false, CERTIFIES = false;
  static constexpr int TRAITS = SET;

  // Whether a launch has nothing to do, and whether it needs more than its ends.
  __device__ static bool is_idle(const ds_params &) { return false; }
  __device__ static bool has_results(const ds_params &params) { return params.out; }
};

} // namespace ds

#define DS_DEFINE_CUDA_OPERATOR(name, ...)                                                         \
  struct name : ds::Traits<name##_traits> {                                                        \
    using In = name##_in;                                                                          \
    using Acc = name##_acc;                                                                        \
    using Out = name##_out;                                                                        \
    using Coeff = name##_coeff;                                                                    \
    __device__ static Acc identity() { return name##_identity(); }                                 \
    __device__ static Acc combine(Acc left, Acc right) { return name##_combine(left, right); }     \
    __device__ static Acc from_input(In value) { return name##_from_input(value); }                \
    __device__ static Out to_output(Acc value) { return name##_to_output(value); }                 \
    __device__ static Acc from_output(Out value) { return name##_from_output(value); }             \
    __device__ static In padding() { return name##_padding(); }                                    \
    __device__ static Coeff to_coeff(Out stored) { return name##_to_coeff(stored); }               \
    __device__ static Acc step(Acc before, Coeff coeff, In term, bool whole) {                     \
      return name##_step(before, coeff, term, whole);                                              \
    }                                                                                              \
    __device__ static Out start() { return name##_start(); }                                       \
  };
