// A tile of a batch is a box of its [outer][row][column]. This finds the box's part of each array,
// in memory and on the chip. ds_boxes has the plan, which host/boxes.c makes.
#pragma once

#include "kernels/gpu/device/lanes.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

// Divides with one multiplication, while the dividend times the divisor is below 2^31.
class Divisor {
public:
  __device__ explicit Divisor(uint32_t divisor) : inverse(INT32_MAX / divisor + 1) {}
  __device__ int quotient(uint32_t dividend) const { return __umulhi(2 * dividend, inverse); }

private:
  const uint32_t inverse;
};

// How much of an axis of `length` a box has, that starts at `first` and could have `most`.
__device__ inline int clipped(uint64_t length, uint64_t first, int most) {
  return first < length ? min(length - first, static_cast<uint64_t>(most)) : 0;
}

// Tiles are numbered depth by depth, so the box before each in its scans has an earlier ticket.
struct Box {
  __device__ Box(const ds_cuda_launch &launch, uint32_t tile) {
    const ds_boxes &boxes = launch.boxes;
    const uint32_t depth = tile / boxes.abreast, place = tile % boxes.abreast;
    outer = uint64_t{place / boxes.counts[DS_COLUMN]} * boxes.extents[DS_OUTER];
    row = uint64_t{depth} * boxes.extents[DS_ROW];
    column = uint64_t{place % boxes.counts[DS_COLUMN]} * boxes.extents[DS_COLUMN];
    outers = clipped(launch.params.batch.outer, outer, boxes.extents[DS_OUTER]);
    columns = clipped(launch.params.batch.inner, column, boxes.extents[DS_COLUMN]);
  }

  uint64_t outer, row, column; // its first; rows count in the order of the scan
  int outers, columns;
};

// Of a line within a box, by an array's strides or its pitches.
template <class Step>
__device__ Step offset_along(const Step (&steps)[DS_AXES], int outer, int column) {
  return outer * steps[DS_OUTER] + column * steps[DS_COLUMN];
}

// A box's part of one array.
class Patch {
public:
  __device__ Patch(const ds_cuda_launch &launch, const Box &box, const ds_spans &spans)
      : rows(clipped(spans.rows, box.row, launch.boxes.extents[DS_ROW])), box(box), spans(spans),
        reverse(launch.params.reverse),
        lowest(spans.begin + box.outer * spans.strides[DS_OUTER] +
               (reverse ? spans.rows - box.row - rows : box.row) * spans.strides[DS_ROW] +
               box.column * spans.strides[DS_COLUMN]) {}

  // Of the box's first element in the order of the scan. On the chip it has the same place within
  // its packet.
  __device__ char *in_memory() const { return lowest + first_row() * spans.strides[DS_ROW]; }
  __device__ int on_chip() const {
    return spans.offset + lead_of(lowest) + first_row() * spans.pitches[DS_ROW];
  }

  // Shares out the aligned packets that hold the patch among so many threads, and calls
  // `visit(on_chip, in_memory)`. Those that reach past a span's ends count unless it is `EXACT`.
  //
  // A turn may cost only a few additions. So the threads go along a span that is longer than they
  // are, and else down the spans, several abreast.
  template <bool EXACT, class Visit>
  __device__ void each_packet(uint32_t thread, uint32_t threads, Visit visit) const {
    constexpr int UNROLLED = 4;
    constexpr uint32_t TO_PACKET = 0U - PACKET_BYTES;
    const Spans all = find_spans();
    const uint32_t lead = all.pitch % PACKET_BYTES ? PACKET_BYTES - spans.size : lead_of(lowest);
    const uint32_t each = (lead + all.bytes + PACKET_BYTES - 1) / PACKET_BYTES;
    const bool is_long = each > threads || all.count == 1;
    uint32_t abreast = 1, own = 0;
    if (!is_long) {
      const Divisor by_span(each);
      abreast = by_span.quotient(threads), own = by_span.quotient(thread);
    }
    if (rows == 0 || own >= abreast) return;
    const uint32_t skipped = (thread - own * each) * PACKET_BYTES;
    const uint32_t start_step = is_long ? 0 : abreast * all.pitch;
    const uint32_t chip_step = is_long ? threads * PACKET_BYTES : start_step;
    const uint64_t memory_step = is_long ? chip_step : abreast * all.stride;
#pragma unroll 1
    for (uint32_t span = own; span < (is_long ? all.count : own + 1); span++) {
      uint32_t start = all.first + span * all.pitch, place = start + skipped;
      uintptr_t address = reinterpret_cast<uintptr_t>(lowest) + span * all.stride + skipped;
      const uint32_t end = (is_long ? start : all.first + (all.count - 1) * all.pitch) + all.bytes;
#pragma unroll 1
      while ((place & TO_PACKET) < end) {
#pragma unroll
        for (int i = 0; i < UNROLLED; i++) {
          const uint32_t on_chip = place & TO_PACKET, limit = min(start + all.bytes, end);
          char *const in_memory = reinterpret_cast<char *>(address & -uintptr_t{PACKET_BYTES});
          __builtin_assume(__isGlobal(in_memory));
          if (EXACT ? on_chip >= start && on_chip + PACKET_BYTES <= limit : on_chip < limit)
            visit(on_chip, in_memory);
          start += start_step, place += chip_step, address += memory_step;
        }
      }
    }
  }

  // The same for the items of so many bytes that an EXACT visit leaves out.
  template <int BYTES, class Visit>
  __device__ void each_loose_item(uint32_t thread, uint32_t threads, Visit visit) const {
    constexpr uint32_t SLOTS = 2 * PACKET_BYTES / BYTES; // a packet's at each end of a span
    const Spans all = find_spans();
    if (rows == 0 || (all.first | all.bytes | all.pitch) % PACKET_BYTES == 0) return;
#pragma unroll 1
    for (uint32_t i = thread; i < all.count * SLOTS; i += threads) {
      const uint32_t span = i / SLOTS, start = all.first + span * all.pitch;
      const uint32_t head = min(-start % PACKET_BYTES, all.bytes), slot = i % SLOTS * BYTES;
      const uint32_t tail = all.bytes - (all.bytes - head) % PACKET_BYTES;
      const uint32_t offset = slot < PACKET_BYTES ? slot : tail + slot - PACKET_BYTES;
      if (offset < (slot < PACKET_BYTES ? head : all.bytes))
        visit(start + offset, lowest + span * all.stride + offset);
    }
  }

  // Whether a packet that holds some of the patch may reach outside the array.
  __device__ bool is_at_an_end() const {
    const char *highest = lowest + offset_along(spans.strides, box.outers - 1, box.columns - 1) +
                          (rows - 1) * spans.strides[DS_ROW];
    return lowest - spans.begin < PACKET_BYTES || spans.end - highest < PACKET_BYTES;
  }

  const int rows;

private:
  __device__ static uint32_t lead_of(const char *address) {
    return reinterpret_cast<uintptr_t>(address) % PACKET_BYTES;
  }

  struct Spans {
    uint32_t first, count, bytes, pitch;
    uint64_t stride;
  };
  __device__ Spans find_spans() const {
    const int extents[] = {box.outers, rows, box.columns};
    Spans all = {spans.offset + lead_of(lowest), 1, static_cast<uint32_t>(spans.size), 0, 0};
#pragma unroll
    for (int axis = 0; axis < DS_AXES; axis++) {
      if (axis == spans.across)
        all.count = extents[axis], all.pitch = spans.pitches[axis],
        all.stride = spans.strides[axis];
      else
        all.bytes += (extents[axis] - 1) * spans.pitches[axis];
    }
    return all;
  }

  __device__ int first_row() const { return reverse ? rows - 1 : 0; }

  const Box &box;
  const ds_spans &spans;
  const bool reverse;
  char *const lowest;
};

// What the loader works out once, for all who meet the box after it.
struct Site {
  __device__ Site(const ds_cuda_launch &launch, uint32_t tile) : box(launch, tile) {
    const ds_boxes &boxes = launch.boxes;
    const Patch output(launch, box, boxes.out);
    out = output.in_memory(), in_room = output.on_chip(), rows = output.rows;
    inputs = Patch(launch, box, boxes.staged[DS_TERMS]).rows;
  }

  Box box;
  char *out; // these three tell where its first element lies
  int in_room, staged[DS_STAGED_ARRAYS] = {};
  int rows, inputs; // they differ by an extra row
};

} // namespace ds
