// The machine on which the CPU runs schedules.h, one lane after another.
#ifndef DS_KERNELS_TEXTBOOK_MACHINE_H
#define DS_KERNELS_TEXTBOOK_MACHINE_H

#include "kernels/operator.h"
#include "kernels/textbook/tally.h"
#include "kernels/textbook/tiling.h"

typedef struct ds_machine {
  const ds_carry_functions *carry;
  ds_carry *shared;
  ds_carry (*registers)[DS_REGISTER_COUNT]; // for each lane
  int lanes;                                // in a warp
  int lane;                                 // the one whose turn it is
  ds_tally *tally;                          // NULL unless it counts
} ds_machine;

static inline size_t ds_machine_carries(ds_tiling t) {
  const size_t threads = (size_t)t.size / (size_t)ds_items_per_lane(t.tile);
  return (size_t)ds_shared_slots(t) + threads * DS_REGISTER_COUNT;
}

// `memory` has room for ds_machine_carries.
static inline ds_machine ds_machine_in(ds_carry *memory, const ds_operator *op, ds_tiling t) {
  return (ds_machine){.carry = op->carry,
                      .shared = memory,
                      .registers = (void *)(memory + ds_shared_slots(t)),
                      .lanes = t.lanes};
}

// Where an element of the tile lies before the schedule runs, and its prefix after.
static inline ds_carry *ds_element(const ds_machine *m, ds_tiling t, int index) {
  return ds_items_per_lane(t.tile) == 1 ? &m->registers[index][DS_OWN]
                                        : &m->registers[index / 2][index % 2 ? DS_SPARE : DS_OWN];
}

static inline bool ds_enter_lane(ds_machine *m, int lane, int count, bool is_step) {
  m->lane = lane;
  if (m->tally && lane < count) ds_tally_lane(m->tally, lane, is_step);
  return lane < count;
}

#define DS_SCHEDULE static inline
#define DS_VALUE ds_carry
#define DS_HELD(m, r) ((m)->registers[(m)->lane][r])
#define DS_LANES(m, lane, n, is_step)                                                              \
  for (int(lane) = 0; ds_enter_lane(m, lane, n, is_step); ++(lane))
#define DS_EACH_LANE(m, lane, n) DS_LANES(m, lane, n, false)
#define DS_STEP(m, lane, n) DS_LANES(m, lane, n, true)

static inline ds_carry ds_identity(const ds_machine *m) { return m->carry->identity(); }

static inline ds_carry ds_add(ds_machine *m, ds_carry left, ds_carry right) {
  if (m->tally) ds_tally_add(m->tally);
  return m->carry->join(&left, &right);
}

static inline ds_carry ds_read(ds_machine *m, int slot) {
  if (m->tally) ds_tally_access(m->tally, slot, DS_READ);
  return m->shared[slot];
}

static inline void ds_write(ds_machine *m, int slot, ds_carry value) {
  if (m->tally) ds_tally_access(m->tally, slot, DS_WRITE);
  m->shared[slot] = value;
}

static inline ds_carry ds_swap(ds_machine *m, int slot, ds_carry value) {
  const ds_carry old = ds_read(m, slot);
  ds_write(m, slot, value);
  if (m->tally) m->tally->counts.swaps++;
  return old;
}

// As on a GPU, a lane with none so far before it in its warp receives its own.
static inline void ds_shuffle_up(ds_machine *m, ds_register r, int distance, int count) {
  for (int lane = 0; lane < count; lane++)
    m->registers[lane][DS_RECEIVED] =
        m->registers[(lane & (m->lanes - 1)) >= distance ? lane - distance : lane][r];
}

static inline void ds_barrier(ds_machine *m) {
  if (m->tally) m->tally->counts.barriers++;
}

#endif
