// Between an operator's accumulator and the ds_carry that kernels hand on.
#pragma once

#include <string.h>

#include "kernels/gpu/device/thread.cuh"

namespace ds {

template <class Op> __device__ Acc<Op> value_of(const ds_carry &carry) {
  static_assert(sizeof(Acc<Op>) <= sizeof carry.accumulator);
  // By the word, or it would load by the byte.
  const uint64_t words[] = {carry.accumulator[0], carry.accumulator[1], carry.accumulator[2]};
  Acc<Op> value;
  memcpy(&value, words, sizeof value);
  return carry.filled ? value : Op::identity();
}

template <class Op> __device__ ds_carry carry_of(Acc<Op> value) {
  ds_carry carry = {};
  carry.filled = 1;
  memcpy(carry.accumulator, &value, sizeof value);
  return carry;
}

template <class Op> __device__ Out<Op> output_of(const ds_carry &carry) {
  return carry.filled ? Op::to_output(value_of<Op>(carry)) : Op::start();
}

// For the thread that scanned the last element.
template <class Op> __device__ void write_end(const ds_params &params, Acc<Op> end) {
  *params.end = carry_of<Op>(end);
  if (params.append_end) static_cast<Out<Op> *>(params.out)[params.count] = Op::to_output(end);
}

} // namespace ds
