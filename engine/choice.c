#include "engine/choice.h"

#include <math.h>

#include "base/bounds.h"
#include "engine/params.h"

// A tree groups a float sum differently for each rank, and tells none of those after it.
static bool needs_every_total(const distscan_plan *plan) {
  return ds_needs_next_keys(&plan->description) || ds_has_rounded_offsets(plan);
}

void ds_choose_exchange(distscan_plan *plan) {
  const distscan_context *context = plan->context;
  const bool in_blocks = plan->flow == DS_FLOW_BLOCKS;
  const uint64_t carries = in_blocks ? ds_cycles_of(plan) : plan->arguments.scans;
  plan->exchange = ds_exchange_for(context, in_blocks, carries * plan->description.carry.bytes);
  if (plan->exchange.which == DISTSCAN_EXCHANGE_TREE && ds_uses_nccl(plan) &&
      needs_every_total(plan))
    plan->exchange = (ds_choice){DISTSCAN_EXCHANGE_NCCL, "this form needs every rank's total"};
  if (plan->flow == DS_FLOW_PEERS)
    plan->exchange = (ds_choice){DISTSCAN_EXCHANGE_PEER, "it was asked for"};
  else if (context->asked == DISTSCAN_EXCHANGE_PEER)
    plan->exchange.why = plan->why_not_peer;
}

// ---- The pipeline ----

// With more, the carries cost more than the pass that it saves.
enum { MAX_PIPELINED_CARRY_BYTES = 16 << 20, MIN_BANDS = 4, MAX_BANDS = 64 };

static const char *why_no_pipeline(const distscan_plan *plan) {
  const ds_arguments *arguments = &plan->arguments;
  if (ds_lines_of(arguments) == 1) return "a batch of several lines";
  if (plan->description.key_size || arguments->given.starts || arguments->groups)
    return "lines without keys, flags, starts or groups";
  if (plan->description.exact) return "a scan that is not exact";
  if (arguments->given.shard_totals) return "a scan without shard_totals";
  if (!plan->context->nccl && !ds_can_shift(&plan->context->ranks))
    return "a transport with send_receive";
  return NULL;
}

distscan_status ds_consider_pipeline(distscan_plan *plan) {
  const distscan_exchange asked = plan->context->asked;
  const distscan_strategy strategy = plan->description.asked_strategy;
  const char *lacking = why_no_pipeline(plan);
  const bool is_free =
      strategy == DISTSCAN_STRATEGY_DEFAULT &&
      (asked == DISTSCAN_EXCHANGE_AUTO || asked >= DISTSCAN_EXCHANGE_TREE) &&
      plan->arguments.scans * plan->description.carry.bytes <= MAX_PIPELINED_CARRY_BYTES;
  const bool must = strategy == DISTSCAN_STRATEGY_PIPELINED;
  plan->may_pipeline =
      (must || is_free) && !lacking && ds_plan_exchanges(plan) && plan->arguments.scans > 0;
  return must && lacking ? DS_BAD_ARGUMENT("the pipelined strategy needs %s", lacking)
                         : DISTSCAN_SUCCESS;
}

// Rough figures. Only the first of a GPU's is measured.
typedef struct speeds {
  double memory, network; // in bytes a second
  double handoff;         // in seconds, from one rank's kernel to the next one's
} speeds;

static speeds speeds_of(const distscan_context *context) {
  if (!context->least_ranks_on_gpu) return (speeds){20e9, 5e9, 10e-6};
  return context->nccl ? (speeds){2.7e12, 20e9, 15e-6} : (speeds){2.7e12, 5e9, 40e-6};
}

// The last device starts a band late for each before it. More bands shorten that wait, and each
// costs a handoff.
void ds_choose_pipeline(distscan_plan *plan) {
  if (!plan->may_pipeline) return;
  const ds_description *description = &plan->description;
  const speeds s = speeds_of(plan->context);
  const double ranks = plan->context->ranks.count, lines = (double)plan->arguments.scans;
  const double devices = ranks / fmax(plan->context->least_ranks_on_gpu, 1);
  const double items = (double)(plan->shard.run_end - plan->shard.run_first) * lines / devices;
  const size_t read = description->op.in_size * (ds_reads_coeffs(description) ? 2 : 1);
  const double reduce = items * (double)read / s.memory;
  const double scan = reduce + items * (double)description->op.out_size / s.memory;
  const double message = lines * (double)description->carry.bytes / s.network;

  const double best = sqrt((devices - 1) * (scan + message) / s.handoff);
  plan->bands = ds_at_most((uint64_t)fmin(fmax(round(best), MIN_BANDS), MAX_BANDS),
                           ds_most_bands(&plan->arguments));
  const double bands = (double)plan->bands;
  const double pipelined =
      (bands + devices - 1) * (scan + message) / bands + (bands + ranks - 1) * s.handoff;
  const double seeded = reduce + scan + ceil(log2(ranks)) * (message + s.handoff);
  if (pipelined >= seeded && description->asked_strategy != DISTSCAN_STRATEGY_PIPELINED) return;
  plan->flow = DS_FLOW_PIPELINE;
  plan->exchange.why = "a pipeline only hands carries to the next rank";
}
