// A load that stages an array of coefficients too, for an operator that has one.
#pragma once

#include "kernels/gpu/device/segmented.cuh"

namespace ds {

template <class Load> class WithCoeffs : public Load {
public:
  using Load::Load, Load::ITEMS;
  using typename Load::Op;

  union alignas(128) Coeffs {
    Out<Op> items[ITEMS];
    OutPacket<Op> packets[LANES * Load::PACKETS];
  };

  struct Run : Load::Run {
    const Coeffs &staged;

    __device__ OutPacket<Op> coeffs(int packet) const {
      return READS ? staged.packets[this->place_of(packet)] : OutPacket<Op>{};
    }
  };

  template <class At, class Mover> __device__ void request(const At &at, Mover mover) const {
    if (READS && moves_whole(at))
      Mover::load(&coeffs_of(at, 0), source_of(at, 0), at.slices() * sizeof(Coeffs),
                  at.header().loaded);
    Load::request(at, mover);
  }

  template <class At> __device__ void complete(const At &at, int slice) const {
    Load::complete(at, slice);
    if (!READS || moves_whole(at)) return;
    const Out<Op> *source = source_of(at, slice);
    const int items = items_present(params, at.first_item(slice), ITEMS);
#pragma unroll 4
    for (int i = lane_id(); i < items; i += LANES)
      coeffs_of(at, slice).items[i] = __ldg(source + i);
    __syncwarp();
  }

  template <class At> __device__ Run run(const At &at, int slice) const {
    return {Load::run(at, slice), coeffs_of(at, slice)};
  }

protected:
  using Load::params;

private:
  static constexpr bool READS = Op::RECURS && !Op::HAS_CONSTANT;

  template <class At> __device__ bool moves_whole(const At &at) const {
    return is_aligned(params.coeffs, PACKET_BYTES) && at.first_item(at.slices()) <= params.count;
  }
  template <class At> __device__ static Coeffs &coeffs_of(const At &at, int slice) {
    return at.template beside<Coeffs>(slice);
  }
  template <class At> __device__ const Out<Op> *source_of(const At &at, int slice) const {
    return static_cast<const Out<Op> *>(params.coeffs) + at.first_item(slice);
  }
};

} // namespace ds
