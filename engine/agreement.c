#include "engine/agreement.h"

#include "engine/settings.h"

// The shard's length can travel with one total. A period, and starts, need its place to reduce it.
bool ds_can_agree_with_total(const distscan_plan *plan) {
  const distscan_description *d = &plan->description.given;
  return ds_plan_exchanges(plan) && !plan->context->nccl && !d->enqueue_only &&
         d->strategy == DISTSCAN_STRATEGY_SEEDED && plan->arguments.scans == 1 &&
         !d->segment_length && !plan->arguments.given.starts;
}

// Of a run of ranks.
typedef struct agreement {
  ds_carry total;
  uint64_t settings_hash, count;
  int last_filled;
  bool broken; // a rank has failed, or the settings differ
  bool has_gpu;
} agreement;

typedef struct joining {
  const distscan_plan *plan; // NULL if this rank has failed
  uint64_t settings_hash;
} joining;

// A rank may be given others' messages to join. It can read their totals only if they scan alike.
static void join_agreements(const void *left, void *right, const void *state) {
  const joining *own = state;
  agreement lower, higher;
  memcpy(&lower, left, sizeof lower);
  memcpy(&higher, right, sizeof higher);
  higher.broken |= lower.broken || !own->plan || lower.settings_hash != own->settings_hash ||
                   higher.settings_hash != own->settings_hash;
  higher.has_gpu |= lower.has_gpu;
  higher.count += lower.count;
  if (lower.last_filled > higher.last_filled) higher.last_filled = lower.last_filled;
  if (own->plan && !higher.broken) {
    const ds_carry_functions *carry = own->plan->description.op.carry;
    higher.total = own->plan->description.given.reverse ? carry->join(&higher.total, &lower.total)
                                                        : carry->join(&lower.total, &higher.total);
  }
  memcpy(right, &higher, sizeof higher);
}

// On a CPU nothing fails after the reduce but a check; and unless sums round, the last value that
// is written is the join of the totals.
static bool foresees_outcome(const distscan_plan *plan, const agreement *all) {
  return !all->has_gpu && plan->description.check == DS_CHECK_NONE &&
         !DS_HAS(plan->op.traits, DS_ROUNDS);
}

distscan_status ds_agree_to_scan(distscan_plan *plan, distscan_status status,
                                 const ds_carry *total) {
  const ds_ranks *ranks = &plan->context->ranks;
  agreement all;
  memset(&all, 0, sizeof all); // its padding travels too
  if (total) all.total = *total;
  ds_setting settings[DS_MAX_SETTINGS];
  const int setting_count = ranks->count > 1 ? ds_list_settings(plan, settings) : 0;
  all.settings_hash = ds_hash_settings(settings, setting_count);
  all.count = plan->arguments.count;
  all.last_filled = plan->arguments.count > 0 ? plan->shard.place : 0;
  all.broken = status != DISTSCAN_SUCCESS;
  all.has_gpu = plan->context->device.ordinal >= 0;
  const joining own = {status ? NULL : plan, all.settings_hash};
  const distscan_status sent =
      ds_allreduce(ranks, (ds_joiner){sizeof all, join_agreements, &own}, &all);
  if (sent) return sent;
  if (status || all.broken) { // only now is it worth finding out who, and what
    status = ds_agree(ranks, status);
    return status ? status : ds_agree_on_settings(ranks, settings, setting_count);
  }
  plan->agreed = true;
  plan->shard.run_end = plan->shard.run_first + all.count;
  plan->shard.last_filled = all.last_filled;
  plan->foreseen = total && foresees_outcome(plan, &all);
  plan->whole_total = all.total;
  return DISTSCAN_SUCCESS;
}

static void add_counts(const void *left, void *right, const void *state) {
  (void)state;
  uint64_t earlier, later;
  memcpy(&earlier, left, sizeof earlier);
  memcpy(&later, right, sizeof later);
  later += earlier;
  memcpy(right, &later, sizeof later);
}

distscan_status ds_place_shard(distscan_plan *plan) {
  const uint64_t *count = &plan->arguments.count;
  uint64_t before = 0;
  const distscan_status status =
      ds_exscan(&plan->context->ranks, plan->description.given.reverse,
                (ds_joiner){sizeof *count, add_counts, NULL}, count, &before, 1);
  plan->shard.first = plan->shard.run_first + before;
  return status;
}
