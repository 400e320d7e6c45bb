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

  // Shares out the aligned packets that hold the patch among so many threads. Calls
  // `visit(on_chip, in_memory, from, to)`, where the span has bytes [from, to) of the packet, and
  // reaches past it if they are not within it.
  //
  // One warp loads all that an SM scans, so a turn may cost only a few additions. The threads go
  // along a span that is longer than they are, and else down the spans, several abreast.
  template <int UNROLLED, class Visit>
  __device__ void each_packet(uint32_t thread, uint32_t threads, Visit visit) const {
    if (rows == 0) return;
    const Spans all = find_spans();
    const uint32_t lead = all.pitch % PACKET_BYTES ? PACKET_BYTES - spans.size : lead_of(lowest);
    const uint32_t each = (lead + all.bytes + PACKET_BYTES - 1) / PACKET_BYTES;
    const bool is_long = each > threads || all.count == 1;
    const uint32_t abreast = is_long ? 1 : min(threads / each, all.count), own = thread / each;
    if (own >= abreast) return;
    const uint32_t turns = is_long ? (each - 1) / threads + 1 : (all.count - 1) / abreast + 1;
    const uint32_t skipped = (thread - own * each) * PACKET_BYTES;
    const uint32_t start_step = is_long ? 0 : abreast * all.pitch;
    const uint32_t chip_step = is_long ? threads * PACKET_BYTES : start_step;
    const uint64_t memory_step = is_long ? chip_step : abreast * all.stride;
    const uint32_t first = spans.offset + lead_of(lowest);
    const uint32_t end = first + (all.count - 1) * all.pitch + all.bytes;
#pragma unroll 1
    for (uint32_t span = own; span < (is_long ? all.count : own + 1); span++) {
      uint32_t start = first + span * all.pitch, place = start + skipped;
      uintptr_t address = reinterpret_cast<uintptr_t>(lowest) + span * all.stride + skipped;
#pragma unroll 1
      for (uint32_t turn = 0; turn < turns; turn += UNROLLED) {
#pragma unroll
        for (int i = 0; i < UNROLLED; i++) { // a turn too many finds nothing
          const uint32_t on_chip = place & -uint32_t{PACKET_BYTES};
          char *const in_memory = reinterpret_cast<char *>(address & -uintptr_t{PACKET_BYTES});
          if (on_chip < min(start + all.bytes, end))
            visit(on_chip, in_memory, start - on_chip, start + all.bytes - on_chip);
          start += start_step, place += chip_step, address += memory_step;
        }
      }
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
    uint32_t count, bytes, pitch;
    uint64_t stride;
  };
  __device__ Spans find_spans() const {
    const int extents[] = {box.outers, rows, box.columns};
    Spans all = {1, static_cast<uint32_t>(spans.size), 0, 0};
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
