#include "kernels/cpu/select.h"

// A branch on each mark would often be mispredicted, so a small element is copied whether or not it
// is kept, and the next takes its place.
DS_ALWAYS_INLINE uint64_t select_as(size_t size, bool is_small, const char *in,
                                    const uint8_t *marks, char *out, uint64_t count) {
  uint64_t kept = 0;
  for (uint64_t i = 0; i < count; i++) {
    const bool is_kept = marks[i];
    if (is_small || is_kept) memmove(out + kept * size, in + i * size, size);
    kept += is_kept;
  }
  return kept;
}

#define SELECT(size, is_small)                                                                     \
  select_as(size, is_small, params->in, params->keys.values, params->out, count)

distscan_status ds_cpu_select(const ds_worker *worker, const ds_params *params) {
  const size_t size = worker->op->in_size * params->units;
  const uint64_t count = params->count / params->units;
  uint64_t kept = 0;
  switch (size) {
  case 1: kept = SELECT(1, true); break;
  case 2: kept = SELECT(2, true); break;
  case 4: kept = SELECT(4, true); break;
  case 8: kept = SELECT(8, true); break;
  case 16: kept = SELECT(16, true); break;
  default: kept = SELECT(size, false);
  }
  *params->end = (ds_carry){.accumulator = {kept}, .filled = 1};
  return DISTSCAN_SUCCESS;
}
