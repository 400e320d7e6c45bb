#include "engine/planning.h"

#include <inttypes.h>

#include "engine/agreement.h"
#include "engine/buffers.h"
#include "engine/carries.h"
#include "engine/choice.h"
#include "engine/closed_form.h"
#include "engine/cyclic.h"
#include "engine/exchange.h"
#include "engine/method.h"
#include "engine/params.h"
#include "engine/peer_scan.h"
#include "engine/stored_carry.h"

distscan_status ds_open_plan(distscan_plan *plan, distscan_context *context,
                             const distscan_description *description, const ds_operator *op) {
  memset(plan, 0, sizeof *plan);
  plan->context = context, plan->backend = context->device.backend;
  plan->worker.device = &context->device;
  plan->worker.op = &plan->op, plan->worker.carry = &plan->description.carry;
  plan->workspace = context->spare;
  context->spare = (ds_workspace){0};
  const distscan_status status = ds_read_description(description, op, &plan->description);
  plan->shard.place =
      ds_place_of(&context->ranks, plan->description.given.reverse, context->ranks.rank);
  return status;
}

// ---- Making room, which needs no other rank ----

// A word of the look-back is known by the number of its launch, which wraps. A short run leaves a
// longer one's words behind, so they are cleared long before that.
static distscan_status reserve_look_back(distscan_plan *plan, size_t bytes, void *stream) {
  const bool is_worn = plan->passes > UINT32_MAX / 2 && stream == plan->worker.stream;
  if (is_worn || bytes > plan->workspace.rooms[DS_ROOM_LOOK_BACK].bytes)
    plan->zeroed_look_back = plan->passes = 0;
  distscan_status status = ds_reserve(plan->backend, &plan->workspace, DS_ROOM_LOOK_BACK, bytes);
  plan->worker.look_back = ds_room_of(plan, DS_ROOM_LOOK_BACK);
  const size_t zeroed = plan->zeroed_look_back;
  if (status || bytes <= zeroed) return status;
  status = plan->backend->fill((char *)plan->worker.look_back + zeroed, 0, bytes - zeroed, stream);
  plan->in_flight |= stream == plan->worker.stream;
  if (!status) plan->zeroed_look_back = bytes;
  return status;
}

static distscan_status reserve_scratch(distscan_plan *plan, void *stream) {
  ds_worker *worker = &plan->worker;
  if (plan->arguments.scans == 0) return DISTSCAN_SUCCESS;
  const ds_params params = ds_plan_params(plan, plan->carries.seeds, plan->carries.ends);
  const ds_scratch_bytes bytes = plan->flow == DS_FLOW_BLOCKS
                                     ? ds_scratch_for_blocks(plan)
                                     : plan->backend->scratch_for(worker, &params);
  const distscan_status status =
      ds_reserve(plan->backend, &plan->workspace, DS_ROOM_SCRATCH, bytes.scratch);
  worker->scratch = ds_room_of(plan, DS_ROOM_SCRATCH);
  return status ? status : reserve_look_back(plan, bytes.look_back, stream);
}

// The tags' lines, and then their kinds.
static distscan_status reserve_tags(distscan_plan *plan) {
  plan->tags = (ds_tags){0};
  if (!plan->worker.method.tags || plan->arguments.count == 0 || ds_trusts_totals(plan))
    return DISTSCAN_SUCCESS;
  const uint64_t tags = ds_divide_up(plan->arguments.count, plan->worker.tag_items);
  const distscan_status status =
      ds_reserve(plan->backend, &plan->workspace, DS_ROOM_TAGS, tags * (sizeof(ds_affine) + 1));
  ds_affine *lines = ds_room_of(plan, DS_ROOM_TAGS);
  if (!status) plan->tags = (ds_tags){.kinds = (uint8_t *)(lines + tags), .lines = lines};
  return status;
}

static distscan_status copy_starts(distscan_plan *plan) {
  distscan_arguments *a = &plan->arguments.given;
  if (!a->starts) return DISTSCAN_SUCCESS;
  const size_t bytes = (a->segments + 1) * sizeof *a->starts;
  const distscan_status status = ds_reserve(plan->backend, &plan->workspace, DS_ROOM_STARTS, bytes);
  if (!status) a->starts = memcpy(ds_room_of(plan, DS_ROOM_STARTS), a->starts, bytes);
  return status;
}

static distscan_status copy_parameters(distscan_plan *plan) {
  distscan_arguments *a = &plan->arguments.given;
  const size_t bytes = plan->description.user.parameter_size;
  if (!bytes) return DISTSCAN_SUCCESS;
  const distscan_status status =
      ds_reserve(plan->backend, &plan->workspace, DS_ROOM_PARAMETERS, bytes);
  if (!status) a->parameters = memcpy(ds_room_of(plan, DS_ROOM_PARAMETERS), a->parameters, bytes);
  return status;
}

static distscan_status take_in_carry(distscan_plan *plan, void *stream) {
  const size_t bytes = plan->arguments.scans * plan->description.carry.bytes;
  if (!plan->arguments.given.carry_in || bytes == 0) return DISTSCAN_SUCCESS;
  const distscan_status status =
      plan->backend->copy(plan->carries.opening, ds_stored_openings(plan), bytes, stream);
  return status ? status : plan->backend->finish(stream);
}

// The two streams' scans would share the workspace.
static distscan_status change_stream(distscan_plan *plan) {
  void *const earlier = plan->worker.stream;
  plan->worker.stream = plan->arguments.given.stream;
  return plan->in_flight && earlier != plan->worker.stream ? plan->backend->finish(earlier)
                                                           : DISTSCAN_SUCCESS;
}

// The CPU has no stream to hold up: its work is simply done by the time that a start returns.
static distscan_status check_enqueue_only(const distscan_plan *plan) {
  const distscan_context *context = plan->context;
  if (!plan->description.given.enqueue_only || context->device.ordinal < 0) return DISTSCAN_SUCCESS;
  if (ds_plan_exchanges(plan) && !context->nccl)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE,
                   "enqueue_only needs the NCCL exchange, since any other makes the host wait%s%s",
                   *context->why_mpi ? "; " : "", context->why_mpi);
  return DISTSCAN_SUCCESS;
}

static distscan_status make_room(distscan_plan *plan, void *stream) {
  ds_choose_exchange(plan);
  distscan_status status = change_stream(plan);
  if (!status) status = ds_stage_buffers(plan);
  if (!status) status = ds_choose_method(plan);
  if (!status) status = check_enqueue_only(plan);
  if (!status) status = reserve_tags(plan);
  if (!status)
    status = (plan->flow == DS_FLOW_BLOCKS ? ds_reserve_blocks : ds_reserve_exchange)(plan);
  if (!status) status = ds_lay_out_carries(plan, stream);
  if (!status) status = reserve_scratch(plan, stream);
  if (!status) status = copy_starts(plan);
  if (!status) status = copy_parameters(plan);
  if (!status && plan->arguments.given.carry_out) status = ds_reserve_stored_carry(plan);
  return status ? status : take_in_carry(plan, stream);
}

static distscan_status make_room_during_capture(distscan_plan *plan, bool blocks) {
  const distscan_description *d = &plan->description.given;
  if (blocks || !d->enqueue_only)
    return DS_BAD_ARGUMENT("the stream is being captured, so the scan cannot wait for it; make an "
                           "enqueue_only plan, and capture distscan_start");
  if (d->affine_base || plan->arguments.given.carry_in)
    return DS_BAD_ARGUMENT(
        "the stream is being captured, so it cannot take in a carry or an affine "
        "input; set the arguments before the capture");
  plan->workspace.may_be_captured = true; // and freeing would wait for the whole device
  ds_aside aside;
  distscan_status status = plan->backend->step_aside(&aside);
  if (!status) status = make_room(plan, aside.stream);
  if (!status) status = plan->backend->finish(aside.stream);
  plan->backend->step_back(&aside);
  return status;
}

static distscan_status make_room_now(distscan_plan *plan, bool blocks) {
  void *stream = plan->arguments.given.stream;
  return plan->backend->is_captured(stream) ? make_room_during_capture(plan, blocks)
                                            : make_room(plan, stream);
}

// The room for a block-cyclic array depends on what the other ranks say.
static distscan_status adopt_arguments(distscan_plan *plan, const distscan_arguments *arguments,
                                       bool blocks) {
  distscan_status status = ds_read_arguments(&plan->description, arguments, &plan->arguments);
  if (!status) status = ds_check_stored_carry(plan);
  if (!status) status = ds_consider_pipeline(plan);
  if (status) return status;
  plan->shard.first = plan->shard.run_first = plan->shard.run_end = plan->earlier.count;
  plan->flow = DS_FLOW_SHARDS;
  plan->why_not_peer = *plan->context->why_not_peer ? plan->context->why_not_peer
                                                    : "peers need a block-cyclic array";
  return plan->arguments.given.cyclic_block ? DISTSCAN_SUCCESS : make_room_now(plan, blocks);
}

// ---- With the other ranks ----

// In one cycle, or on one rank, the blocks lie as shards do.
static distscan_status settle_blocks(distscan_plan *plan, bool blocks) {
  const ds_ranks *ranks = &plan->context->ranks;
  if (ranks->count > 1 && ds_cycles_of(plan) > 1) plan->flow = DS_FLOW_BLOCKS;
  distscan_status status = ds_agree(ranks, ds_deal_blocks(plan));
  if (!status) status = ds_try_peers(plan);
  return status ? status : ds_agree(ranks, make_room_now(plan, blocks));
}

static distscan_status prepare_shifts(distscan_plan *plan) {
  const distscan_context *context = plan->context;
  if (!ds_uses_nccl(plan) ||
      (plan->flow != DS_FLOW_PIPELINE && plan->exchange.which != DISTSCAN_EXCHANGE_TREE))
    return DISTSCAN_SUCCESS;
  ds_aside aside;
  const bool is_captured = plan->backend->is_captured(plan->worker.stream);
  if (is_captured) plan->backend->step_aside(&aside); // for its mode; NCCL has a stream of its own
  const distscan_status status = ds_nccl_prepare_shifts(&context->ranks, context->nccl);
  if (is_captured) plan->backend->step_back(&aside);
  return status;
}

// Every rank knows the same here, so all fail alike.
static distscan_status check_whole_axis(const distscan_plan *plan) {
  const distscan_description *d = &plan->description.given;
  const distscan_arguments *a = &plan->arguments.given;
  const uint64_t whole = ds_whole_count(plan);
  if (a->starts && a->starts[a->segments] != whole)
    return DS_BAD_ARGUMENT("starts end at %" PRIu64
                           ", but the whole axis, over all ranks and runs, "
                           "has a length of %" PRIu64,
                           a->starts[a->segments], whole);
  if (a->carry_in && d->reverse && (d->segment_length || ds_locates(d->op)) &&
      plan->earlier.whole_count != whole)
    return DS_BAD_ARGUMENT("carry_in is of an axis of length %" PRIu64 ", not %" PRIu64 "; %s in "
                           "reverse needs count_after in every run",
                           plan->earlier.whole_count, whole,
                           d->segment_length ? "a segment_length" : "a scan for indexes");
  return DISTSCAN_SUCCESS;
}

distscan_status ds_set_arguments(distscan_plan *plan, distscan_status status,
                                 const distscan_arguments *arguments, bool blocks) {
  plan->workspace.may_be_captured |= plan->has_run && plan->description.given.enqueue_only;
  plan->agreed = plan->started = plan->has_run = plan->unapplied = false;
  if (!status) status = adopt_arguments(plan, arguments, blocks);
  if (status || !blocks || !ds_can_agree_with_total(plan)) {
    status = ds_agree_to_scan(plan, status, NULL);
    if (!status)
      status = plan->arguments.given.cyclic_block ? settle_blocks(plan, blocks)
                                                  : ds_place_shard(plan, NULL, NULL);
    if (!status) status = check_whole_axis(plan);
    if (!status) ds_choose_pipeline(plan), status = prepare_shifts(plan);
    if (!status && plan->description.given.affine_base)
      status = ds_agree(&plan->context->ranks, ds_open_closed_form(plan));
  }
  plan->has_arguments = !status;
  return status;
}

void ds_release_plan(distscan_plan *plan) {
  distscan_context *context = plan->context;
  const ds_backend *backend = plan->backend;
  if (plan->in_flight) backend->finish(plan->worker.stream);
  for (int phase = 0; phase < DS_PHASE_COUNT; phase++) {
    backend->forget(&plan->timers[phase].began);
    backend->forget(&plan->timers[phase].ended);
  }
  ds_workspace_release(backend, &plan->workspace, context->destroyed ? NULL : &context->spare);
}
