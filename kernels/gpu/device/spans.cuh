// Spans of memory that lie evenly apart, and their places on the chip. There each has the same
// place within its packet, so that whole packets can move.
#pragma once

#include "kernels/gpu/device/lanes.cuh"

namespace ds {

// Divides with one multiplication, while the dividend times the divisor is below 2^31.
class Divisor {
public:
  __device__ explicit Divisor(uint32_t divisor) : inverse(INT32_MAX / divisor + 1) {}
  __device__ int quotient(uint32_t dividend) const { return __umulhi(2 * dividend, inverse); }

private:
  const uint32_t inverse;
};

struct Spans {
  char *lowest;          // where the first starts, in memory
  uint64_t stride;       // to the next
  uint32_t first, pitch; // the same on the chip
  uint32_t count, bytes;

  __device__ bool are_short() const { return count > 1 && packets_in_each() <= LANES; }

  // Shares out the aligned packets that hold the spans among a team's warps. Those that reach past
  // a span's ends count unless it is `EXACT`. A whole warp calls `move(on_chip, in_memory, bytes)`
  // for a long span, and each thread `copy(on_chip, in_memory)` for a packet of a short one.
  template <bool EXACT, class Move, class Copy>
  __device__ void share_out(uint32_t warp, uint32_t warps, Move move, Copy copy) const {
    if (are_short()) return each_packet<EXACT>(warp * LANES + lane_id(), warps * LANES, copy);
    // Several warps take one span in pieces.
    const bool in_pieces = count == 1 && warps > 1;
    const uint32_t piece = in_pieces ? PIECE_BYTES : INT32_MAX;
#pragma unroll 1
    for (uint32_t span = in_pieces ? 0 : warp; span < count; span += warps) {
      const uint32_t start = first + span * pitch;
      const uint32_t from = (start + (EXACT ? PACKET_BYTES - 1 : 0)) & TO_PACKET;
      const uint32_t to = (start + bytes + (EXACT ? 0 : PACKET_BYTES - 1)) & TO_PACKET;
#pragma unroll 1
      for (uint32_t at = from + (in_pieces ? warp * piece : 0); at < to; at += warps * piece) {
        move(at, lowest + span * stride + static_cast<int>(at - start), min(to - at, piece));
        if (!in_pieces) break;
      }
    }
  }

  // Shares out the items of so many bytes that an EXACT share leaves out.
  template <int BYTES, class Copy>
  __device__ void each_loose_item(uint32_t thread, uint32_t threads, Copy copy) const {
    constexpr uint32_t SLOTS = 2 * PACKET_BYTES / BYTES; // a packet's at each end of a span
    if ((first | bytes | pitch) % PACKET_BYTES == 0) return;
#pragma unroll 1
    for (uint32_t i = thread; i < count * SLOTS; i += threads) {
      const uint32_t span = i / SLOTS, start = first + span * pitch;
      const uint32_t head = min(-start % PACKET_BYTES, bytes), slot = i % SLOTS * BYTES;
      const uint32_t tail = bytes - (bytes - head) % PACKET_BYTES;
      const uint32_t offset = slot < PACKET_BYTES ? slot : tail + slot - PACKET_BYTES;
      if (offset < (slot < PACKET_BYTES ? head : bytes))
        copy(start + offset, lowest + span * stride + offset);
    }
  }

private:
  static constexpr uint32_t TO_PACKET = 0U - PACKET_BYTES, PIECE_BYTES = 6 << 10;

  // At most.
  __device__ uint32_t packets_in_each() const {
    const uint32_t lead = pitch % PACKET_BYTES ? PACKET_BYTES - 1 : first % PACKET_BYTES;
    return (lead + bytes + PACKET_BYTES - 1) / PACKET_BYTES;
  }

  // The threads go down the spans, several abreast. A turn may cost only a few additions, so each
  // thread takes together all its spans that start at the same place within a packet.
  template <bool EXACT, class Copy>
  __device__ void each_packet(uint32_t thread, uint32_t threads, Copy copy) const {
    constexpr int UNROLLED = 4;
    const uint32_t packets = packets_in_each();
    const Divisor by_span(packets);
    const uint32_t abreast = by_span.quotient(threads), own = by_span.quotient(thread);
    if (own >= abreast) return;
    const uint32_t skipped = (thread - own * packets) * PACKET_BYTES;
    const uint32_t alike = abreast * PACKET_BYTES >> (__ffs(abreast * pitch | PACKET_BYTES) - 1);
#pragma unroll 1
    for (uint32_t span = own; span < min(alike, count); span += abreast) {
      const uint32_t start = first + span * pitch;
      uint32_t on_chip = (start + skipped) & TO_PACKET;
      const int within = on_chip - start, length = bytes;
      if (EXACT ? within < 0 || within + PACKET_BYTES > length : within >= length) continue;
      char *in_memory = lowest + span * stride + within;
      const uint32_t end = on_chip + (count - span) * pitch;
#pragma unroll 1
      while (on_chip < end) {
#pragma unroll
        for (int i = 0; i < UNROLLED; i++, on_chip += alike * pitch, in_memory += alike * stride) {
          __builtin_assume(__isGlobal(in_memory));
          if (on_chip < end) copy(on_chip, in_memory);
        }
      }
    }
  }
};

} // namespace ds
