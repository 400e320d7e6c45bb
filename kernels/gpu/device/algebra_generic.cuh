// The algebra of a generic operator. That may have no identity, so a carry says whether it has a
// value, and no value is ever joined with nothing. Of a run it asks:
//
//   is_empty(), holds_end(), outer(), column()
//   seed()                      of the scan that it begins; NULL if the chain has that
//   walk_run<PUTS>(run, step)   gives each term and its row to `step`, after step.restart() at a
//                               head. It puts the results if told to, and says if it met a head.
#pragma once

#include "kernels/gpu/device/slots.cuh"

namespace ds {

// As words, which lanes and tiles can exchange whatever the value's size and alignment.
template <class Value> struct alignas(8) Partial {
  static constexpr int WORDS = (sizeof(Value) + 3) / 4;
  enum : uint32_t { HAS_VALUE = 1, RESTARTS = 2 };

  Raw<4> words[WORDS];
  Select<WORDS % 2, uint32_t, uint64_t> marks;

  __device__ static Partial of(const Value &value, uint32_t marks) {
    Partial partial = bits_as<Partial>(value);
    partial.marks = marks;
    return partial;
  }

  // By the word, or it would load by the byte.
  __device__ static Partial of(const ds_carry &carry) {
    Stored stored;
#pragma unroll
    for (size_t i = 0; i < DS_LENGTH(stored.words); i++)
      stored.words[i] = ds_accumulator_of(&carry, sizeof(Value))[i];
    return of(bits_as<Value>(stored), ds_has_value(&carry) ? uint32_t{HAS_VALUE} : 0);
  }

  // Of one that has a value.
  __device__ void write(ds_carry head, ds_carry *carry) const {
    const Stored stored = bits_as<Stored>(value());
    head.filled = 1;
    *carry = head;
#pragma unroll
    for (size_t i = 0; i < DS_LENGTH(stored.words); i++)
      ds_accumulator_of(carry, sizeof(Value))[i] = stored.words[i];
  }

  __device__ Value value() const { return bits_as<Value>(*this); }
  __device__ bool has_value() const { return marks & HAS_VALUE; }
  __device__ bool restarts() const { return marks & RESTARTS; }

private:
  struct Stored {
    uint64_t words[(sizeof(Value) + 7) / 8];
  };
};

template <class Op> struct Joining : Op {
  using Value = typename Op::Acc;
  using Acc = Partial<Value>;
  static constexpr size_t CARRY_BYTES = DS_CARRY_BYTES(sizeof(Value));
  static_assert(sizeof(Acc) == DS_SEGMENTED_BYTES(sizeof(Value)), "as the host has it");

  __device__ static bool has_results(const ds_params &params) { return params.generic.has_results; }
  __device__ static Acc identity() { return {}; }
  __device__ static Acc seed(const ds_params &params) { return Acc::of(*params.seed); }

  __device__ static Acc combine(Acc left, Acc right) {
    Acc joined = left;
    if (right.has_value()) joined = right;
    if (right.marks == Acc::HAS_VALUE && left.has_value())
      joined = Acc::of(Op::combine(left.value(), right.value()), 0);
    joined.marks = static_cast<uint32_t>(left.marks | right.marks);
    return joined;
  }

  template <class Run> __device__ static Acc reduce(const Run &run) {
    return walk<false>(run, identity());
  }

  // There is no reduce kernel for these: theirs is this scan, with no results.
  template <class Run> __device__ static void scan(const Run &run, Acc before) {
    const ds_params &params = run.params;
    const bool writes_end = params.end && run.holds_end();
    if (!has_results(params) && !writes_end) return;
    const Acc end = walk<true>(run, before);
    if (!writes_end) return;
    ds_carry head = {};
    head.restarts = end.restarts();
    ds_set_end_keys(&params, run.outer(), run.column(), &head);
    end.write(head, ds_carry_in(params.end, run.outer() * params.batch.inner + run.column(),
                                CARRY_BYTES));
  }

private:
  struct Step {
    const ds_params &params;
    const Acc init;
    Value running;
    bool has_value;

    __device__ void restart() { running = init.value(), has_value = init.has_value(); }

    __device__ Out<Op> operator()(In<Op> given, uint64_t row) {
      const Value term = Op::from_term(params.conversion, given, row);
      Value shown = running;
      running = term;
      if (has_value) running = Op::combine(shown, term);
      if (!params.exclusive) shown = running;
      Out<Op> result = Op::start();
      if (has_value || !params.exclusive) result = Op::to_output(shown);
      has_value = true;
      return result;
    }
  };

  template <bool PUTS, class Run> __device__ static Acc walk(const Run &run, Acc before) {
    if (run.seed()) before = Acc::of(*run.seed());
    if (run.is_empty()) return before;
    Step step = {run.params, Acc::of(*run.params.generic.init), before.value(), before.has_value()};
    const bool restarts = walk_run<PUTS>(run, step);
    return Acc::of(step.running, before.marks | Acc::HAS_VALUE | (restarts ? Acc::RESTARTS : 0));
  }
};

} // namespace ds
