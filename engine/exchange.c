#include "engine/exchange.h"

#include "engine/agreement.h"

// A larger batch goes in several parts, so that the room they need has a bound.
enum { MAX_TABLE_BYTES = 4 << 20 };

// On the host, the ranks before this one are joined into one stretch, and so are those after it.
enum { BEFORE, OWN, AFTER, HOST_STRETCHES };

static bool is_on_host(const distscan_plan *plan) {
  return ds_plan_exchanges(plan) && !plan->context->nccl;
}

static size_t bytes_for_a_scan(const distscan_plan *plan) {
  const int stretches = is_on_host(plan) ? HOST_STRETCHES : plan->context->ranks.count;
  return (size_t)stretches * plan->description.carry.bytes;
}

static uint64_t scans_in_a_part(const distscan_plan *plan) {
  const uint64_t most = (MAX_TABLE_BYTES - 1) / bytes_for_a_scan(plan) + 1;
  return plan->arguments.scans < most ? plan->arguments.scans : most;
}

// The CPU folds the messages where they lie.
static ds_room_id messages_room(const distscan_plan *plan) {
  return plan->context->device.ordinal < 0 ? DS_ROOM_TABLE : DS_ROOM_MESSAGES;
}

distscan_status ds_reserve_exchange(distscan_plan *plan) {
  if (!plan->needs_totals) return DISTSCAN_SUCCESS;
  const size_t bytes = scans_in_a_part(plan) * bytes_for_a_scan(plan);
  const distscan_status status = ds_reserve(plan->backend, &plan->workspace, DS_ROOM_TABLE, bytes);
  if (status || !is_on_host(plan)) return status;
  return ds_reserve(plan->backend, &plan->workspace, messages_room(plan), bytes);
}

// ---- Carries on the host. After a failure a rank sends empty ones. ----

static void copy(distscan_plan *plan, void *to, const void *from, uint64_t carries) {
  if (plan->status || to == from) return;
  ds_keep(plan, plan->backend->copy(to, from, carries * plan->description.carry.bytes,
                                    plan->worker.stream));
}

static void fetch(distscan_plan *plan, void *to, const void *from, uint64_t carries) {
  copy(plan, to, from, carries);
  if (!plan->status) ds_keep(plan, plan->backend->finish(plan->worker.stream));
  if (plan->status) memset(to, 0, carries * plan->description.carry.bytes);
}

static void join_carries(const void *left, void *right, const void *state) {
  const ds_carry_type *type = state;
  ds_any_carry sofar, next;
  memcpy(&sofar, left, type->bytes);
  memcpy(&next, right, type->bytes);
  type->append(type, &sofar, &next);
  memcpy(right, &sofar, type->bytes);
}

static void keep_latest_filled(const void *left, void *right, const void *state) {
  (void)state;
  ds_carry later;
  memcpy(&later, right, sizeof later);
  if (!later.filled) memcpy(right, left, sizeof later);
}

static void exscan(distscan_plan *plan, bool backwards, ds_joiner joiner, const void *mine,
                   void *before, uint64_t count) {
  const bool reverse = (plan->description.given.reverse != 0) != backwards;
  ds_keep(plan, ds_exscan(&plan->context->ranks, reverse, joiner, mine, before, count));
}

// For a plan that has reduced its shard before it knows where that lies.
static void agree_and_exscan(distscan_plan *plan, const void *own, void *before) {
  const distscan_status status = ds_kept_failure(plan);
  plan->status = DISTSCAN_SUCCESS; // so that it keeps the failure that all agree on
  ds_keep(plan, ds_agree_to_scan(plan, status, own));
  if (plan->agreed) ds_keep(plan, ds_place_shard(plan, own, before));
}

// ---- Gathering the table ----

// Only to tell whether an overflow in the last step of a shard shows in the next.
static bool needs_next_keys(const ds_description *description) {
  return description->key_size && description->check != DS_CHECK_NONE &&
         description->given.form == DISTSCAN_EXCLUSIVE;
}

static void gather_on_host(distscan_plan *plan, const void *totals, ds_fold *fold) {
  const ds_carry_type *type = &plan->description.carry;
  void *before = ds_room_of(plan, messages_room(plan));
  void *own = ds_carry_at(type, before, OWN * fold->step);
  fold->place = OWN, fold->stretches = needs_next_keys(&plan->description) ? HOST_STRETCHES : AFTER;
  fetch(plan, own, totals, fold->scans);
  if (plan->agreed)
    exscan(plan, false, (ds_joiner){type->bytes, join_carries, type}, own, before, fold->scans);
  else
    agree_and_exscan(plan, own, before);
  if (plan->agreed && fold->stretches > AFTER)
    exscan(plan, true, (ds_joiner){type->bytes, keep_latest_filled, NULL}, own,
           ds_carry_at(type, before, AFTER * fold->step), fold->scans);
  copy(plan, ds_room_of(plan, DS_ROOM_TABLE), before, (uint64_t)fold->stretches * fold->scans);
}

// A rank that has failed cannot join. The wait finds that out on the host, and frees the others.
static void gather_on_device(distscan_plan *plan, const void *totals, ds_fold *fold) {
  const ds_carry_type *type = &plan->description.carry;
  void *table = ds_room_of(plan, DS_ROOM_TABLE);
  fold->place = plan->shard.place, fold->stretches = plan->context->ranks.count;
  if (fold->stretches == 1)
    copy(plan, table, totals, fold->scans);
  else if (!plan->status)
    ds_keep(plan, ds_nccl_gather(plan->context->nccl, totals, table, fold->scans * type->bytes,
                                 plan->worker.stream));
  if (!fold->reverse) return;
  fold->totals = ds_carry_at(type, table, (fold->stretches - 1) * fold->step);
  fold->step = -fold->step;
}

// ---- After a fold of the host's table, which differs from rank to rank ----

// The offsets form promises that a rank's last value is the next one's first. MPI may group a float
// sum differently for each rank, so each takes the end before it as its seed.
static void share_ends(distscan_plan *plan, const ds_fold *fold) {
  if (plan->description.given.form != DISTSCAN_OFFSETS || !DS_HAS(plan->op.traits, DS_ROUNDS) ||
      !ds_is_plain(plan))
    return;
  ds_carry mine = {0}, *before = ds_room_of(plan, messages_room(plan));
  if (plan->arguments.count > 0) fetch(plan, &mine, fold->ends, 1);
  exscan(plan, false, (ds_joiner){sizeof mine, keep_latest_filled, NULL}, &mine, before, 1);
  if (!before->filled) return;
  copy(plan, fold->seeds, before, 1);
  if (plan->arguments.count == 0) copy(plan, fold->ends, before, 1);
}

// Only the last rank has seen every total.
static void share_finals(distscan_plan *plan, const ds_fold *fold) {
  if (!plan->arguments.given.finals) return;
  const ds_ranks *ranks = &plan->context->ranks;
  const int last = ds_place_of(ranks, fold->reverse, ranks->count - 1);
  void *finals = ds_room_of(plan, messages_room(plan));
  if (ranks->rank == last) fetch(plan, finals, fold->finals, fold->scans);
  ds_keep(plan, ds_broadcast(ranks, last, finals, fold->scans * plan->description.carry.bytes));
  if (ranks->rank != last) copy(plan, fold->finals, finals, fold->scans);
}

// ---- The exchange ----

static void *part_of(const distscan_plan *plan, void *carries, uint64_t first) {
  if (!carries || !ds_is_array(plan, carries)) return carries;
  return ds_carry_at(&plan->description.carry, carries, (int64_t)first);
}

static ds_fold fold_for(const distscan_plan *plan, uint64_t first, uint64_t scans) {
  const ds_description *description = &plan->description;
  const ds_carries *carries = &plan->carries;
  const char *next_keys = plan->arguments.buffers[DS_NEXT_KEYS].on_device;
  // Under fixup, the first rank's total already has it.
  void *opening =
      description->given.strategy == DISTSCAN_STRATEGY_FIXUP ? carries->empty : carries->opening;
  return (ds_fold){.scans = scans,
                   .opening = part_of(plan, opening, first),
                   .own_openings = ds_is_array(plan, opening),
                   .totals = ds_room_of(plan, DS_ROOM_TABLE),
                   .step = (int64_t)scans,
                   .next_keys = {next_keys ? next_keys + first * description->key_size : NULL,
                                 (uint32_t)description->key_size, description->given.key_dtype},
                   .reverse = description->given.reverse,
                   .init = description->carry.init,
                   .generic_init = carries->init,
                   .seeds = part_of(plan, carries->seeds, first),
                   .ends = part_of(plan, carries->ends, first),
                   .finals = part_of(plan, carries->finals, first)};
}

void ds_exchange(distscan_plan *plan) {
  const uint64_t scans = plan->arguments.scans, most = scans_in_a_part(plan);
  for (uint64_t first = 0; first < scans; first += most) {
    ds_fold fold = fold_for(plan, first, scans - first < most ? scans - first : most);
    (is_on_host(plan) ? gather_on_host
                      : gather_on_device)(plan, part_of(plan, plan->carries.totals, first), &fold);
    if (!plan->status) ds_keep(plan, plan->backend->fold(&plan->worker, &fold));
    if (!is_on_host(plan) || !plan->agreed) continue;
    share_ends(plan, &fold);
    share_finals(plan, &fold);
  }
}
