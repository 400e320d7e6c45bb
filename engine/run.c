#include "engine/run.h"

#include "engine/associativity.h"
#include "engine/buffers.h"
#include "engine/cyclic.h"
#include "engine/exchange.h"
#include "engine/params.h"
#include "engine/pass.h"
#include "engine/peer_scan.h"
#include "engine/pipelining.h"
#include "engine/shard_totals.h"

// ---- The caller's arrays ----

typedef enum trip { BRING_IN, SEND_TO_DEVICE, SEND_TO_HOST } trip;

// Of the buffers from `first` to before `end`, moves those that are staged and make this trip.
static void transfer(distscan_plan *plan, trip way, ds_buffer_id first, ds_buffer_id end) {
  const ds_phase phase = way == BRING_IN ? DS_PHASE_UPLOAD : DS_PHASE_DOWNLOAD;
  bool has_begun = false;
  for (ds_buffer_id id = first; id < end && !plan->status; id++) {
    const ds_buffer *buffer = &plan->arguments.buffers[id];
    if (!ds_is_staged(buffer)) continue;
    if (way != BRING_IN && ds_is_on_host(buffer) != (way == SEND_TO_HOST)) continue;
    if (!has_begun) ds_begin_phase(plan, phase);
    has_begun = true;
    ds_keep(plan, (way == BRING_IN ? ds_bring_in : ds_send_out)(plan, buffer));
  }
  if (has_begun) ds_end_phase(plan, phase);
}

// Outputs in host memory are left for the wait, since a copy there would block.
void ds_download(distscan_plan *plan) { transfer(plan, SEND_TO_HOST, DS_OUT, DS_IN); }

static void store(distscan_plan *plan, const void *carries, void *values, uint64_t count) {
  if (!plan->status && values)
    ds_keep(plan, plan->backend->store(&plan->worker, carries, values, count));
}

// The offsets form's extra value. It must equal the next rank's first, even where sums round.
static void complete_offsets(distscan_plan *plan, const void *offset, const void *end) {
  const distscan_description *d = &plan->description.given;
  if (d->form != DISTSCAN_OFFSETS || plan->arguments.many_offsets) return;
  const uint64_t count = plan->arguments.count;
  char *out = plan->arguments.buffers[DS_OUT].on_device;
  store(plan, d->reverse ? offset : end, out + count * plan->op.out_size, 1);
  if (d->reverse && DS_HAS(plan->op.traits, DS_ROUNDS) && count > 0) store(plan, end, out, 1);
}

// ---- Passes over the shard ----

// What a rank's own pass starts from, before it knows of the others.
static const void *own_seed(const distscan_plan *plan) {
  return ds_leads(plan) ? plan->carries.opening : plan->carries.identity;
}

static void reduce_unless_known(distscan_plan *plan) {
  const ds_buffer *known = &plan->arguments.buffers[DS_SHARD_TOTALS];
  void *totals = plan->carries.totals;
  if (!ds_trusts_totals(plan))
    ds_run_phase(plan, DS_PHASE_REDUCE, plan->backend->reduce,
                 ds_plan_reduce_params(plan, own_seed(plan), totals));
  if (!known->bytes || ds_sends_totals_as_given(plan)) return;
  if (!plan->status && !ds_trusts_totals(plan)) ds_keep(plan, ds_check_shard_totals(plan));
  if (!plan->status)
    ds_keep(plan,
            plan->backend->load(&plan->worker, totals, known->on_device, plan->arguments.scans));
}

// Under the other strategies, a scan of the shard alone gives its totals.
static void scan_alone(distscan_plan *plan) {
  void *totals = plan->carries.totals;
  ds_params params = ds_plan_params(plan, own_seed(plan), totals);
  if (ds_checks_in_parts(plan))
    params.negated_overflow = &plan->carries.overflows[1];
  else if (!ds_leads(plan))
    params.check = DS_CHECK_NONE; // these are not the final sums yet
  ds_run_phase(plan, DS_PHASE_SCAN, plan->backend->scan, params);
}

// A float scan may end a rounding away from where the fold did. The reported total should be the
// last value written, but in the offsets form that must stay the next rank's offset.
static void scan_from_seeds(distscan_plan *plan) {
  const ds_carries *carries = &plan->carries;
  const ds_method *method = &plan->worker.method;
  const bool offsets = plan->description.given.form == DISTSCAN_OFFSETS && !method->many_offsets;
  ds_params params = ds_plan_params(
      plan, carries->seeds, offsets && plan->needs_totals ? carries->totals : carries->ends);
  params.append_end = offsets && !plan->needs_totals && !params.reverse && params.count > 0 &&
                      !method->segmented && !method->exact;
  ds_run_phase(plan, DS_PHASE_SCAN, plan->backend->scan, params);
  if (!params.append_end) complete_offsets(plan, carries->seeds, carries->ends);
}

static void apply_offset(distscan_plan *plan) {
  if (!ds_leads(plan))
    ds_run_phase(plan, DS_PHASE_FIXUP, plan->backend->fixup,
                 ds_plan_params(plan, plan->carries.seeds, plan->carries.ends));
  complete_offsets(plan, ds_offset_carry(plan), plan->carries.ends);
}

static void finish_output(distscan_plan *plan) {
  const distscan_strategy strategy = plan->description.given.strategy;
  if (!plan->needs_totals || strategy == DISTSCAN_STRATEGY_SEEDED)
    scan_from_seeds(plan);
  else if (strategy == DISTSCAN_STRATEGY_FIXUP)
    apply_offset(plan);
  else
    complete_offsets(plan, own_seed(plan), plan->carries.totals);
}

static void run_in_shards(distscan_plan *plan) {
  if (plan->needs_totals) {
    const bool is_seeded = plan->description.given.strategy == DISTSCAN_STRATEGY_SEEDED;
    (is_seeded ? reduce_unless_known : scan_alone)(plan);
    ds_begin_phase(plan, DS_PHASE_EXCHANGE);
    ds_exchange(plan);
    ds_end_phase(plan, DS_PHASE_EXCHANGE);
  }
  finish_output(plan);
}

// ---- Every run ----

static void run(distscan_plan *plan) {
  const ds_carries *carries = &plan->carries;
  const ds_buffer *buffers = plan->arguments.buffers;
  const uint64_t scans = plan->arguments.scans;
  transfer(plan, BRING_IN, DS_IN,
           ds_sends_totals_as_given(plan) ? DS_SHARD_TOTALS : DS_BUFFER_COUNT);
  if (!plan->status && buffers[DS_INITIALS].bytes)
    ds_keep(plan, plan->backend->load(&plan->worker, carries->opening,
                                      buffers[DS_INITIALS].on_device, scans));
  if (!plan->status && plan->description.given.check_associative)
    ds_keep(plan, ds_check_associativity(plan));
  switch (plan->flow) {
  case DS_FLOW_SHARDS: run_in_shards(plan); break;
  case DS_FLOW_PIPELINE: ds_run_pipeline(plan); break;
  case DS_FLOW_BLOCKS: ds_run_blocks(plan); break;
  case DS_FLOW_PEERS: ds_run_with_peers(plan); break;
  }
  store(plan, carries->finals, buffers[DS_FINALS].on_device, scans);
  store(plan, ds_offset_carry(plan), plan->arguments.given.offset_out, 1);
  transfer(plan, SEND_TO_DEVICE, DS_OUT, DS_IN);
}

void ds_start(distscan_plan *plan) {
  if (!plan->started) plan->status = DISTSCAN_SUCCESS;
  plan->started = plan->has_run = plan->in_flight = true;
  plan->foreseen = false;
  plan->unapplied = plan->description.given.strategy == DISTSCAN_STRATEGY_DEFERRED;
  for (int phase = 0; phase < DS_PHASE_COUNT; phase++) plan->timers[phase].ran = false;
  if (plan->description.check != DS_CHECK_NONE) // all ones is DISTSCAN_NO_OVERFLOW
    ds_keep(plan, plan->backend->fill(plan->carries.overflows, 0xFF, 2 * sizeof(uint64_t),
                                      plan->worker.stream));
  if (plan->arguments.scans > 0) run(plan);
}

// An output that has gone back to the caller has to make the trip again.
void ds_apply_offset(distscan_plan *plan) {
  const bool on_host = ds_is_on_host(&plan->arguments.buffers[DS_OUT]);
  const bool has_gone = !on_host || !plan->started;
  plan->in_flight = true;
  if (has_gone) transfer(plan, BRING_IN, DS_OUT, DS_OUT + 1);
  apply_offset(plan);
  if (has_gone) transfer(plan, on_host ? SEND_TO_HOST : SEND_TO_DEVICE, DS_OUT, DS_OUT + 1);
  if (has_gone && on_host) ds_keep(plan, plan->backend->finish(plan->worker.stream));
}
