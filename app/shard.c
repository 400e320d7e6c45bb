#include "app/shard.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

uint64_t shard_start(uint64_t whole_count, uint64_t grain, int rank) {
  const uint64_t ranks = (uint64_t)world_size(), before = (uint64_t)rank;
  const uint64_t grains = whole_count / grain, larger_parts = grains % ranks;
  if (before == ranks) return whole_count;
  return (grains / ranks * before + (before < larger_parts ? before : larger_parts)) * grain;
}

distscan_status allocate_elements(distscan_dtype dtype, uint64_t count, void **values) {
  const size_t size = distscan_dtype_size(dtype), bytes = count * size;
  const bool huge = bytes >= HUGE_PAGE_BYTES;
  *values = NULL;
  if (count > PTRDIFF_MAX / size ||
      posix_memalign(values, huge ? HUGE_PAGE_BYTES : PAGE_BYTES, bytes))
    return DS_FAIL(DISTSCAN_ERROR_MEMORY,
                   "cannot allocate %.3g GB of memory; use more nodes or a smaller input",
                   1e-9 * (double)count * (double)size);
  if (huge) madvise(*values, bytes, MADV_HUGEPAGE); // only advice
  for (size_t at = 0; at < bytes; at += PAGE_BYTES) ((volatile char *)*values)[at] = 0;
  return DISTSCAN_SUCCESS;
}

shard shard_of(distscan_dtype dtype, uint64_t whole_count, uint64_t grain) {
  const uint64_t first = shard_start(whole_count, grain, world_rank());
  return (shard){dtype, NULL, first, shard_start(whole_count, grain, world_rank() + 1) - first,
                 whole_count};
}

distscan_status shard_allocate(shard *part) {
  return allocate_elements(part->dtype, part->count + (part->count < UINT64_MAX), &part->values);
}
