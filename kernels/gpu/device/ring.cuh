// The ring of stages in shared memory that holds a block's tiles.
//
// A stage is a Header, a Part for each slice, and whatever else the load keeps for each. After the
// last stage, the load or the store may have rooms. The launch says how many slices and stages
// there are, so one kernel serves every block size.
#pragma once

#include "kernels/gpu/device/lanes.cuh"
#include "kernels/gpu/kernels.h"

namespace ds {

// A warp's place in the ring. Each warp has its own, and they all meet the same tiles in turn.
template <class Header, class Part> class Cursor {
public:
  __device__ Cursor(const ds_cuda_launch &launch, uint32_t first_tile)
      : tile(first_tile), launch(launch) {}

  __device__ Header &header_of(int stage) const {
    return *reinterpret_cast<Header *>(dynamic_shared_memory() + stage * launch.ring.stage_bytes);
  }
  __device__ Header &header() const { return header_of(slot); }
  __device__ Part &part(int slice) const { return reinterpret_cast<Part *>(&header() + 1)[slice]; }
  template <class T> __device__ T &beside(int slice) const {
    return reinterpret_cast<T *>(&part(slices()))[slice];
  }
  __device__ unsigned char *room(int number) const {
    return reinterpret_cast<unsigned char *>(&header_of(launch.ring.stages)) +
           number * launch.ring.room_bytes;
  }
  // The block's tiles take the first two in turn.
  __device__ unsigned char *tile_room() const {
    return room((slot + parity * launch.ring.stages) % 2);
  }
  __device__ int slices() const { return launch.ring.slices; }
  __device__ int tile_items() const { return slices() * Part::ITEMS; }

  __device__ bool valid() const { return tile < launch.tiles; }
  __device__ bool has_next() const { return next_tile < launch.tiles; }
  // In memory's order, of a slice of this tile or of another.
  __device__ uint64_t slice_number(int slice) const { return slice_number_in(tile, slice); }
  __device__ uint64_t slice_number_in(uint32_t some_tile, int slice) const {
    return uint64_t{in_order(some_tile, launch.tiles, launch.params.reverse)} * slices() + slice;
  }
  __device__ uint64_t first_item(int slice) const { return slice_number(slice) * Part::ITEMS; }

  __device__ void learn_next_tile() {
    barrier_wait(header().assigned, parity);
    next_tile = header().next_tile;
  }
  __device__ void advance() {
    tile = next_tile;
    if (++slot == launch.ring.stages) slot = 0, parity ^= 1;
  }

  uint32_t tile, next_tile = 0; // in the order of the scan
  uint32_t parity = 0;          // of this lap of the ring

private:
  const ds_cuda_launch &launch;
  int slot = 0;
};

} // namespace ds
