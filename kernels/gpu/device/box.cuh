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
  __device__ int quotient(uint32_t dividend) const { return uint64_t{dividend} * inverse >> 31; }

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

// A box's part of one array.
class Patch {
public:
  __device__ Patch(const ds_cuda_launch &launch, const Box &box, const ds_spans &spans)
      : rows(clipped(spans.rows, box.row, launch.boxes.extents[DS_ROW])), box(box), spans(spans),
        reverse(launch.params.reverse),
        lowest(spans.begin + box.outer * spans.strides[DS_OUTER] +
               (reverse ? spans.rows - box.row - rows : box.row) * spans.strides[DS_ROW] +
               box.column * spans.strides[DS_COLUMN]) {}

  // Of an element, by its place in the box. On the chip it has the same place in its packet.
  __device__ char *in_memory(int outer, int row, int column) const {
    return lowest + offset_of(spans.strides, outer, row, column);
  }
  __device__ int on_chip(int outer, int row, int column) const {
    return spans.offset + lead_of(lowest) + offset_of(spans.pitches, outer, row, column);
  }

  // Shares out the aligned packets that hold the patch among so many threads. Calls
  // `visit(on_chip, in_memory, from, to)`, where the span has bytes [from, to) of the packet, and
  // reaches past it if they are not within it.
  template <class Visit> __device__ void each_packet(int thread, int threads, Visit visit) const {
    if (rows == 0) return;
    const int extents[] = {box.outers, rows, box.columns};
    int bytes = spans.size, count = 1, pitch = 0;
    int64_t stride = 0;
#pragma unroll
    for (int axis = 0; axis < DS_AXES; axis++) {
      if (axis == spans.across)
        count = extents[axis], pitch = spans.pitches[axis], stride = spans.strides[axis];
      else
        bytes += (extents[axis] - 1) * spans.pitches[axis];
    }
    const int most_lead = pitch % PACKET_BYTES ? PACKET_BYTES - spans.size : lead_of(lowest);
    const int each = (most_lead + bytes + PACKET_BYTES - 1) / PACKET_BYTES;
    const Divisor by_span(each);
#pragma unroll 4
    for (int i = thread; i < count * each; i += threads) {
      const int span = by_span.quotient(i), start = lead_of(lowest) + span * pitch;
      const int from = start % PACKET_BYTES - (i - span * each) * PACKET_BYTES;
      if (from + bytes > 0)
        visit(spans.offset + start - from, lowest + span * stride - from, from, from + bytes);
    }
  }

  // Whether a packet that holds some of the patch may reach outside the array.
  __device__ bool is_at_an_end() const {
    return lowest - spans.begin < PACKET_BYTES ||
           spans.end - in_memory(box.outers - 1, reverse ? 0 : rows - 1, box.columns - 1) <
               PACKET_BYTES;
  }

  const int rows;

private:
  __device__ static int lead_of(const char *address) {
    return reinterpret_cast<uintptr_t>(address) % PACKET_BYTES;
  }
  template <class Step>
  __device__ Step offset_of(const Step (&steps)[DS_AXES], int outer, int row, int column) const {
    return outer * steps[DS_OUTER] + in_order(row, rows, reverse) * steps[DS_ROW] +
           column * steps[DS_COLUMN];
  }

  const Box &box;
  const ds_spans &spans;
  const bool reverse;
  char *const lowest;
};

} // namespace ds
