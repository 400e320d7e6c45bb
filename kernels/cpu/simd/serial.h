// 8-byte integers along a line, in scalar registers. That beats four lanes or fewer where they must
// watch for heads, or multiply, for which they have no instruction.
#ifndef DS_KERNELS_CPU_SIMD_SERIAL_H
#define DS_KERNELS_CPU_SIMD_SERIAL_H

#include "kernels/cpu/simd/algebra.h"

DS_ALWAYS_INLINE bool ds_is_serial(ds_algebra a, const ds_vector_block *block) {
  if (!(a.traits & DS_INTEGERS) || ds_recurs(a) || ds_size_of(a.in) != sizeof(uint64_t) ||
      ds_lane_count(a) > 4)
    return false;
  return block->out && !block->reverse && !block->check &&
         (block->heads ? block->has_few_heads : a.traits & DS_MULTIPLIES);
}

DS_ALWAYS_INLINE uint64_t ds_join_serially(ds_algebra a, uint64_t left, uint64_t right) {
  a.join_one(&left, &right);
  return left;
}

// Takes two terms. Multiplied with each other first, they keep the next two waiting half as long.
DS_ALWAYS_INLINE void ds_take_two(ds_algebra a, const ds_vector_block *block, size_t at,
                                  const bool *heads, uint64_t *running) {
  const uint64_t *in = (const uint64_t *)block->in + at, init = block->init.u64;
  const bool first_opens = heads && heads[at], second_opens = heads && heads[at + 1];
  const uint64_t before = first_opens ? init : *running, first = ds_join_serially(a, before, in[0]);
  if (a.traits & DS_MULTIPLIES && !heads) {
    uint64_t both = ds_join_serially(a, in[0], in[1]);
    __asm__("" : "+r"(both)); // or the compiler makes one chain of them again
    *running = ds_join_serially(a, before, both);
  } else {
    *running = ds_join_serially(a, second_opens ? init : first, in[1]);
  }
  ds_longs shown = {first, *running};
  if (block->exclusive)
    shown = (ds_longs){first_opens ? block->shown_init.u64 : before,
                       second_opens ? block->shown_init.u64 : first};
  if (block->streams)
    ds_stream((uint64_t *)block->out + at, (ds_vector)shown, 2 * sizeof first);
  else
    memcpy((uint64_t *)block->out + at, &shown, 2 * sizeof first);
}

DS_ALWAYS_INLINE void ds_run_serially(ds_algebra a, const ds_vector_block *block) {
  uint64_t running = block->before->values[0], heads = 0;
  for (size_t at = 0; at < block->rows; at += sizeof heads) {
    ds_prefetch(block, at);
    if (block->heads) memcpy(&heads, block->heads + at, sizeof heads);
    if (heads) {
      for (size_t i = 0; i < sizeof heads; i += 2)
        ds_take_two(a, block, at + i, block->heads, &running);
      continue;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < sizeof heads; i += 2) ds_take_two(a, block, at + i, NULL, &running);
  }
  block->after->values[0] = running;
}

DS_ALWAYS_INLINE void ds_scan_serially(ds_algebra a, const ds_vector_block *block) {
  // NOLINTBEGIN(bugprone-branch-clone): each copy is compiled for what its condition tells
  if (block->streams && !block->exclusive)
    ds_run_serially(a, block);
  else
    ds_run_serially(a, block);
  // NOLINTEND(bugprone-branch-clone)
}

#endif
