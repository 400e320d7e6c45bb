// A tile of a batch is a box of its [outer][row][column]. This finds the box's part of each array,
// in memory and on the chip. ds_boxes has the plan, which host/boxes.c makes.
#pragma once

#include "kernels/gpu/device/spans.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

__device__ inline const ds_boxes &boxes_of(const ds_cuda_launch &launch) {
  return reinterpret_cast<const ds_batch_launch &>(launch).boxes;
}

// How much of an axis of `length` a box has, that starts at `first` and could have `most`.
__device__ inline int clipped(uint64_t length, uint64_t first, int most) {
  return first < length ? min(length - first, static_cast<uint64_t>(most)) : 0;
}

// Tiles are numbered depth by depth, so the box before each in its scans has an earlier ticket.
struct Box {
  __device__ Box(const ds_cuda_launch &launch, uint32_t tile) {
    const ds_boxes &boxes = boxes_of(launch);
    const uint32_t depth = tile / boxes.abreast, place = tile % boxes.abreast;
    const ds_band &band = boxes.band;
    outer = band.outer + uint64_t{place / boxes.counts[DS_COLUMN]} * boxes.extents[DS_OUTER];
    row = uint64_t{depth} * boxes.extents[DS_ROW];
    column = band.column + uint64_t{place % boxes.counts[DS_COLUMN]} * boxes.column_step;
    outers = clipped(band.outer + band.outers, outer, boxes.extents[DS_OUTER]);
    columns = clipped(band.column + band.columns, column, boxes.extents[DS_COLUMN]);
    if (!boxes.shares_columns && !is_last_abreast(launch)) columns = boxes.column_step;
  }

  __device__ bool is_last_abreast(const ds_cuda_launch &launch) const {
    const ds_boxes &boxes = boxes_of(launch);
    return column + boxes.extents[DS_COLUMN] >= boxes.band.column + boxes.band.columns;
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
      : rows(clipped(spans.rows, box.row, boxes_of(launch).extents[DS_ROW])), box(box),
        spans(spans), reverse(launch.params.reverse),
        lowest(spans.begin + box.outer * spans.strides[DS_OUTER] +
               (reverse ? spans.rows - box.row - rows : box.row) * spans.strides[DS_ROW] +
               box.column * spans.strides[DS_COLUMN]) {}

  // Of the box's first element in the order of the scan. On the chip it has the same place within
  // its packet.
  __device__ char *in_memory() const { return lowest + first_row() * spans.strides[DS_ROW]; }
  __device__ int on_chip() const {
    return spans.offset + lead_of(lowest) + first_row() * spans.pitches[DS_ROW];
  }

  __device__ Spans in_spans() const {
    const int extents[] = {box.outers, rows, box.columns};
    Spans all = {lowest, 0, spans.offset + lead_of(lowest),
                 0,      1, static_cast<uint32_t>(spans.size)};
#pragma unroll
    for (int axis = 0; axis < DS_AXES; axis++) {
      if (axis == spans.across)
        all.count = extents[axis], all.pitch = spans.pitches[axis],
        all.stride = spans.strides[axis];
      else
        all.bytes += (extents[axis] - 1) * spans.pitches[axis];
    }
    if (rows == 0) all.count = 0;
    return all;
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

  __device__ int first_row() const { return reverse ? rows - 1 : 0; }

  const Box &box;
  const ds_spans &spans;
  const bool reverse;
  char *const lowest;
};

// What the loader works out once, for all who meet the box after it.
template <int STAGED_COUNT, int OUTPUT_COUNT> struct Site {
  static constexpr int STAGED = STAGED_COUNT, OUTPUTS = OUTPUT_COUNT;

  __device__ Site(const ds_cuda_launch &launch, uint32_t tile) : box(launch, tile) {
    const ds_boxes &boxes = boxes_of(launch);
#pragma unroll
    for (int i = 0; i < OUTPUTS; i++) {
      const Patch output(launch, box, boxes.outputs[i].spans);
      out[i] = output.in_memory(), in_room[i] = output.on_chip(), rows = output.rows;
      if (boxes.stages_output) staged_output[i] = output.in_spans();
    }
    inputs = clipped(launch.params.count, box.row, boxes.extents[DS_ROW]);
  }

  // Where the runs write the first element of an output.
  __device__ char *target(const ds_boxes &boxes, int output, unsigned char *room) const {
    return boxes.stages_output ? reinterpret_cast<char *>(room) + in_room[output] : out[output];
  }

  Box box;
  char *out[OUTPUTS]; // these three tell where its first element lies
  int in_room[OUTPUTS], staged[STAGED] = {};
  int rows, inputs; // they differ by an extra row
  Spans staged_output[OUTPUTS] = {};
};

using BuiltInSite = Site<DS_BUILT_IN_STAGED, 1>;

} // namespace ds
