// Compaction, as three parts of the pipeline. The scan is of the marks, and a lane's run moves its
// kept elements to their places in the slice, from where they leave together.
#pragma once

#include "kernels/gpu/device/load_contiguous.cuh"
#include "kernels/gpu/device/lookback.cuh"
#include "kernels/gpu/device/operator.cuh"
#include "kernels/gpu/device/pipeline.cuh"

namespace ds {

template <class Unit> struct Selecting : Traits<DS_INTEGERS | DS_CONVERTS | DS_HEAVY> {
  using In = Unit;
  using Out = Unit;
  using Acc = uint64_t;

  __device__ static In padding() { return 0; }
  __device__ static Acc identity() { return 0; }
  __device__ static Acc combine(Acc left, Acc right) { return left + right; }
  __device__ static Acc seed(const ds_params &) { return 0; }

  template <class Run> __device__ static Acc reduce(const Run &run) {
    uint32_t kept = 0;
#pragma unroll
    for (int packet = 0; packet < Run::PACKETS; packet++) {
      const auto marks = run.marks(packet);
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++) kept += marks[i] != 0;
    }
    return kept;
  }

  template <class Run> __device__ static void scan(const Run &run, Acc before) {
    const ds_params &params = run.params;
    InPacket<Selecting> terms[Run::PACKETS];
#pragma unroll
    for (int packet = 0; packet < Run::PACKETS; packet++) terms[packet] = run.in_memory()[packet];
    __syncwarp();
    const Acc first = from_lane(before, 0);
    Unit *const kept = run.kept.place_for(static_cast<Unit *>(params.out) + first, run.slice);
    int place = before - first;
#pragma unroll
    for (int packet = 0; packet < Run::PACKETS; packet++) {
      const auto marks = run.marks(packet);
#pragma unroll
      for (int i = 0; i < Run::SIZE; i++)
        if (marks[i]) kept[place++] = terms[packet][i];
    }
    if (lane_id() == LANES - 1) run.kept.first = first, run.kept.count = place;
    if (run.first() < params.count && params.count - run.first() <= Run::ITEMS)
      *params.end = carry_of<Selecting>((first + place) / params.units);
  }
};

// Follows a slice. The kept have the same place in a line on the chip as in memory, so the last of
// them may reach into the margin.
struct alignas(LINE_BYTES) Kept {
  unsigned char margin[LINE_BYTES];
  uint64_t first;
  int count;

  template <class Unit, class Slice>
  __device__ static Unit *place_for(const Unit *target, Slice &slice) {
    return reinterpret_cast<Unit *>(reinterpret_cast<unsigned char *>(&slice) +
                                    reinterpret_cast<uintptr_t>(target) % LINE_BYTES);
  }
};

// A load that stages a mark for each unit too.
template <class Load> class WithMarks : public Load {
public:
  using Load::Load, Load::ITEMS;
  using Marks = Packet<uint8_t, Load::Run::SIZE>;

  struct Part : Load::Part {
    Kept kept;
  };
  static constexpr int PART_BYTES = sizeof(Part);
  static_assert(sizeof(Kept) == DS_KEPT_BYTES, "as the host has it");

  struct Run : Load::Run {
    Kept &kept;
    const Marks *staged;
    __device__ Marks marks(int packet) const { return staged[lane_id() * Load::PACKETS + packet]; }
  };

  template <class At, class Mover> __device__ void request(const At &at, Mover mover) const {
    if (moves_whole(at))
      Mover::load(marks_of(at, 0), given() + at.first_item(0), at.tile_items(), at.header().loaded);
    Load::request(at, mover);
  }

  template <class At> __device__ void complete(const At &at, int slice) const {
    Load::complete(at, slice);
    if (moves_whole(at)) return;
    const uint64_t first = at.first_item(slice);
    const int items = items_present(params, first, ITEMS);
    const uint8_t *source = given() + first / params.units;
    const uint32_t within = first % params.units;
#pragma unroll Load::PACKETS
    for (int i = lane_id(); i < ITEMS; i += LANES)
      marks_of(at, slice)[i] = i < items ? __ldg(source + (within + i) / params.units) : 0;
    __syncwarp();
  }

  template <class At> __device__ Run run(const At &at, int slice) const {
    return {Load::run(at, slice), at.part(slice).kept,
            reinterpret_cast<const Marks *>(marks_of(at, slice))};
  }

private:
  using Load::params;

  __device__ const uint8_t *given() const {
    return static_cast<const uint8_t *>(params.keys.values);
  }
  template <class At> __device__ bool moves_whole(const At &at) const {
    return params.units == 1 && is_aligned(given(), PACKET_BYTES) &&
           at.first_item(at.slices()) <= params.count;
  }
  template <class At> __device__ static uint8_t *marks_of(const At &at, int slice) {
    return at.template beside<uint8_t[ITEMS]>(slice);
  }
};

// The mover takes the whole lines of memory, and the lanes the two ends.
template <class Unit> struct WriteKept {
  template <class At, class Mover>
  __device__ static void store(const ds_cuda_launch &launch, const At &at, int slice, Mover) {
    constexpr int LINE_ITEMS = LINE_BYTES / sizeof(Unit);
    Mover::release();
    auto &part = at.part(slice);
    Unit *const target = static_cast<Unit *>(launch.params.out) + part.kept.first;
    const Unit *const staged = Kept::place_for(target, part.slice);
    const int count = part.kept.count;
    const int to_line = -reinterpret_cast<uintptr_t>(target) % LINE_BYTES / sizeof(Unit);
    const int lead = min(to_line, count), whole = (count - lead) / LINE_ITEMS * LINE_ITEMS;
    Mover::store(target + lead, staged + lead, whole * sizeof(Unit));
#pragma unroll 1
    for (int i = lane_id(); i < count - whole; i += LANES) {
      const int place = i < lead ? i : i + whole;
      target[place] = staged[place];
    }
    Mover::await_stores();
    Mover::release();
  }
};

template <class Unit, class Algebra = Selecting<Unit>>
using Compaction = Pipeline<WithMarks<Contiguous<Algebra, DS_SELECT_PACKETS(sizeof(Unit))>>,
                            Algebra, WriteKept<Unit>, LookBack<Algebra>, FastestMover>;

} // namespace ds
