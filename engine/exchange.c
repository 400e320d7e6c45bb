#include "engine/exchange.h"

#include "comm/tree.h"
#include "engine/agreement.h"
#include "engine/buffers.h"
#include "engine/messages.h"
#include "kernels/cpu/fold.h"

// A larger batch goes in several parts, so that the room they need has a bound.
enum { MAX_TABLE_BYTES = 4 << 20 };

// But for NCCL's gather, the ranks before this one are joined into one stretch, and so are those
// after it. The tree on a GPU needs no such, but room for its messages.
enum { BEFORE, OWN, AFTER, HOST_STRETCHES };
enum { OUTGOING = AFTER, INCOMING, TREE_STRETCHES };

static bool is_on_host(const distscan_plan *plan) {
  return ds_plan_exchanges(plan) && !plan->context->nccl;
}

static bool is_tree_on_device(const distscan_plan *plan) {
  return ds_uses_nccl(plan) && plan->exchange.which == DISTSCAN_EXCHANGE_TREE;
}

static size_t bytes_for_a_scan(const distscan_plan *plan) {
  const int stretches = is_on_host(plan)          ? HOST_STRETCHES
                        : is_tree_on_device(plan) ? TREE_STRETCHES
                                                  : plan->context->ranks.count;
  return (size_t)stretches * plan->description.carry.bytes;
}

static uint64_t scans_in_a_part(const distscan_plan *plan) {
  const uint64_t most = (MAX_TABLE_BYTES - 1) / bytes_for_a_scan(plan) + 1;
  return plan->arguments.scans < most ? plan->arguments.scans : most;
}

distscan_status ds_reserve_exchange(distscan_plan *plan) {
  if (!plan->needs_totals) return DISTSCAN_SUCCESS;
  const size_t bytes = scans_in_a_part(plan) * bytes_for_a_scan(plan);
  const distscan_status status = ds_reserve(plan->backend, &plan->workspace, DS_ROOM_TABLE, bytes);
  if (status || !is_on_host(plan)) return status;
  return ds_reserve(plan->backend, &plan->workspace, ds_messages_room(plan), bytes);
}

// ---- Gathering the table ----

static void keep_latest_filled(const void *left, void *right, const void *state) {
  (void)state;
  ds_carry later;
  memcpy(&later, right, sizeof later);
  if (!later.filled) memcpy(right, left, sizeof later);
}

static void exscan(distscan_plan *plan, bool backwards, ds_joiner joiner, const void *mine,
                   void *before, uint64_t count) {
  const bool reverse = (plan->description.given.reverse != 0) != backwards;
  ds_keep(plan, ds_exscan_for(plan, reverse, joiner, mine, before, count));
}

// For a plan that has reduced its shard before it knows where that lies.
static void agree_and_exscan(distscan_plan *plan, const void *own, void *before) {
  const distscan_status status = ds_kept_failure(plan);
  plan->status = DISTSCAN_SUCCESS; // so that it keeps the failure that all agree on
  ds_keep(plan, ds_agree_to_scan(plan, status, own));
  if (plan->agreed) ds_keep(plan, ds_place_shard(plan, own, before));
}

bool ds_sends_totals_as_given(const distscan_plan *plan) {
  return is_on_host(plan) && ds_trusts_totals(plan) &&
         ds_is_on_host(&plan->arguments.buffers[DS_SHARD_TOTALS]);
}

// Of the part that starts with scan `first`.
static void fetch_totals(distscan_plan *plan, uint64_t first, uint64_t scans, void *own) {
  const char *given = plan->arguments.buffers[DS_SHARD_TOTALS].given;
  if (ds_sends_totals_as_given(plan))
    ds_cpu_load(&plan->worker, own, given + first * plan->op.out_size, scans);
  else
    ds_fetch_carries(plan, own,
                     ds_carry_at(&plan->description.carry, plan->carries.totals, (int64_t)first),
                     scans);
}

static void gather_on_host(distscan_plan *plan, uint64_t first, ds_fold *fold) {
  const ds_carry_type *type = &plan->description.carry;
  void *before = ds_room_of(plan, ds_messages_room(plan));
  void *own = ds_carry_at(type, before, OWN * fold->step);
  fold->place = OWN,
  fold->stretches = ds_needs_next_keys(&plan->description) ? HOST_STRETCHES : AFTER;
  fetch_totals(plan, first, fold->scans, own);
  if (plan->agreed)
    exscan(plan, false, ds_carry_joiner(plan), own, before, fold->scans);
  else
    agree_and_exscan(plan, own, before);
  if (plan->agreed && fold->stretches > AFTER)
    exscan(plan, true, (ds_joiner){type->bytes, keep_latest_filled, NULL}, own,
           ds_carry_at(type, before, AFTER * fold->step), fold->scans);
  ds_copy_carries(plan, ds_room_of(plan, DS_ROOM_TABLE), before,
                  (uint64_t)fold->stretches * fold->scans);
}

// A rank that has failed cannot join. The wait finds that out on the host, and frees the others.
static void gather_on_device(distscan_plan *plan, const void *totals, ds_fold *fold) {
  const ds_carry_type *type = &plan->description.carry;
  void *table = ds_room_of(plan, DS_ROOM_TABLE);
  fold->place = plan->shard.place, fold->stretches = plan->context->ranks.count;
  if (fold->stretches == 1)
    ds_copy_carries(plan, table, totals, fold->scans);
  else if (!plan->status)
    ds_keep(plan, ds_nccl_gather(plan->context->nccl, totals, table, fold->scans * type->bytes,
                                 plan->worker.stream));
  if (!fold->reverse) return;
  fold->totals = ds_carry_at(type, table, (fold->stretches - 1) * fold->step);
  fold->step = -fold->step;
}

// A step of the tree on a GPU.
typedef struct climber {
  distscan_plan *plan;
  const ds_fold *fold;
} climber;

static distscan_status shift_on_device(void *state, int to, const void *sent, int from,
                                       void *received) {
  const climber *c = state;
  const distscan_plan *plan = c->plan;
  if (plan->status) return plan->status;
  return ds_nccl_shift(plan->context->nccl, to, sent, from, received,
                       c->fold->scans * plan->description.carry.bytes, plan->worker.stream);
}

static void join_on_device(void *state, const void *left, const void *right, void *joined) {
  const climber *c = state;
  ds_fold pair = *c->fold;
  pair.opening = left, pair.own_openings = true;
  pair.totals = right, pair.stretches = 1, pair.place = -1;
  pair.finals = joined;
  if (!c->plan->status) ds_keep(c->plan, c->plan->backend->fold(&c->plan->worker, &pair));
}

static void climb_on_device(distscan_plan *plan, const void *totals, ds_fold *fold) {
  const ds_carry_type *type = &plan->description.carry;
  void *table = ds_room_of(plan, DS_ROOM_TABLE), *own = ds_carry_at(type, table, OWN * fold->step);
  fold->place = OWN, fold->stretches = AFTER;
  ds_copy_carries(plan, own, totals, fold->scans);
  if (!plan->status && plan->shard.place == 0)
    ds_keep(plan, plan->backend->fill(table, 0, fold->scans * type->bytes, plan->worker.stream));
  const ds_tree tree = {.shift = shift_on_device,
                        .join = join_on_device,
                        .state = &(climber){plan, fold},
                        .own = own,
                        .before = table,
                        .outgoing = ds_carry_at(type, table, OUTGOING * fold->step),
                        .incoming = ds_carry_at(type, table, INCOMING * fold->step)};
  ds_keep(plan, ds_climb_tree(&plan->context->ranks, fold->reverse, &tree));
}

// The host may group a float sum differently for each rank, so each takes the end before it as its
// seed.
static void share_ends(distscan_plan *plan, const ds_fold *fold) {
  ds_carry mine = {0}, *before = ds_room_of(plan, ds_messages_room(plan));
  if (plan->arguments.count > 0) ds_fetch_carries(plan, &mine, fold->ends, 1);
  exscan(plan, false, (ds_joiner){sizeof mine, keep_latest_filled, NULL}, &mine, before, 1);
  if (!before->filled) return;
  ds_copy_carries(plan, fold->seeds, before, 1);
  if (plan->arguments.count == 0) ds_copy_carries(plan, fold->ends, before, 1);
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
    const void *totals = part_of(plan, plan->carries.totals, first);
    if (is_on_host(plan))
      gather_on_host(plan, first, &fold);
    else
      (is_tree_on_device(plan) ? climb_on_device : gather_on_device)(plan, totals, &fold);
    if (!plan->status) ds_keep(plan, plan->backend->fold(&plan->worker, &fold));
    if (!plan->agreed) continue;
    if (is_on_host(plan) && ds_has_rounded_offsets(plan)) share_ends(plan, &fold);
    // Only the last rank has then seen every total.
    if (plan->arguments.given.finals && (is_on_host(plan) || is_tree_on_device(plan)))
      ds_broadcast_from_last(plan, fold.finals, fold.scans);
  }
}
