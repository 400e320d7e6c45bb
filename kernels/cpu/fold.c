#include "kernels/cpu/fold.h"

static void *save(const ds_carry_type *type, const void *carry, void *carries, int64_t scan) {
  return memcpy(ds_carry_at(type, carries, scan), carry, type->bytes);
}

distscan_status ds_cpu_fold(const ds_worker *worker, const ds_fold *fold) {
  const ds_carry_type *type = worker->carry;
  for (int64_t scan = 0; scan < (int64_t)fold->scans; scan++) {
    ds_any_carry sofar;
    memcpy(&sofar, ds_carry_at(type, fold->opening, fold->own_openings ? scan : 0), type->bytes);
    for (int place = 0; place < (fold->finals ? fold->stretches : fold->place + 1); place++) {
      if (place == fold->place)
        type->make_seed(type, fold, (uint64_t)scan, save(type, &sofar, fold->seeds, scan));
      type->append(type, &sofar, ds_carry_at(type, fold->totals, place * fold->step + scan));
      if (place == fold->place && fold->ends) save(type, &sofar, fold->ends, scan);
    }
    if (fold->finals) save(type, &sofar, fold->finals, scan);
  }
  return DISTSCAN_SUCCESS;
}

distscan_status ds_cpu_load(const ds_worker *worker, void *carries, const void *values,
                            uint64_t count) {
  const ds_carry_type *type = worker->carry;
  for (uint64_t i = 0; i < count; i++) {
    const uint8_t *value = (const uint8_t *)values + i * worker->op->out_size, truth = *value != 0;
    type->from_output(type, type->out_dtype == DISTSCAN_BOOL ? &truth : value,
                      ds_carry_at(type, carries, (int64_t)i));
  }
  return DISTSCAN_SUCCESS;
}

distscan_status ds_cpu_store(const ds_worker *worker, const void *carries, void *values,
                             uint64_t count) {
  const ds_carry_type *type = worker->carry;
  for (uint64_t i = 0; i < count; i++)
    type->to_output(type, ds_carry_at(type, carries, (int64_t)i),
                    (char *)values + i * worker->op->out_size);
  return DISTSCAN_SUCCESS;
}
