// Blocks take their work by ticket. Whatever has an earlier ticket belongs to a block that is
// already running, so it is safe to wait for, however few blocks the GPU has room for.
#pragma once

#include "kernels/gpu/device/lanes.cuh"

namespace ds {

struct Ticket {
  uint32_t number;
  uint32_t launch; // differs from that of the launches before, and is not 0
};

// One word counts launches in its upper half and tickets in its lower. It lives on the device and
// the last ticket resets it, so a launch needs no clearing pass, and its arguments never change.
class Tickets {
public:
  // The launch must draw exactly so many. Their numbers start at `first`.
  __device__ Tickets(void *scratch, uint32_t count, uint32_t first = 0)
      : counter(static_cast<uint64_t *>(scratch)), count(count), first(first) {}

  // A warp asks, and its lane 0 takes the ticket. It can work while the answer travels.
  __device__ uint64_t ask(bool does = true) const { return increment_once(counter, does); }
  __device__ Ticket take(uint64_t answer) const {
    const Ticket ticket = {static_cast<uint32_t>(answer), static_cast<uint32_t>(answer >> 32) + 1};
    if (ticket.number == count - 1) store_relaxed(counter, uint64_t{ticket.launch} << 32);
    return {first + ticket.number, ticket.launch};
  }
  // For the whole warp that asked.
  __device__ uint32_t take_number(uint64_t answer) const {
    return from_lane(lane_id() == 0 ? take(answer).number : 0, 0);
  }

  // For one warp: both, into shared memory.
  __device__ void draw(Ticket &ticket) const {
    const uint64_t answer = ask();
    if (lane_id() == 0) ticket = take(answer);
  }

private:
  uint64_t *const counter;
  const uint32_t count, first;
};

} // namespace ds
