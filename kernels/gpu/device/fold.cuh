// The kernels that work on arrays of carries, with a thread for each. They keep an exchange in
// stream order. Their types of carry are those of carry_type.h.
#pragma once

#include "kernels/gpu/device/algebra_generic.cuh"
#include "kernels/gpu/device/carry.cuh"
#include "kernels/gpu/kernels.h"
#include "kernels/operators/exact/steps.h"

namespace ds::carries {

constexpr int THREADS = DS_CARRY_THREADS;

template <class Op> struct Segmented {
  using Carry = ds_carry;
  using Value = Out<Op>;

  __device__ static void append(Carry &sofar, const Carry &next, const ds_fold &fold) {
    if (!next.filled) return;
    const Acc<Op> lacking = value_of<Op>(ds_lacking(&fold.init, &sofar, &next));
    sofar = ds_stitch(&sofar, &next, carry_of<Op>(Op::combine(lacking, value_of<Op>(next))));
  }
  __device__ static void make_seed(const ds_fold &fold, uint64_t scan, Carry &before) {
    ds_make_seed(&fold, scan, sizeof before, &before);
  }
  __device__ static void load(Carry &carry, distscan_dtype dtype, Value value) {
    if (sizeof value == 1 && dtype == DISTSCAN_BOOL) value = value != 0;
    carry = carry_of<Op>(Op::from_output(value));
  }
  __device__ static void store(const Carry &carry, distscan_dtype, Value *value) {
    *value = output_of<Op>(carry);
  }
};

template <class Op> struct Generic {
  using Value = Out<Op>;
  using Partial = ds::Partial<Acc<Op>>;
  struct WideCarry : ds_carry {
    uint64_t words[(sizeof(Acc<Op>) + 7) / 8];
  };
  using Carry = Select<DS_CARRY_BYTES(sizeof(Acc<Op>)) == sizeof(ds_carry), ds_carry, WideCarry>;

  __device__ static void append(ds_carry &sofar, const ds_carry &next, const ds_fold &fold) {
    if (!next.filled) return;
    const ds_carry *lacking = ds_find_lacking(fold.generic_init, &sofar, &next);
    Partial joined = Partial::of(next);
    if (lacking) joined = Joining<Op>::combine(Partial::of(*lacking), joined);
    joined.write(ds_stitch(&sofar, &next, {}), &sofar);
  }
  __device__ static void make_seed(const ds_fold &fold, uint64_t scan, ds_carry &before) {
    ds_make_seed(&fold, scan, sizeof(Carry), &before);
  }
  __device__ static void load(ds_carry &carry, distscan_dtype, Value value) {
    Partial::of(Op::from_output(value), 0).write({}, &carry);
  }
  __device__ static void store(const ds_carry &carry, distscan_dtype, Value *value) {
    *value = ds_has_value(&carry) ? Op::to_output(Partial::of(carry).value()) : Op::start();
  }
};

template <class Sum> struct Exact {
  using Carry = ds_exact_total;
  using Value = Out<Sum>;

  __device__ static void append(Carry &sofar, const Carry &next, const ds_fold &fold) {
    ds_append_total(&sofar, &next, &fold.init);
  }
  __device__ static void make_seed(const ds_fold &, uint64_t, Carry &) {}
  __device__ static void load(Carry &carry, distscan_dtype, Value value) {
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
    Type::append(sofar, (static_cast<const Carry *>(fold.totals) + scan)[place * fold.step], fold);
    if (place == fold.place && fold.ends) static_cast<Carry *>(fold.ends)[scan] = sofar;
  }
  if (fold.finals) static_cast<Carry *>(fold.finals)[scan] = sofar;
}

template <class Type> __global__ void load(const ds_carry_values both) {
  if (own_scan() >= both.count) return;
  Type::load(static_cast<typename Type::Carry *>(both.carries)[own_scan()], both.dtype,
             static_cast<const typename Type::Value *>(both.values)[own_scan()]);
}

template <class Type> __global__ void store(const ds_carry_values both) {
  if (own_scan() >= both.count) return;
  Type::store(static_cast<const typename Type::Carry *>(both.carries)[own_scan()], both.dtype,
              static_cast<typename Type::Value *>(both.values) + own_scan());
}

} // namespace ds::carries
