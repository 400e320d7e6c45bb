#include "engine/cyclic.h"

#include <inttypes.h>

#include "base/bounds.h"
#include "engine/messages.h"
#include "engine/params.h"
#include "engine/pass.h"

enum { MAX_CYCLES = 1 << 30 }; // MPI counts in an int

static uint64_t block_of(const distscan_plan *plan) { return plan->arguments.given.cyclic_block; }

distscan_status ds_deal_blocks(distscan_plan *plan) {
  const ds_ranks *ranks = &plan->context->ranks;
  ds_shard *shard = &plan->shard;
  const uint64_t block = block_of(plan), all = shard->run_end - shard->run_first;
  const uint64_t count = (uint64_t)ranks->count, rank = (uint64_t)ranks->rank, whole = all / block;
  const uint64_t share =
      (whole / count + (rank < whole % count)) * block + (rank == whole % count ? all % block : 0);
  if (plan->arguments.count != share)
    return DS_BAD_ARGUMENT("%" PRIu64 " elements in blocks of %" PRIu64 " give this rank %" PRIu64
                           ", but it has %" PRIu64,
                           all, block, share, plan->arguments.count);
  if (ds_cycles_of(plan) > MAX_CYCLES)
    return DS_BAD_ARGUMENT("a shard is limited to 2^30 blocks; choose a larger cyclic_block");
  const uint64_t lowest = rank <= whole ? rank * block : all;
  const bool reverse = plan->description.given.reverse;
  shard->first = reverse ? shard->run_end - lowest - share : shard->run_first + lowest;
  if (all > 0) shard->last_filled = (int)(reverse ? count - 1 : (all - 1) / block % count);
  return DISTSCAN_SUCCESS;
}

uint64_t ds_cyclic_index(const distscan_plan *plan, uint64_t index) {
  const ds_ranks *ranks = &plan->context->ranks;
  const bool reverse = plan->description.given.reverse;
  const uint64_t block = block_of(plan), own = reverse ? plan->arguments.count - 1 - index : index;
  const uint64_t in_run =
      (own / block * (uint64_t)ranks->count + (uint64_t)ranks->rank) * block + own % block;
  return reverse ? plan->shard.run_end - 1 - in_run : plan->shard.run_first + in_run;
}

// ---- Room. Each array has a carry for each cycle. ----

enum { TOTALS, SEEDS, DEVICE_ARRAYS };
enum { OWN, BEFORE, OPENINGS, HOST_ARRAYS };

static void *array_in(const distscan_plan *plan, ds_room_id room, int array, uint64_t cycle) {
  return ds_carry_at(&plan->description.carry, ds_room_of(plan, room),
                     (int64_t)((uint64_t)array * ds_cycles_of(plan) + cycle));
}

distscan_status ds_reserve_blocks(distscan_plan *plan) {
  const size_t each = ds_cycles_of(plan) * plan->description.carry.bytes;
  const distscan_status status =
      ds_reserve(plan->backend, &plan->workspace, DS_ROOM_TABLE, DEVICE_ARRAYS * each);
  return status ? status
                : ds_reserve(plan->backend, &plan->workspace, DS_ROOM_MESSAGES, HOST_ARRAYS * each);
}

// ---- The passes: one over the whole blocks, and one over a short one ----

static ds_params params_for(const distscan_plan *plan, bool reduces, bool is_short) {
  const uint64_t block = block_of(plan), whole = plan->arguments.count / block;
  const uint64_t rest = plan->arguments.count % block, first = is_short ? whole : 0;
  void *totals = array_in(plan, DS_ROOM_TABLE, TOTALS, first);
  ds_params params =
      reduces ? ds_plan_reduce_params(plan, plan->carries.identity, totals)
              : ds_plan_params(plan, array_in(plan, DS_ROOM_TABLE, SEEDS, first), totals);
  ds_skip_elements(plan, first * block, &params);
  params.count = is_short ? rest : ds_at_most(whole, 1) * block;
  params.batch = (ds_batch){.outer = is_short ? 1 : whole,
                            .inner = 1,
                            .rows_before = params.reverse ? (is_short ? 0 : rest) : first * block,
                            .whole_rows = block,
                            .own_seeds = !reduces,
                            .continues = true};
  return params;
}

ds_scratch_bytes ds_scratch_for_blocks(const distscan_plan *plan) {
  ds_scratch_bytes most = {0};
  for (int is_short = 0; is_short < 2; is_short++) {
    const ds_params params = params_for(plan, false, is_short);
    if (params.count == 0) continue;
    const ds_scratch_bytes bytes = plan->backend->scratch_for(&plan->worker, &params);
    most.look_back = ds_at_least(most.look_back, bytes.look_back);
    most.scratch = ds_at_least(most.scratch, bytes.scratch);
  }
  return most;
}

static void pass_over_blocks(distscan_plan *plan, ds_phase phase) {
  const bool reduces = phase == DS_PHASE_REDUCE;
  ds_begin_phase(plan, phase);
  for (int is_short = 0; is_short < 2; is_short++) {
    const ds_params params = params_for(plan, reduces, is_short);
    if (params.count > 0)
      ds_run_pass(plan, reduces ? plan->backend->reduce : plan->backend->scan, params);
  }
  ds_end_phase(plan, phase);
}

// ---- From totals to seeds ----

// For the last rank, which has heard from all the others.
static void open_cycles(distscan_plan *plan) {
  const ds_carry_type *type = &plan->description.carry;
  const uint64_t cycles = ds_cycles_of(plan);
  ds_any_carry sofar;
  ds_fetch_carries(plan, &sofar, plan->carries.opening, 1);
  for (uint64_t done = 0; done < cycles; done++) {
    const uint64_t cycle = plan->description.given.reverse ? cycles - 1 - done : done;
    memcpy(array_in(plan, DS_ROOM_MESSAGES, OPENINGS, cycle), &sofar, type->bytes);
    type->append(type, &sofar, array_in(plan, DS_ROOM_MESSAGES, BEFORE, cycle));
    type->append(type, &sofar, array_in(plan, DS_ROOM_MESSAGES, OWN, cycle));
  }
}

static void find_seeds(distscan_plan *plan, uint64_t blocks) {
  const ds_carry_type *type = &plan->description.carry;
  const ds_ranks *ranks = &plan->context->ranks;
  const bool reverse = plan->description.given.reverse;
  const uint64_t cycles = ds_cycles_of(plan);
  const int last = ds_place_of(ranks, reverse, ranks->count - 1);
  void *own = array_in(plan, DS_ROOM_MESSAGES, OWN, 0);
  void *before = array_in(plan, DS_ROOM_MESSAGES, BEFORE, 0);
  void *seeds = array_in(plan, DS_ROOM_MESSAGES, OPENINGS, 0);
  memset(array_in(plan, DS_ROOM_MESSAGES, OWN, cycles - 1), 0, type->bytes); // it may lack one
  ds_fetch_carries(plan, own, array_in(plan, DS_ROOM_TABLE, TOTALS, 0), blocks);
  ds_keep(plan, ds_exscan_for(plan, reverse, ds_carry_joiner(plan), own, before, cycles));
  if (ranks->rank == last) open_cycles(plan);
  ds_keep(plan, ds_broadcast(ranks, last, seeds, cycles * type->bytes));
  for (int64_t i = 0; i < (int64_t)blocks && !plan->status; i++)
    type->append(type, ds_carry_at(type, seeds, i), ds_carry_at(type, before, i));
  ds_copy_carries(plan, array_in(plan, DS_ROOM_TABLE, SEEDS, 0), seeds, blocks);
}

// There are several cycles, so every rank has a block.
void ds_run_blocks(distscan_plan *plan) {
  const uint64_t blocks = (plan->arguments.count - 1) / block_of(plan) + 1;
  pass_over_blocks(plan, DS_PHASE_REDUCE);
  ds_begin_phase(plan, DS_PHASE_EXCHANGE);
  find_seeds(plan, blocks);
  ds_end_phase(plan, DS_PHASE_EXCHANGE);
  pass_over_blocks(plan, DS_PHASE_SCAN);
  const uint64_t last = plan->description.given.reverse ? 0 : blocks - 1;
  ds_copy_carries(plan, plan->carries.ends, array_in(plan, DS_ROOM_TABLE, TOTALS, last), 1);
}
