#include "kernels/textbook/scheduled.h"

#include <string.h>

#include "kernels/cpu/lanes.h"
#include "kernels/textbook/machine.h"
#include "kernels/textbook/schedules.h"
#include "kernels/textbook/three_phase.h"

// One tile of a level, in the machine's registers.
typedef struct tile {
  const ds_operator *op;
  const ds_isa *isa;
  const ds_params *params;
  const ds_level *level;
  ds_tiling tiling;
  ds_machine machine;
  uint64_t number, first;
  int items;
} tile;

static tile first_tile(const ds_worker *worker, const ds_params *params, const ds_level *level) {
  const ds_tiling tiling = ds_tiling_of(worker);
  return (tile){.op = worker->op,
                .isa = worker->device->isa,
                .params = params,
                .level = level,
                .tiling = tiling,
                .machine = ds_machine_in(worker->scratch, worker->op, tiling)};
}

static bool exists(tile *t) {
  const uint64_t size = (uint64_t)t->tiling.size;
  t->first = t->number * size;
  if (t->first >= t->level->count) return false;
  t->items = (int)(t->level->count - t->first < size ? t->level->count - t->first : size);
  return true;
}

static ds_carry *held(const tile *t, int i) { return ds_element(&t->machine, t->tiling, i); }

// Totals are stored as bare accumulators, a fraction of a carry's size.
static ds_carry load(const tile *t, const void *totals, uint64_t index) {
  ds_carry carry = {.filled = true};
  memcpy(carry.accumulator, (const char *)totals + index * t->op->acc_size, t->op->acc_size);
  return carry;
}

static void store(const tile *t, void *totals, uint64_t index, ds_carry carry) {
  memcpy((char *)totals + index * t->op->acc_size, carry.accumulator, t->op->acc_size);
}

static ds_carry input(const tile *t, int i) {
  const char *in = (const char *)t->params->in + (t->first + (uint64_t)i) * t->op->in_size;
  if (!t->op->conversion.from) return t->op->carry->from_input(in);
  const ds_cast cast = ds_cast_of_input(t->op, t->op->dtype);
  distscan_value converted;
  t->isa->cast(&cast, in, &converted, 1);
  return t->op->carry->from_input(&converted);
}

static void *output(const tile *t, int i) {
  return (char *)t->params->out + (t->first + (uint64_t)i) * t->op->out_size;
}

// Gives the tile's total.
static ds_carry load_and_scan(tile *t) {
  for (int i = 0; i < t->tiling.size; i++) {
    if (i >= t->items)
      *held(t, i) = t->op->carry->identity();
    else if (t->level->values)
      *held(t, i) = load(t, t->level->values, t->first + (uint64_t)i);
    else
      *held(t, i) = input(t, i);
  }
  ds_run_schedule(&t->machine, t->tiling);
  return *held(t, t->tiling.size - 1);
}

static void finish(const tile *t, const ds_carry *before_tile) {
  const ds_carry_functions *carry = t->op->carry;
  ds_carry after = *before_tile;
  for (int i = 0; i < t->items; i++) {
    const ds_carry before = after;
    after = carry->join(before_tile, held(t, i));
    carry->to_output(t->params->exclusive ? &before : &after, output(t, i));
  }
  if (t->first + (uint64_t)t->items == t->params->count) *t->params->end = after;
}

static bool would_round_twice(const tile *t) { return t->op->acc_size > t->op->out_size; }

static distscan_status scan_tiles(const ds_worker *worker, const ds_params *params,
                                  const ds_level *level) {
  for (tile t = first_tile(worker, params, level); exists(&t); t.number++) {
    store(&t, level->totals, t.number, load_and_scan(&t));
    for (int i = 0; i < t.items; i++) {
      if (level->values)
        store(&t, level->values, t.first + (uint64_t)i, *held(&t, i));
      else if (!would_round_twice(&t))
        t.op->carry->to_output(held(&t, i), output(&t, i));
    }
  }
  return DISTSCAN_SUCCESS;
}

static distscan_status add(const ds_worker *worker, const ds_params *params,
                           const ds_level *level) {
  const ds_carry_functions *carry = worker->op->carry;
  for (tile t = first_tile(worker, params, level); exists(&t); t.number++) {
    const ds_carry earlier = t.number ? load(&t, level->totals, t.number - 1) : (ds_carry){0};
    if (level->values) {
      for (uint64_t i = t.first; i < t.first + (uint64_t)t.items; i++) {
        const ds_carry own = load(&t, level->values, i);
        store(&t, level->values, i, carry->join(&earlier, &own));
      }
      continue;
    }
    if (would_round_twice(&t))
      load_and_scan(&t);
    else
      for (int i = 0; i < t.items; i++) *held(&t, i) = carry->from_output(output(&t, i));
    const ds_carry before_tile = carry->join(params->seed, &earlier);
    finish(&t, &before_tile);
  }
  return DISTSCAN_SUCCESS;
}

size_t ds_cpu_scheduled_scratch(const ds_worker *worker, uint64_t count) {
  const bool has_totals = worker->method.chain == DISTSCAN_CHAIN_THREE_PHASE;
  return sizeof(ds_carry) * ds_machine_carries(ds_tiling_of(worker)) +
         (has_totals ? worker->op->acc_size * ds_three_phase_totals(&worker->method, count) : 0);
}

distscan_status ds_cpu_scan_scheduled(const ds_worker *worker, const ds_params *params) {
  if (worker->method.chain == DISTSCAN_CHAIN_THREE_PHASE) {
    ds_carry *totals = (ds_carry *)worker->scratch + ds_machine_carries(ds_tiling_of(worker));
    return ds_run_three_phase(worker, params, (ds_phases){scan_tiles, add}, totals,
                              worker->op->acc_size);
  }
  // With one tile at a time, a look-back always finds the one before it done.
  const ds_level elements = {.count = params->count};
  ds_carry before_tile = *params->seed;
  for (tile t = first_tile(worker, params, &elements); exists(&t); t.number++) {
    const ds_carry total = load_and_scan(&t);
    finish(&t, &before_tile);
    before_tile = worker->op->carry->join(&before_tile, &total);
  }
  return DISTSCAN_SUCCESS;
}
