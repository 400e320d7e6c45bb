// A slice of a generic scan on the chip. Each element has a slot, which holds its term and then its
// result. A lane's run is consecutive slots, which it takes a few at a time.
#pragma once

#include "kernels/gpu/device/generic_operator.cuh"
#include "kernels/gpu/device/heads.cuh"
#include "kernels/gpu/device/lanes.cuh"

namespace ds {

// The widest access that so many bytes are a multiple of.
constexpr int alignment_for(int bytes) {
  return bytes % PACKET_BYTES ? bytes & -bytes : PACKET_BYTES;
}

template <int BYTES> struct alignas(alignment_for(BYTES)) Raw {
  using Word = Select<BYTES % 4 == 0, uint32_t, Select<BYTES % 2 == 0, uint16_t, uint8_t>>;
  Word words[BYTES / sizeof(Word)];
};

// The elements that one lane moves between the arrays and a slice.
struct Share {
  uint64_t first;
  int64_t step;
  int slot, slot_step, count;

  // So many from the kth on, or those that there are.
  __device__ Share part(int k, int most) const {
    return {first + k * step, step, slot + k * slot_step, slot_step, min(count - k, most)};
  }
};

template <class Op> class Slots {
public:
  static constexpr int BYTES = sizeof(In<Op>) > sizeof(Out<Op>) ? sizeof(In<Op>) : sizeof(Out<Op>);
  static constexpr int SIZE = DS_SLOTS_IN_PACKET(BYTES), PACKETS = DS_GENERIC_PACKETS(BYTES);
  static constexpr int RUN_ITEMS = PACKETS * SIZE, ITEMS = LANES * RUN_ITEMS;
  using Slot = Raw<BYTES>;

  struct alignas(alignment_for(SIZE *BYTES)) Some {
    Slot slots[SIZE];

    __device__ Some in_order(bool reverse) const {
      Some turned = *this;
#pragma unroll
      for (int i = 0; i < SIZE; i++)
        if (SIZE > 1 && reverse) turned.slots[i] = slots[SIZE - 1 - i];
      return turned;
    }
  };

  union alignas(LINE_BYTES) {
    Slot slots[ITEMS];
    Some packets[LANES * PACKETS];
  };

  // The `part`th of the share, in so many.
  template <int PARTS> __device__ void fill(const ds_cuda_launch &launch, Share whole, int part) {
    constexpr int IN_PART = (RUN_ITEMS + PARTS - 1) / PARTS;
    const Share share = whole.part(part * IN_PART, IN_PART);
    in_batches<IN_PART, RUN_ITEMS % PARTS == 0>(
        share.count, [&](int k) { return Op::load(launch, share.first + k * share.step); },
        [&](int k, const In<Op> &term) {
          slots[share.slot + k * share.slot_step] = bits_as<Slot>(term);
        });
  }

  __device__ void drain(const ds_cuda_launch &launch, Share share) const {
    in_batches<RUN_ITEMS, true>(
        share.count, [&](int k) -> Slot { return slots[share.slot + k * share.slot_step]; },
        [&](int k, const Slot &slot) {
          Op::store(launch, share.first + k * share.step, bits_as<Out<Op>>(slot));
        });
  }

private:
  // A batch is read whole before any of it is written, so that its loads are in flight together.
  // Unless the parts are even, the count is as often one below the usual. A read behind a branch of
  // its own that also computes would wait for its load, so only the last has one.
  template <int USUAL, bool IS_EVEN, class Read, class Write>
  __device__ static void in_batches(int count, Read read, Write write) {
    constexpr int MOST = USUAL > 2 * PACKETS ? 2 * PACKETS : USUAL, FEW = (MOST + 2) / 3;
    if (!IS_EVEN && count >= USUAL - 1) return batch<USUAL, USUAL - 1>(0, count, read, write);
    int k = 0;
#pragma unroll 1
    for (; IS_EVEN && k + MOST <= count; k += MOST) batch<MOST>(k, MOST, read, write);
#pragma unroll 1
    for (; k < count; k += FEW) batch<FEW>(k, count - k, read, write);
  }

  template <int MOST, int LEAST = 0, class Read, class Write>
  __device__ static void batch(int first, int count, Read read, Write write) {
    decltype(read(0)) held[MOST];
#pragma unroll
    for (int i = 0; i < MOST; i++)
      if (i < LEAST || i < count) held[i] = read(first + i);
#pragma unroll
    for (int i = 0; i < MOST; i++)
      if (i < LEAST || i < count) write(first + i, held[i]);
  }
};

// ---- The walk along a run of slots, of which it asks: ----
//
//   packets(), SIZE                  its length
//   take(packet), put(packet, some)  its slots, in the order of the scan
//   items(), heads                   a bit for each that exists, and for each that begins a segment
//   first_row()                      where its first item lies in memory

__device__ inline uint64_t next_row(const ds_params &params, uint64_t row) {
  const uint64_t last = params.generic.line_rows - 1;
  if (params.reverse) return row == 0 ? last : row - 1;
  return row == last ? 0 : row + 1;
}

template <bool PUTS, bool IS_WHOLE, class Run, class Step>
__device__ void walk_slots(const Run &run, Step &step, uint64_t items) {
  using Op = typename Run::Op;
  const ds_params &params = run.params;
  uint64_t heads = run.heads, row = Op::LOCATES ? ds_row_along_axis(&params, run.first_row()) : 0;
  auto next = run.take(0);
#pragma unroll 1
  for (int packet = 0; packet < run.packets(); packet++) {
    auto own = next;
    next = run.take(min(packet + 1, Run::PACKETS - 1));
#pragma unroll
    for (int i = 0; i < Run::SIZE; i++, row = next_row(params, row)) {
      if (!IS_WHOLE && !(items >> i & 1)) continue;
      if (heads >> i & 1) step.restart();
      own.slots[i] = bits_as<typename Slots<Op>::Slot>(step(bits_as<In<Op>>(own.slots[i]), row));
    }
    if (PUTS) run.put(packet, own);
    items >>= Run::SIZE, heads >>= Run::SIZE;
  }
}

template <bool PUTS, class Run, class Step> __device__ bool walk_run(const Run &run, Step &step) {
  const uint64_t items = run.items();
  if (items == bits_between<uint64_t>(0, Run::ITEMS))
    walk_slots<PUTS, true>(run, step, items);
  else
    walk_slots<PUTS, false>(run, step, items);
  return run.heads & items;
}

} // namespace ds
