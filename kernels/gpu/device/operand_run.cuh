// A run of a batch, for a user's load and store whose operands are in the stage. The two are called
// with pointers to one element of each, which the compiler then keeps in registers.
// algebra_generic.cuh says what a run must do.
#pragma once

#include "kernels/gpu/device/box_run.cuh"
#include "kernels/gpu/device/generic_operator.cuh"

namespace ds {

// Calls `visit` with each of these numbers in turn, as a constant.
template <int VALUE> struct Constant { static constexpr int NUMBER = VALUE; };
template <int FIRST, int END, class Visit> __device__ void each_number(Visit visit) {
  if constexpr (FIRST < END) visit(Constant<FIRST>{}), each_number<FIRST + 1, END>(visit);
}

// A packet of what is read should take no more than 32 registers.
template <class Op> __device__ constexpr int operand_packet_rows() {
  int registers = 0;
  for (int i = 0; i < Op::READS; i++) registers += (Op::operand(i).element_size + 3) / 4;
  return registers <= 4 ? 8 : 4;
}

template <class Op>
using UserRun = BoxRun<Site<DS_TERMS + Op::READS, Op::WRITES>, operand_packet_rows<Op>()>;

template <class Op, bool HAS_HEADS> class OperandRun : public UserRun<Op> {
  using Base = UserRun<Op>;
  using Base::boxes, Base::rows;

public:
  using Base::Base, Base::SIZE, Base::params;
  using Launch = ds_generic_launch;
  static constexpr bool HAS_SHORT_LINES = false;

  __device__ static bool has_outputs(const ds_params &params) { return Op::has_results(params); }
  __device__ static constexpr int output_bytes(int output) {
    return Op::operand(Op::READS + output).element_size;
  }

  __device__ bool is_empty() const { return rows <= 0; }
  __device__ const ds_carry *seed() const {
    if (this->row() > 0 || is_empty()) return nullptr;
    return ds_seed_in(&params, this->scan(), Op::CARRY_BYTES);
  }

  // The rows that fill no packet go one by one, and so does a last row that has no next.
  template <bool PUTS, class Step> __device__ bool walk(Step &step) const {
    const int with_next = rows - (reads_next() && this->holds_end());
    const uint32_t stored =
        PUTS && has_outputs(params) ? this->template stored_rows<output_bytes(0)>() : 0;
    typename Base::template Heads<HAS_HEADS> heads(*this, 0);
    uint32_t all_heads = seed() && !seed()->filled;
    if (all_heads) step.restart();
    Cursor at(*this);
    int k = 0;
#pragma unroll 1
    for (; k + SIZE <= with_next; k += SIZE) {
      const uint32_t found = heads.take(k);
      at.template take<PUTS, SIZE>(step, found, stored >> k % 32, true), all_heads |= found;
    }
    uint32_t found = heads.take(k);
    all_heads |= found;
#pragma unroll 1
    for (; k < rows; k++, found >>= 1)
      at.template take<PUTS, 1>(step, found, stored >> k % 32, k < with_next);
    return all_heads;
  }

private:
  static constexpr int READS = Op::READS, OPERANDS = READS + Op::WRITES;
  template <int NUMBER> using Item = Unsigned<Op::operand(NUMBER).element_size>;

  __device__ static constexpr bool reads_next() {
    for (int i = 0; i < READS; i++)
      if (Op::operand(i).access == DISTSCAN_READ_NEXT) return true;
    return false;
  }

  // One element of each operand. They are bytes, since the user reads them as any type.
  struct Element {
    alignas(8) unsigned char items[OPERANDS][8] = {};
  };

  // The user's parameters, with each operand's pointer aimed at its item.
  struct alignas(ds_value) Aimed {
    __device__ Aimed(const ds_cuda_launch &launch, Element &element) {
      memcpy(bytes, parameters_of(launch), sizeof bytes);
      each_number<0, OPERANDS>([&](auto number) {
        constexpr uint32_t OFFSET = Op::operand(number.NUMBER).offset;
        void *item = element.items[number.NUMBER];
        memcpy(bytes + OFFSET, &item, sizeof item);
      });
    }
    unsigned char bytes[Op::PARAMETER_BYTES];
  };

  // The next row of each operand.
  class Cursor {
  public:
    __device__ explicit Cursor(const OperandRun &run) : run(run) {
#pragma unroll
      for (int i = 0; i < READS; i++) from[i] = run.first[DS_TERMS + i];
#pragma unroll
      for (int i = 0; i < Op::WRITES; i++) to[i] = run.out[i];
    }

    // All are read before any is written, so that the loads are in flight together.
    template <bool PUTS, int COUNT, class Step>
    __device__ void take(Step &step, uint32_t heads, uint32_t stored, bool has_next) {
      Element elements[COUNT];
      each_number<0, COUNT>([&](auto i) { read(elements[i.NUMBER], has_next); });
      each_number<0, COUNT>([&](auto i) {
        const Aimed aimed(run.launch, elements[i.NUMBER]);
        if (heads >> i.NUMBER & 1) step.restart();
        const Out<Op> result = step(Op::call_load(aimed.bytes, 0), 0);
        if (!PUTS) return;
        Op::call_store(aimed.bytes, 0, result);
        write(elements[i.NUMBER], stored >> i.NUMBER & 1);
      });
    }

  private:
    __device__ void read(Element &element, bool has_next) {
      each_number<0, READS>([&](auto number) {
        constexpr int I = number.NUMBER;
        constexpr bool IS_NEXT = Op::operand(I).access == DISTSCAN_READ_NEXT;
        const Item<I> item = has_next || !IS_NEXT ? *reinterpret_cast<const Item<I> *>(from[I]) : 0;
        memcpy(element.items[I], &item, sizeof item);
        from[I] += run.boxes.staged[DS_TERMS + I].row_step;
      });
    }

    __device__ void write(const Element &element, bool is_stored) {
      each_number<READS, OPERANDS>([&](auto number) {
        constexpr int I = number.NUMBER;
        Item<I> item;
        memcpy(&item, element.items[I], sizeof item);
        if (is_stored) *reinterpret_cast<Item<I> *>(to[I - READS]) = item;
        to[I - READS] += run.boxes.outputs[I - READS].step;
      });
    }

    const OperandRun &run;
    const unsigned char *from[READS];
    char *to[Op::WRITES];
  };
};

template <bool PUTS, class Op, bool HAS_HEADS, class Step>
__device__ bool walk_run(const OperandRun<Op, HAS_HEADS> &run, Step &step) {
  return run.template walk<PUTS>(step);
}

} // namespace ds
