#include "engine/agreement.h"

#include "engine/messages.h"
#include "engine/settings.h"

// The shard's length can travel with one total. A period, starts and indexes need its place to
// reduce it.
bool ds_can_agree_with_total(const distscan_plan *plan) {
  const distscan_description *d = &plan->description.given;
  return ds_plan_exchanges(plan) && !plan->context->nccl && !d->enqueue_only &&
         d->strategy == DISTSCAN_STRATEGY_SEEDED && plan->arguments.scans == 1 &&
         !d->segment_length && !ds_locates(d->op) && !plan->arguments.given.starts &&
         !plan->arguments.given.cyclic_block;
}

// ---- The agreement ----

// Of a run of ranks. With MPI's own header it fits a cache line, which each hop gains by.
typedef struct agreement {
  uint64_t total; // the accumulator, if there are elements and the outcome is foreseen
  uint64_t settings_hash, count;
  int last_filled;
  bool broken; // a rank has failed, or the settings differ
  bool foreseen, may_pipeline;
  uint8_t unused;
} agreement;

static ds_carry total_of(const agreement *some) {
  return (ds_carry){.accumulator = {some->total}, .filled = some->count > 0};
}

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
  higher.foreseen &= lower.foreseen && !higher.broken;
  if (own->plan && higher.foreseen) {
    const ds_description *description = &own->plan->description;
    const ds_carry totals[] = {total_of(&lower), total_of(&higher)};
    const bool reverse = description->given.reverse;
    higher.total = description->op.carry->join(&totals[reverse], &totals[!reverse]).accumulator[0];
  }
  higher.may_pipeline &= lower.may_pipeline;
  higher.count += lower.count;
  if (lower.last_filled > higher.last_filled) higher.last_filled = lower.last_filled;
  memcpy(right, &higher, sizeof higher);
}

// On a CPU nothing fails after the reduce but a check; and unless sums round, the last value that
// is written is the join of the totals.
static bool can_foresee_outcome(const distscan_plan *plan) {
  return ds_is_plain(plan) && plan->context->device.ordinal < 0 &&
         plan->description.check == DS_CHECK_NONE && !DS_HAS(plan->op.traits, DS_ROUNDS) &&
         plan->op.acc_size <= sizeof(uint64_t);
}

distscan_status ds_agree_to_scan(distscan_plan *plan, distscan_status status, const void *total) {
  const ds_ranks *ranks = &plan->context->ranks;
  agreement all = {.foreseen = total && can_foresee_outcome(plan),
                   .may_pipeline = plan->may_pipeline};
  if (all.foreseen) all.total = ((const ds_carry *)total)->accumulator[0];
  ds_setting settings[DS_MAX_SETTINGS];
  const int setting_count = ranks->count > 1 ? ds_list_settings(plan, settings) : 0;
  all.settings_hash = ds_hash_settings(settings, setting_count);
  all.count = plan->arguments.count;
  all.last_filled = plan->arguments.count > 0 ? plan->shard.place : 0;
  all.broken = status != DISTSCAN_SUCCESS;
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
  plan->foreseen = all.foreseen, plan->may_pipeline = all.may_pipeline;
  plan->whole_total = total_of(&all);
  return DISTSCAN_SUCCESS;
}

// ---- The shard's place ----

// A record is a total and then a length, each as short as it can be: in Open MPI's shared memory,
// an exscan over 8 ranks takes about 0.9 us more once its records are over 10 bytes.
typedef struct record_format {
  const distscan_plan *plan;
  size_t total_bytes; // of a plain carry only the accumulator, since the length says if it is empty
  bool is_short;      // the whole length fits 16 bits
} record_format;

enum { MAX_RECORD_BYTES = sizeof(ds_any_carry) + sizeof(uint64_t) };
_Static_assert((int)MAX_RECORD_BYTES <= (int)DS_MAX_RECORD_BYTES, "a transport may refuse it");

static void write_record(const record_format *format, const void *total, uint64_t count,
                         char *record) {
  if (total) memcpy(record, total, format->total_bytes);
  if (format->is_short)
    memcpy(record + format->total_bytes, &(uint16_t){(uint16_t)count}, sizeof(uint16_t));
  else
    memcpy(record + format->total_bytes, &count, sizeof count);
}

// Gives the length.
static uint64_t read_record(const record_format *format, const char *record, ds_any_carry *total) {
  uint64_t count = 0;
  uint16_t short_count = 0;
  if (format->is_short)
    memcpy(&short_count, record + format->total_bytes, sizeof short_count);
  else
    memcpy(&count, record + format->total_bytes, sizeof count);
  total->plain = (ds_carry){.filled = count + short_count > 0};
  memcpy(total, record, format->total_bytes);
  return count + short_count;
}

static void join_records(const void *left, void *right, const void *state) {
  const record_format *format = state;
  const ds_carry_type *type = &format->plan->description.carry;
  ds_any_carry sofar, next;
  const uint64_t count = read_record(format, left, &sofar) + read_record(format, right, &next);
  if (format->total_bytes) type->append(type, &sofar, &next);
  write_record(format, &sofar, count, right);
}

distscan_status ds_place_shard(distscan_plan *plan, const void *total, void *before) {
  const ds_carry_type *type = &plan->description.carry;
  ds_shard *shard = &plan->shard;
  record_format format = {plan, 0, shard->run_end - shard->run_first <= UINT16_MAX};
  if (total) format.total_bytes = ds_is_plain(plan) ? type->op->acc_size : type->bytes;
  const size_t bytes = format.total_bytes + (format.is_short ? sizeof(uint16_t) : sizeof(uint64_t));
  char mine[MAX_RECORD_BYTES], earlier[MAX_RECORD_BYTES];
  write_record(&format, total, plan->arguments.count, mine);
  const distscan_status status =
      ds_exscan_for(plan, plan->description.given.reverse,
                    (ds_joiner){bytes, join_records, &format}, mine, earlier, 1);
  ds_any_carry joined;
  shard->first = shard->run_first + read_record(&format, earlier, &joined);
  if (total) memcpy(before, &joined, type->bytes);
  return status;
}
