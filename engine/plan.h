#ifndef DS_ENGINE_PLAN_H
#define DS_ENGINE_PLAN_H

#include "comm/agree.h"
#include "engine/context.h"
#include "engine/phase.h"

// Where this rank's rows lie in the whole array, all counted in the order of the scan.
typedef struct ds_shard {
  uint64_t first;
  uint64_t run_first, run_end; // of all the ranks' rows; earlier and later runs have the rest
  int place;                   // of this rank
  int last_filled;             // the place of the last rank that has elements; 0 if none has
} ds_shard;

// A run's carries, in the device's memory. Kernels hand them on, so the host need not see them.
typedef struct ds_carries {
  uint64_t *overflows; // a kernel's overflow and negated_overflow
  // These three never change, and serve every scan.
  void *empty, *identity, *init;
  void *sample; // one element, for the test of associativity
  // The rest have a carry for each scan. Some are NULL, or one of the others; see carries.c.
  void *opening;   // what goes before the run: the init, the initials or a stored carry
  void *totals;    // of the shard: what this rank gives to the exchange
  void *seeds;     // all that precedes the shard
  void *ends;      // that and the shard
  void *finals;    // all that precedes the next run
  void *handed_on; // in a pipeline: the ends, which are the last rank's finals
  size_t mirrored_bytes;
} ds_carries;

// How a run gets each rank what precedes its elements.
typedef enum ds_flow {
  DS_FLOW_SHARDS,   // by the shards' totals
  DS_FLOW_PIPELINE, // see pipelining.h
  DS_FLOW_BLOCKS,   // see cyclic.h
  DS_FLOW_PEERS     // see peer_scan.h
} ds_flow;

// What a stored carry that was passed in says of itself.
typedef struct ds_earlier_runs {
  uint64_t count, whole_count, checksum;
} ds_earlier_runs;

typedef struct ds_phase_timer {
  ds_event began, ended;
  bool ran;
} ds_phase_timer;

struct distscan_plan {
  distscan_context *context;
  const ds_backend *backend;
  ds_description description;

  // Kept from one run to the next.
  ds_operator op; // as the worker's method needs it
  ds_worker worker;
  ds_workspace workspace;
  bool is_fitted, has_constants;
  size_t zeroed_look_back; // bytes
  uint64_t passes;         // since those were zeroed

  // These follow from the arguments.
  ds_arguments arguments;
  ds_earlier_runs earlier;
  ds_shard shard;
  ds_carries carries;
  ds_tags tags;
  bool has_arguments, opens_empty;
  bool needs_totals; // its seeds come from a fold, and not straight from the opening
  bool joins_lines;  // as the segments of one long scan
  ds_flow flow;
  ds_choice exchange;
  const char *why_not_peer;
  uint64_t bands; // of a pipeline

  // See agreement.h.
  bool agreed;
  bool may_pipeline;    // as this rank sees it and, after the agreement, as all do
  bool foreseen;        // the outcome is known from the agreement, so the ranks need not share it
  ds_carry whole_total; // as the agreement gave it

  bool started, has_run;
  bool in_flight;         // its stream may still hold work of the plan's
  bool unapplied;         // the output of a deferred scan still lacks its offset
  distscan_status status; // this rank's first failure since the start, kept for the wait
  char message[DS_MESSAGE_BYTES];

  bool timed;
  ds_phase_timer timers[DS_PHASE_COUNT];
};

static inline void *ds_room_of(const distscan_plan *plan, ds_room_id id) {
  return plan->workspace.rooms[id].at;
}

static inline uint64_t ds_whole_count(const distscan_plan *plan) {
  return plan->shard.run_end + plan->arguments.given.count_after;
}

// One scan whose carry is the operator's own.
static inline bool ds_is_plain(const distscan_plan *plan) {
  return !plan->arguments.many_offsets && !plan->description.exact && !plan->description.op.generic;
}

// The scans that the kernels see side by side.
static inline uint64_t ds_kernel_lines(const distscan_plan *plan) {
  return plan->joins_lines ? plan->arguments.inner : ds_lines_of(&plan->arguments);
}

static inline bool ds_plan_exchanges(const distscan_plan *plan) {
  return plan->context->ranks.count > 1 && !plan->description.given.affine_base;
}

static inline bool ds_is_cyclic(const distscan_plan *plan) {
  return plan->flow == DS_FLOW_BLOCKS || plan->flow == DS_FLOW_PEERS;
}

// Of a block-cyclic run, once the ranks have agreed.
static inline uint64_t ds_cycles_of(const distscan_plan *plan) {
  const uint64_t all = plan->shard.run_end - plan->shard.run_first;
  return all ? (all - 1) / plan->arguments.given.cyclic_block /
                       (uint64_t)plan->context->ranks.count +
                   1
             : 0;
}

static inline bool ds_uses_nccl(const distscan_plan *plan) {
  return plan->context->nccl && ds_plan_exchanges(plan) && !ds_is_cyclic(plan);
}

// The offsets form promises that a rank's last value is the next one's first.
static inline bool ds_has_rounded_offsets(const distscan_plan *plan) {
  return plan->description.given.form == DISTSCAN_OFFSETS &&
         DS_HAS(plan->description.op.traits, DS_ROUNDS) && ds_is_plain(plan);
}

// Whether the caller's totals spare it the reduce.
static inline bool ds_trusts_totals(const distscan_plan *plan) {
  return plan->arguments.buffers[DS_SHARD_TOTALS].bytes &&
         !plan->arguments.given.check_shard_totals;
}

// Whether its first pass starts from the opening, and so writes the final output.
static inline bool ds_leads(const distscan_plan *plan) {
  const distscan_strategy strategy = plan->description.given.strategy;
  if (!plan->needs_totals) return true;
  if (strategy == DISTSCAN_STRATEGY_FIXUP && plan->shard.place == 0) return true;
  return strategy != DISTSCAN_STRATEGY_SEEDED && plan->opens_empty &&
         plan->shard.first == plan->shard.run_first;
}

// All that precedes the shard.
static inline void *ds_offset_carry(const distscan_plan *plan) {
  return ds_leads(plan) ? plan->carries.opening : plan->carries.seeds;
}

// Whether these are one for each scan, and not one of the constants.
static inline bool ds_is_array(const distscan_plan *plan, const void *carries) {
  return (const char *)carries > (const char *)plan->carries.init;
}

// A product's finished values do not show an overflow, so the shard's own scan checks its part, and
// the fixup the offset's.
static inline bool ds_checks_in_parts(const distscan_plan *plan) {
  return plan->description.check != DS_CHECK_NONE && DS_HAS(plan->op.traits, DS_MULTIPLIES) &&
         plan->description.given.strategy == DISTSCAN_STRATEGY_FIXUP && !ds_leads(plan);
}

// A failure does not end a run. The plan keeps the first one, local steps after it are skipped,
// collective ones still happen, and the wait reports it on every rank.
void ds_keep(distscan_plan *plan, distscan_status status);
distscan_status ds_kept_failure(const distscan_plan *plan);

#endif
