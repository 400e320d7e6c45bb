// The kernels that work on arrays of carries, with a thread for each. They keep an exchange in
// stream order. Their types of carry are those of carry_type.h.
#pragma once

#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/kernels.h"
#include "kernels/operators/exact/steps.h"

namespace ds::carries {

constexpr int THREADS = DS_CARRY_THREADS;

template <class Op> struct Segmented {
  using Carry = ds_carry;
  using Value = Out<Op>;

  __device__ static void append(Carry &sofar, const Carry &next, const ds_carry &init) {
    if (!next.filled) return;
    const Acc<Op> lacking = value_of<Op>(ds_lacking(&init, &sofar, &next));
    sofar = ds_stitch(&sofar, &next, carry_of<Op>(Op::combine(lacking, value_of<Op>(next))));
  }
  __device__ static void make_seed(const ds_fold &fold, uint64_t scan, Carry &before) {
    ds_make_seed(&fold, scan, &before);
  }
  __device__ static void load(Carry &carry, Value value) {
    carry = carry_of<Op>(Op::from_output(value));
  }
  __device__ static void store(const Carry &carry, distscan_dtype, Value *value) {
    *value = output_of<Op>(carry);
  }
};

template <class Sum> struct Exact {
  using Carry = ds_exact_total;
  using Value = Out<Sum>;

  __device__ static void append(Carry &sofar, const Carry &next, const ds_carry &init) {
    ds_append_total(&sofar, &next, &init);
  }
  __device__ static void make_seed(const ds_fold &, uint64_t, Carry &) {}
  __device__ static void load(Carry &carry, Value value) {
    const ds_carry plain = carry_of<Sum>(Sum::from_output(value));
    ds_open_total(&carry, &plain);
  }
  __device__ static void store(const Carry &carry, distscan_dtype dtype, Value *value) {
    ds_write_total(&carry, dtype, value);
  }
};

__device__ inline uint64_t own_scan() { return uint64_t{blockIdx.x} * THREADS + threadIdx.x; }

// Strictly left to right, so that one rank's end is the next one's seed to the last bit.
template <class Type> __global__ void fold(const __grid_constant__ ds_fold fold) {
  using Carry = typename Type::Carry;
  __shared__ Carry running[THREADS]; // registers cannot be indexed, as digits are
  const uint64_t scan = own_scan();
  if (scan >= fold.scans) return;
  Carry &sofar = running[threadIdx.x];
  sofar = static_cast<const Carry *>(fold.opening)[fold.own_openings ? scan : 0];
#pragma unroll 1
  for (int place = 0; place < (fold.finals ? fold.stretches : fold.place + 1); place++) {
    if (place == fold.place)
      Type::make_seed(fold, scan, static_cast<Carry *>(fold.seeds)[scan] = sofar);
    Type::append(sofar, (static_cast<const Carry *>(fold.totals) + scan)[place * fold.step],
                 fold.init);
    if (place == fold.place && fold.ends) static_cast<Carry *>(fold.ends)[scan] = sofar;
  }
  if (fold.finals) static_cast<Carry *>(fold.finals)[scan] = sofar;
}

template <class Type> __global__ void load(const ds_carry_values both) {
  if (own_scan() >= both.count) return;
  auto value = static_cast<const typename Type::Value *>(both.values)[own_scan()];
  if constexpr (sizeof value == 1) value = both.dtype == DISTSCAN_BOOL ? value != 0 : value;
  Type::load(static_cast<typename Type::Carry *>(both.carries)[own_scan()], value);
}

template <class Type> __global__ void store(const ds_carry_values both) {
  if (own_scan() >= both.count) return;
  Type::store(static_cast<const typename Type::Carry *>(both.carries)[own_scan()], both.dtype,
              static_cast<typename Type::Value *>(both.values) + own_scan());
}

} // namespace ds::carries
