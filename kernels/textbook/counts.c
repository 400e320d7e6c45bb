#include "kernels/textbook/counts.h"

#include <stdlib.h>

#include "base/error.h"
#include "kernels/textbook/machine.h"
#include "kernels/textbook/schedules.h"

static distscan_status scan_ones(ds_machine *m, ds_tiling tiling) {
  const uint32_t one = 1;
  for (int i = 0; i < tiling.size; i++) *ds_element(m, tiling, i) = m->carry->from_input(&one);
  ds_run_schedule(m, tiling);
  for (int i = 0; i < tiling.size; i++) {
    int sum = 0;
    m->carry->to_output(ds_element(m, tiling, i), &sum);
    if (sum != i + 1)
      return DS_FAIL(DISTSCAN_ERROR_FAILED, "%s gives %d for a sum of %d ones",
                     distscan_tile_name(tiling.tile), sum, i + 1);
  }
  return DISTSCAN_SUCCESS;
}

distscan_status ds_count_schedule(ds_tiling tiling, size_t carry_bytes, ds_counts *counts) {
  const int slots = ds_shared_slots(tiling);
  ds_tally tally = {.counts.shared_bytes = slots * (int)carry_bytes,
                    .banks = DS_BANK_ROW_BYTES / (int)carry_bytes,
                    .slots = calloc((size_t)slots + 1, sizeof *tally.slots)};
  ds_carry *memory = calloc(ds_machine_carries(tiling), sizeof *memory);
  ds_operator sum;
  distscan_status status = ds_find_operator(DISTSCAN_SUM, 0, DISTSCAN_INT32, DISTSCAN_INT32, &sum);
  if (!memory || !tally.slots) status = DS_OUT_OF_MEMORY();
  if (!status) {
    ds_machine m = ds_machine_in(memory, &sum, tiling);
    m.tally = &tally;
    status = scan_ones(&m, tiling);
  }
  *counts = tally.counts;
  free(memory);
  free(tally.slots);
  return status;
}
