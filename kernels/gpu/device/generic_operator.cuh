// Operators for the generic kernels: a row of the shape that operators/generic.h describes, a
// user's join, or a plain operator. A user's load and store derive from any of them.
//
// Beside its types and arithmetic, such an operator has load(launch, index) and store(launch,
// index, result). Unless it HAS_LOAD or HAS_STORE, those only read and write the arrays.
#pragma once

#include <string.h>

#include "kernels/gpu/device/operator.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

// With zeros for any bytes more.
template <class To, class From> __device__ To bits_as(const From &from) {
  To to;
  if (sizeof to > sizeof from) memset(&to, 0, sizeof to);
  memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

template <class Base, class Input, class Output> struct InArrays : Base {
  using In = Input;
  using Out = Output;
  static constexpr bool HAS_LOAD = false, HAS_STORE = false,
                        LOCATES = DS_HAS(Base::TRAITS, DS_LOCATES);

  __device__ static In load(const ds_cuda_launch &launch, uint64_t index) {
    return static_cast<const In *>(launch.params.in)[index];
  }
  __device__ static void store(const ds_cuda_launch &launch, uint64_t index, Out result) {
    static_cast<Out *>(launch.params.out)[index] = result;
  }
};

template <class Op> struct MadeGeneric : InArrays<Op, In<Op>, Out<Op>> {
  __device__ static Acc<Op> from_term(ds_conversion, In<Op> term, uint64_t) {
    return Op::from_input(term);
  }
};

// ---- A user's functions ----

template <class Value> struct OfValues : InArrays<Traits<DS_GENERIC_TRAITS>, Value, Value> {
  using Acc = Value;
  __device__ static Value from_term(ds_conversion, Value term, uint64_t) { return term; }
  __device__ static Value to_output(Value value) { return value; }
  __device__ static Value from_output(Value value) { return value; }
  __device__ static Value start() { return bits_as<Value>(uint8_t{0}); }
};

__device__ inline const void *parameters_of(const ds_cuda_launch &launch) {
  return reinterpret_cast<const ds_generic_launch &>(launch).parameters;
}

// Converts to the pointer that the user's function takes.
template <size_t SIZE> struct Parameters {
  const void *bytes;

  template <class T> __device__ operator const T *() const {
    static_assert(sizeof(T) == SIZE, "the parameters' size in the source is not parameter_size");
    return static_cast<const T *>(bytes);
  }
};

template <class To, class From> __device__ To as_value(const From &from) {
  static_assert(sizeof(To) == sizeof(From), "a value's size in the source is not value_size");
  return bits_as<To>(from);
}

// A plain operator keeps signed integers as unsigned ones, which convert to the same bits.
template <class Value> struct AsValue {
  const Value &value;
  template <class T> __device__ operator T() const { return as_value<T>(value); }
};

} // namespace ds

#define DS_DEFINE_GENERIC_CUDA_OPERATOR(name)                                                      \
  struct name : ds::InArrays<ds::Traits<name##_traits>, name##_term, name##_out> {                 \
    using Acc = name##_acc;                                                                        \
    static constexpr bool HAS_LOAD = sizeof(name##_term) != sizeof(name##_in);                     \
    __device__ static In load(const ds_cuda_launch &launch, uint64_t index) {                      \
      return name##_load(&launch.params, index);                                                   \
    }                                                                                              \
    __device__ static Acc from_term(ds_conversion how, In term, uint64_t row) {                    \
      return name##_from_term(how, term, row);                                                     \
    }                                                                                              \
    __device__ static Acc combine(Acc left, Acc right) { return name##_combine(left, right); }     \
    __device__ static Out to_output(Acc value) { return name##_to_output(value); }                 \
    __device__ static Acc from_output(Out value) { return name##_from_output(value); }             \
    __device__ static Out start() { return name##_start(); }                                       \
  };

#define DS_DEFINE_USER_JOIN(name, function, value_size)                                            \
  struct name : ds::OfValues<decltype(user::function({}, {}))> {                                   \
    static_assert(sizeof(Acc) == (value_size), "a value's size in the source is not value_size");  \
    __device__ static Acc combine(Acc left, Acc right) { return user::function(left, right); }     \
  };

#define DS_DEFINE_USER_LOAD(name, base, function, parameter_size)                                  \
  struct name : base {                                                                             \
    static constexpr bool HAS_LOAD = true;                                                         \
    __device__ static In call_load(const void *parameters, uint64_t i) {                           \
      return ds::as_value<In>(user::function(ds::Parameters<parameter_size>{parameters}, i));      \
    }                                                                                              \
    __device__ static In load(const ds_cuda_launch &launch, uint64_t index) {                      \
      return call_load(ds::parameters_of(launch), launch.params.generic.first_index + index);      \
    }                                                                                              \
  };

#define DS_DEFINE_USER_STORE(name, base, function, parameter_size)                                 \
  struct name : base {                                                                             \
    static constexpr bool HAS_STORE = true;                                                        \
    __device__ static void call_store(const void *parameters, uint64_t i, Out result) {            \
      user::function(ds::Parameters<parameter_size>{parameters}, i, ds::AsValue<Out>{result});     \
    }                                                                                              \
    __device__ static void store(const ds_cuda_launch &launch, uint64_t index, Out result) {       \
      call_store(ds::parameters_of(launch), launch.params.generic.first_index + index, result);    \
    }                                                                                              \
  };

// The operands follow, those that are read first.
#define DS_DEFINE_USER_OPERANDS(name, base, parameter_size, reads, writes, ...)                    \
  struct name : base {                                                                             \
    static constexpr int PARAMETER_BYTES = parameter_size, READS = reads, WRITES = writes;         \
    __device__ static constexpr distscan_operand operand(int number) {                             \
      constexpr distscan_operand all[] = {__VA_ARGS__};                                            \
      return all[number];                                                                          \
    }                                                                                              \
  };
