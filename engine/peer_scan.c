#include "engine/peer_scan.h"

#include "engine/method.h"
#include "engine/params.h"
#include "engine/pass.h"

static const char *why_not_described(const distscan_plan *plan) {
  const ds_description *description = &plan->description;
  const distscan_description *d = &description->given;
  if (!plan->context->peers)
    return *plan->context->why_not_peer ? plan->context->why_not_peer
                                        : "the context does not have the peer exchange";
  if (description->exact) return "peers do not serve an exact sum";
  if (ds_reads_coeffs(description) && !description->op.generic && d->coeff_dtype != d->out_dtype)
    return "peers need coefficients of the output's type";
  return NULL;
}

static const ds_kernel *kernel_of(const distscan_plan *plan) {
  return &plan->worker.kernels[DS_KERNEL_SCAN];
}

static uint64_t waves_of(const distscan_plan *plan) {
  return (plan->shard.run_end - plan->shard.run_first - 1) / plan->arguments.given.cyclic_block + 1;
}

// A published total takes twice its size, and they lie interleaved in whole groups.
static bool fits_mailbox(const distscan_plan *plan) {
  const uint64_t totals = waves_of(plan) + (uint64_t)DS_MAX_POLLED * DS_INTERLEAVED_LANES;
  return totals <= (DS_MAILBOX_BYTES - DS_MAILBOX_HEADER - DS_LOOK_BACK_HEADER) / 2 /
                       DS_SEGMENTED_BYTES(plan->op.acc_size);
}

distscan_status ds_try_peers(distscan_plan *plan) {
  const ds_ranks *ranks = &plan->context->ranks;
  plan->why_not_peer = why_not_described(plan);
  if (!plan->why_not_peer && plan->shard.run_end == plan->shard.run_first)
    plan->why_not_peer = "the array is empty";
  if (plan->why_not_peer) return DISTSCAN_SUCCESS;
  const ds_flow otherwise = plan->flow;
  plan->flow = DS_FLOW_PEERS;
  distscan_status status = ds_agree(ranks, ds_choose_method(plan));
  if (status) return status;
  int divides = plan->arguments.given.cyclic_block % (uint64_t)kernel_of(plan)->tile_items == 0;
  status = ds_minimum(ranks, &divides, 1);
  if (!fits_mailbox(plan)) plan->why_not_peer = "there are too many blocks for the peers";
  if (!divides) plan->why_not_peer = "cyclic_block is no multiple of distscan_peer_block's";
  if (plan->why_not_peer) plan->flow = otherwise;
  return status;
}

// A wave is a tile for each block that this rank has on its GPU.
distscan_status ds_find_peer_block(distscan_plan *plan, uint64_t *block) {
  const ds_ranks *ranks = &plan->context->ranks;
  plan->arguments = (ds_arguments){.outer = 1, .inner = 1, .scans = 1};
  plan->flow = DS_FLOW_PEERS;
  const char *why = why_not_described(plan);
  distscan_status status = block ? ds_check_cyclic(&plan->description)
                                 : DS_BAD_ARGUMENT("the place for the block is NULL");
  if (!status)
    status = why ? DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "%s", why) : ds_choose_method(plan);
  status = ds_agree(ranks, status);
  if (status) return status;
  const int tile = kernel_of(plan)->tile_items;
  int least[] = {tile, -tile,
                 ds_share_of_blocks(&plan->worker, plan->context->sharing.ranks_on_gpu)};
  status = ds_minimum(ranks, least, DS_LENGTH(least));
  if (status) return status;
  if (least[0] != -least[1])
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "the ranks' GPUs have tiles of different sizes");
  *block = (uint64_t)tile * (uint64_t)least[2];
  return DISTSCAN_SUCCESS;
}

// ---- A run ----

// In the order of the scan.
static uint32_t first_wave(const distscan_plan *plan) {
  const ds_ranks *ranks = &plan->context->ranks;
  const uint64_t rank = (uint64_t)ranks->rank;
  if (!plan->description.given.reverse || plan->arguments.count == 0) return (uint32_t)rank;
  return (uint32_t)((waves_of(plan) - 1 - rank) % (uint64_t)ranks->count);
}

// If this GPU cannot write any more, the others time out.
static void abandon(distscan_plan *plan) {
  const distscan_context *context = plan->context;
  const uint64_t word = DS_PEER_FAILED + (uint64_t)context->ranks.rank;
  for (int rank = 0; rank < context->ranks.count; rank++)
    plan->backend->copy(context->peers->mailboxes[rank], &word, sizeof word, plan->worker.stream);
  context->peers->is_abandoned = true;
}

void ds_run_with_peers(distscan_plan *plan) {
  const distscan_context *context = plan->context;
  ds_peers *peers = context->peers;
  void *stream = plan->worker.stream;
  // Two streams' scans would share the mailbox.
  if (peers->is_busy && peers->busy_stream != stream)
    ds_keep(plan, plan->backend->finish(peers->busy_stream));
  peers->is_busy = true, peers->busy_stream = stream;
  // A total is known by the number of its run.
  if (++peers->runs == 0)
    ds_keep(plan, DS_FAIL(DISTSCAN_ERROR_COMMUNICATION,
                          "peers are limited to 2^32 runs; create a new context"));

  ds_params params = ds_plan_params(plan, plan->carries.opening, plan->carries.ends);
  params.waves = (ds_waves){.mailboxes = peers->table,
                            .own = peers->mailboxes[context->ranks.rank],
                            .items = plan->arguments.given.cyclic_block,
                            .timeout_ns = (uint64_t)context->timeout_seconds * 1000000000,
                            .delay_ns = context->peer_delay_ns,
                            .run = peers->runs,
                            .first = first_wave(plan),
                            .rank = context->ranks.rank,
                            .ranks = context->ranks.count,
                            .ranks_on_gpu = context->sharing.ranks_on_gpu};
  ds_run_phase(plan, DS_PHASE_SCAN, plan->backend->scan, params);
  if (!plan->status) ds_keep(plan, plan->backend->meet(&plan->worker, &params.waves));
  if (plan->status) abandon(plan);
}

distscan_status ds_finish_with_peers(distscan_plan *plan) {
  const distscan_context *context = plan->context;
  ds_peers *peers = context->peers;
  void *stream = plan->worker.stream;
  uint64_t word = 0;
  distscan_status status =
      plan->backend->copy(&word, peers->mailboxes[context->ranks.rank], sizeof word, stream);
  if (!status) status = plan->backend->finish(stream);
  peers->is_busy &= peers->busy_stream != stream;
  if (!status && !word) return DISTSCAN_SUCCESS;
  peers->is_abandoned = true;
  if (plan->status || status) return plan->status ? ds_kept_failure(plan) : status;
  if (word >= DS_PEER_FAILED)
    return DS_FAIL(DISTSCAN_ERROR_COMMUNICATION, "rank %d could not start its part of the scan",
                   (int)(word - DS_PEER_FAILED));
  return DS_FAIL(DISTSCAN_ERROR_COMMUNICATION,
                 "the peer exchange timed out: a rank did not answer within %d s",
                 context->timeout_seconds);
}
