// A load that makes a uniform or affine slice again from its tag, instead of reading it.
#pragma once

#include "kernels/gpu/device/tags.cuh"

namespace ds {

template <class Load> class Tagged : public Load {
public:
  using Load::Load, Load::PACKETS, Load::ITEMS;
  using typename Load::Op;

  struct Note {
    uint32_t tagged; // a bit for each slice that holds only its line
  };

  // Each lane reads one slice's tag, a tile ahead so that the request never waits for it.
  template <class At> __device__ void look_ahead(const At &at, uint32_t tile) {
    tag = next_tag;
    next_tag = read_tag<ITEMS>(params, at.slice_number_in(tile, min(lane_id(), at.slices() - 1)));
  }
  __device__ bool looks_ahead() const { return params.tags.kinds; }

  template <class At, class Mover> __device__ void request(const At &at, Mover mover) const {
    const uint32_t tagged = __ballot_sync(ALL_LANES, tag != DS_VARYING && lane_id() < at.slices());
    if (lane_id() == 0) at.header().load.tagged = tagged;
#pragma unroll 1
    for (uint32_t left = tagged; left; left &= left - 1) {
      const int slice = __ffs(left) - 1;
      Mover::load(&at.part(slice).slice.line, params.tags.lines + at.slice_number(slice),
                  sizeof(ds_affine), at.header().loaded);
    }
    Load::request(at, mover, tagged);
  }

  template <class At> __device__ void complete(const At &at, int slice) const {
    if (!(at.header().load.tagged >> slice & 1)) return Load::complete(at, slice);
    auto &own = at.part(slice).slice;
    const ds_affine line = own.line;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < PACKETS; i++)
      own.in_packets[lane_id() * PACKETS + i] =
          packet_on<Op>(line, (lane_id() * PACKETS + i) * InPacket<Op>::SIZE);
    __syncwarp();
  }

private:
  using Load::params;
  uint32_t tag = DS_VARYING, next_tag = DS_VARYING;
};

} // namespace ds
