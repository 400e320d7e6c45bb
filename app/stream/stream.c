#include "app/stream/stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "app/common/progress.h"
#include "app/common/threads.h"
#include "app/stream/memory.h"
#include "app/stream/slot.h"
#include "app/verify/verify.h"
#include "base/element.h"

typedef struct stream {
  job *j;
  slot slots[OVERLAPPED_SLOTS];
  distscan_plan *plan;
  void *carry; // from round to round; NULL if each strip takes one
  size_t carry_bytes;
  history verified;
  axis_starts starts;
} stream;

// ---- Choosing the rounds ----

// What a column costs, at most, in the library and in the verifier.
enum { CARRY_BYTES = 512, EXACT_CARRY_BYTES = 2688, TALLY_BYTES = 512 };

static distscan_status need_context(job *j) {
  return j->context ? DISTSCAN_SUCCESS : open_context(MPI_COMM_WORLD, j->o, &j->context);
}

static demand demand_of(const job *j) {
  demand need = {.rows = j->in->array.stored.count / row_items(&j->view),
                 .row_items = row_items(&j->view),
                 .reverse = j->o->reverse,
                 .slot_bytes = slot_bytes(j),
                 .other_bytes = inserts_starts(j) ? 2 * ds_size_of(j->scan.out_dtype) : 0,
                 .carry_bytes =
                     (uint64_t)(ds_sums_exactly(&j->scan) ? EXACT_CARRY_BYTES : CARRY_BYTES) +
                     (j->o->verify ? TALLY_BYTES : 0),
                 // Each chunk unpacks up to a band more than it needs.
                 .least_items = 4 * j->in->array.band_bytes / ds_size_of(j->in->array.stored.dtype),
                 .memory = j->memory / 2, // the rest is for spools and HDF5's cache
                 .fill_memory = j->o->memory || j->o->resume, // each round then ends in a sync
                 .done = j->start.done};
  share_from_rank_0(&need, sizeof need);
  return need;
}

static distscan_status prepare_for_strips(job *j) {
  const double began = ds_now();
  distscan_status status = source_expect_strips(j->in);
  operand *const beside[] = {&j->beside.keys, &j->beside.coeffs};
  for (size_t i = 0; i < DS_LENGTH(beside) && !status; i++)
    if (!beside[i]->along_axis) status = source_expect_strips(&beside[i]->from);
  j->log.seconds[PHASE_READ] += ds_now() - began;
  return status;
}

// A round that is to be resumed from must be written before the next one changes the carry.
static bool may_overlap(const job *j) {
  return !j->o->resume && !(j->parts.count > 1 && j->o->in_format->opens_on_main_thread);
}

// The threads that read and write take a core each.
static void leave_cores_for_files(const job *j) {
  if (j->o->threads) return;
  distscan_context_set_threads(j->context, 0);
  const int left = info_of(j->context).threads - (OVERLAPPED_SLOTS - 1);
  if (j->rounds.slots > 1) distscan_context_set_threads(j->context, left > 1 ? left : 1);
}

static distscan_status size_rounds(job *j) {
  demand need = demand_of(j), modest = need;
  modest.memory = ds_at_most(need.memory, USUAL_MEMORY / 2);
  if (fits_one_round(&modest)) {
    j->rounds = plan_rounds(&modest, false, false);
    return DISTSCAN_SUCCESS;
  }
  ds_begin_span(&j->times.setup, "setup");
  distscan_status status = need_context(j);
  ds_end_span(&j->times.setup);
  if (status) return status;
  need.memory = ds_at_most(need.memory, device_memory(j->context));
  const bool on_gpu = on_any_rank(info_of(j->context).backend == DISTSCAN_BACKEND_CUDA);
  const bool overlaps =
      may_overlap(j) && (on_gpu || !on_any_rank(usable_cores() < 2 * j->ranks_on_node));
  if (plan_rounds(&need, overlaps && ranks_work_alone(j), on_gpu).strips > 1)
    status = prepare_for_strips(j);
  j->rounds = plan_rounds(&need, overlaps && ranks_work_alone(j), on_gpu);
  leave_cores_for_files(j);
  return status;
}

// Collective. Fails as unavailable, with the reason, unless the peers can serve this pass.
static distscan_status find_peer_block(const job *j, distscan_options scan, uint64_t *block) {
  if (ds_has_many_offsets(&scan))
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "peers serve neither segments nor an axis");
  const distscan_description description = ds_description_in(&scan);
  distscan_plan *plan = NULL;
  distscan_status status = distscan_prepare(j->context, &description, &plan);
  if (!status) status = distscan_peer_block(plan, block);
  distscan_plan_destroy(plan);
  if (status == DISTSCAN_ERROR_ARGUMENT) return DISTSCAN_ERROR_UNAVAILABLE;
  const bool has_room = !j->o->memory && !needs_carry(&j->rounds); // the array is small
  if (status || *block <= j->rounds.most_rows || has_room) return status;
  return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "--memory is too small for a block of the peers");
}

// Each round is then one cycle of a block-cyclic array.
static distscan_status deal_to_peers(job *j) {
  distscan_status status = need_context(j);
  if (status || *info_of(j->context).why_not_peer) return status; // which has been said
  distscan_options scan = j->scan;
  if (!j->o->strategy && !scan.affine_base) scan.strategy = DISTSCAN_STRATEGY_SEEDED;
  uint64_t block = 0;
  status = find_peer_block(j, scan, &block);
  if (!status) j->scan = scan, deal_in_blocks(&j->rounds, block);
  if (status != DISTSCAN_ERROR_UNAVAILABLE) return status;
  snprintf(j->why_not_peer, sizeof j->why_not_peer, "%s", distscan_last_error());
  if (world_rank() == 0) say("not using the peer exchange: %s", j->why_not_peer);
  return DISTSCAN_SUCCESS;
}

distscan_status choose_rounds(job *j) {
  const distscan_status status = size_rounds(j);
  *j->why_not_peer = '\0';
  return status || j->o->exchange != DISTSCAN_EXCHANGE_PEER ? status : deal_to_peers(j);
}

// ---- Scanning and verifying one chunk ----

static distscan_options options_for(const job *j, const slot *s) {
  distscan_options scan = j->scan;
  scan.inner = s->part.width;
  scan.coeffs = s->coeffs;
  *(scan.key_dtype ? &scan.keys : &scan.flags) = s->keys;
  return scan;
}

static bool begins_strip(const job *j, const slot *s) {
  return headway_before(&j->rounds, s->round).rows == 0;
}

static distscan_status need_plan(stream *run) {
  if (run->plan) return DISTSCAN_SUCCESS;
  distscan_description description = ds_description_in(&run->j->scan);
  if (!run->j->o->strategy && description.strategy == DISTSCAN_STRATEGY_SEEDED)
    description.strategy = DISTSCAN_STRATEGY_DEFAULT; // so that it may choose the pipeline
  const distscan_status status = need_context(run->j);
  return status ? status : distscan_prepare(run->j->context, &description, &run->plan);
}

static distscan_status set_chunk(stream *run, const slot *s) {
  const job *j = run->j;
  const uint64_t shape[] = {s->part.rows, s->part.width}, after = rows_after(&j->rounds, s->round);
  const distscan_arguments arguments = {.size = sizeof arguments,
                                        .dimensions = 2,
                                        .shape = shape,
                                        .in = j->scan.affine_base ? NULL : s->in,
                                        .out = s->out,
                                        .keys = s->keys,
                                        .coeffs = s->coeffs,
                                        .carry_in = begins_strip(j, s) ? NULL : run->carry,
                                        .carry_out = after > 0 ? run->carry : NULL,
                                        .carry_bytes = run->carry_bytes,
                                        .count_after = after,
                                        .next_keys = s->has_next_keys ? s->next_keys : NULL,
                                        .cyclic_block = block_in_round(&j->rounds, s->round)};
  return distscan_set_arguments(run->plan, &arguments);
}

// Collective. What an empty scan comes to.
static distscan_status find_start(const job *j, distscan_value *start) {
  distscan_options empty = {.size = sizeof empty,
                            .dtype = j->scan.dtype,
                            .out_dtype = j->scan.out_dtype,
                            .op = j->scan.op,
                            .init = j->scan.init};
  distscan_result result = {.size = sizeof result};
  const distscan_status status = distscan_scan(j->context, NULL, NULL, 0, &empty, &result);
  *start = result.total;
  return status;
}

static distscan_status advise_on_overflow(const job *j) {
  const bool can_widen = ds_size_of(j->scan.out_dtype) < sizeof(int64_t);
  return DS_FAIL(DISTSCAN_ERROR_OVERFLOW, "%s; %spass --wrap to let it wrap", distscan_last_error(),
                 can_widen ? "choose a wider --out-dtype, or " : "");
}

static distscan_status report_overflow(const job *j, uint64_t index) {
  ds_set_error("the scan overflows %s at index %" PRIu64, distscan_dtype_name(j->scan.out_dtype),
               inserts_starts(j) ? index_with_starts(&j->view, j->o->reverse, index) : index);
  return advise_on_overflow(j);
}

// A later strip may overflow in an earlier row, so with strips the scan goes on.
static distscan_status take_overflow(stream *run, const chunk *part, uint64_t index) {
  job *j = run->j;
  if (j->rounds.strips == 1) {
    j->overflow_index = index;
    return inserts_starts(j) ? report_overflow(j, index) : advise_on_overflow(j);
  }
  index = index / part->width * part->row_items + part->first_column + index % part->width;
  if (j->overflow_index == DISTSCAN_NO_OVERFLOW || (index > j->overflow_index) == j->o->reverse)
    j->overflow_index = index;
  return DISTSCAN_SUCCESS;
}

static distscan_status run_plan(job *j, slot *s, distscan_plan *plan, distscan_result *result) {
  const distscan_status status = run_and_log(plan, &j->log, &s->log, result);
  memcpy(&j->total, result->total_bytes, sizeof j->total);
  if (s->round > 0) return status;
  distscan_plan_info info = {.size = sizeof info};
  distscan_describe_plan(plan, &info);
  j->log.strategy = info.strategy, j->log.exchange = info.exchange;
  snprintf(j->log.why_exchange, sizeof j->log.why_exchange, "%s",
           *j->why_not_peer ? j->why_not_peer : info.why_exchange);
  j->log.first = s->part.first_row * s->part.row_items;
  memcpy(&j->log.offset, result->offset_bytes, sizeof j->log.offset);
  return status;
}

static distscan_status verify_chunk(stream *run, slot *s, const distscan_options *scan) {
  const claim scanned = {.options = scan,
                         .in = s->in,
                         .out = s->out,
                         .first = s->part.first_row,
                         .count = s->part.rows,
                         .total = &run->j->total,
                         .rounded_twice = scan->strategy == DISTSCAN_STRATEGY_FIXUP,
                         .earlier = run->carry ? &run->verified : NULL,
                         .first_column = s->part.first_column,
                         .columns_left_out = s->part.row_items - s->part.width};
  ds_begin_span(&s->log.steps[STEP_VERIFY], "verify");
  const distscan_status status = verify(MPI_COMM_WORLD, &scanned);
  ds_end_span(&s->log.steps[STEP_VERIFY]);
  return status;
}

// A part of a float64 sum is the difference of two outputs, so it may be twice their size.
static bool may_be_rounded(const job *j, const slot *s) {
  const distscan_dtype dtype = j->scan.out_dtype;
  const bool in_parts = dtype == DISTSCAN_FLOAT64 && ds_accumulates(j->scan.op);
  const double limit = ldexp(1, ds_significand_bits(dtype) - in_parts);
  const uint64_t count = (s->part.rows + (j->scan.form == DISTSCAN_OFFSETS)) * s->part.width;
  bool found = false;
  for (uint64_t i = 0; i < count; i++) {
    const double size = fabs(ds_real_at(dtype, s->out, i));
    found |= size >= limit && (isfinite(size) || ds_accumulates(j->scan.op));
  }
  return found;
}

// The library sees the scans of several outers as the segments of one.
static void count_along_axis(const job *j, const slot *s) {
  int64_t *indexes = s->out;
  for (uint64_t i = 0; has_many_scans(&j->view) && i < s->part.rows * s->part.width; i++)
    if (indexes[i] > 0) indexes[i] %= (int64_t)j->view.length;
}

// Collective, and agreed.
static distscan_status scan_chunk(stream *run, slot *s) {
  job *j = run->j;
  const distscan_options scan = options_for(j, s);
  if (begins_strip(j, s)) run->verified.rounds = 0;
  distscan_result result = {.size = sizeof result};
  ds_begin_span(&s->log.steps[STEP_SETUP], "setup");
  distscan_status status = need_plan(run);
  if (!status) status = set_chunk(run, s);
  if (!status && s->round == 0 && inserts_starts(j)) status = find_start(j, &run->starts.value);
  ds_end_span(&s->log.steps[STEP_SETUP]);
  if (!status) status = run_plan(j, s, run->plan, &result);
  if (status == DISTSCAN_ERROR_OVERFLOW) return take_overflow(run, &s->part, result.overflow_index);
  if (!status && j->in->array.holds_integers && !j->may_be_rounded)
    j->may_be_rounded = may_be_rounded(j, s);
  const bool verifies = j->o->verify && j->overflow_index == DISTSCAN_NO_OVERFLOW;
  if (!status && verifies) status = verify_chunk(run, s, &scan);
  if (!status && ds_locates(scan.op)) count_along_axis(j, s);
  return status;
}

// ---- The rounds, one after another or overlapped ----

static double bytes_to_scan(const job *j) {
  return (double)count_items(&j->rounds) * (double)ds_size_of(j->scan.dtype);
}

static void finish_round(job *j, const slot *s) {
  add_round(&j->log, &s->log);
  if (j->rounds_run < MAX_TRACED_ROUNDS) j->times.rounds[j->rounds_run] = s->log;
  j->rounds_run++;
  progress_show(bytes_to_scan(j) * (double)(s->round + 1) / (double)count_rounds(&j->rounds));
}

// Collective. The last round is left to the end of the pass.
static distscan_status keep_round(const stream *run, uint64_t round, distscan_status status) {
  job *j = run->j;
  if (!j->o->resume || round + 1 == count_rounds(&j->rounds)) return status;
  const checkpoint reached = {j->start.pass, headway_before(&j->rounds, round + 1),
                              j->overflow_index, on_any_rank(j->may_be_rounded),
                              j->out.file.target == j->output};
  status = sink_sync(&j->out, status);
  return status ? status
                : resume_save(&j->kept, &reached, run->carry,
                              reached.done.rows ? run->carry_bytes : 0);
}

// A failed write comes to light with the next read, so that the ranks meet once a round.
static distscan_status run_in_turn(stream *run) {
  job *j = run->j;
  slot *s = run->slots;
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t round = 0; round < count_rounds(&j->rounds); round++) {
    status = agree(slot_read(j, s, round, status));
    if (!status) status = scan_chunk(run, s);
    if (status) return status;
    status = keep_round(run, round, slot_write(j, s, &run->starts));
    finish_round(j, s);
  }
  return agree(status);
}

// Scanning is last because that one stays on this thread, which alone may call MPI.
typedef enum duty { WRITING, READING, SCANNING, DUTY_COUNT } duty;

typedef struct task {
  stream *run;
  duty doing;
  uint64_t round; // out of range while the pipeline fills and drains
  distscan_status status;
  char message[DS_MESSAGE_BYTES];
} task;

static void do_task(task *t) {
  job *j = t->run->j;
  slot *s = &t->run->slots[t->round % OVERLAPPED_SLOTS];
  if (t->round >= count_rounds(&j->rounds)) return;
  switch (t->doing) {
  case READING: t->status = slot_read(j, s, t->round, DISTSCAN_SUCCESS); break;
  case SCANNING: t->status = scan_chunk(t->run, s); break;
  default: t->status = slot_write(j, s, &t->run->starts);
  }
  if (t->status) snprintf(t->message, sizeof t->message, "%s", distscan_last_error());
}

// A library that takes the output's elements may be the input's too, and is not safe for two
// threads.
static bool reader_writes(const job *j) { return j->out.file.kind && j->out.file.kind->put; }

static void *do_tasks(void *argument) {
  task *t = argument;
  if (t->doing == READING && reader_writes(t->run->j)) do_task(&t[WRITING - READING]);
  do_task(t);
  return NULL;
}

static distscan_status run_overlapped(stream *run) {
  const int first = reader_writes(run->j) ? READING : WRITING;
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t step = 0; step < count_rounds(&run->j->rounds) + 2 && !status; step++) {
    task tasks[DUTY_COUNT] = {{.run = run, .doing = WRITING, .round = step - 2},
                              {.run = run, .doing = READING, .round = step},
                              {.run = run, .doing = SCANNING, .round = step - 1}};
    run_together(do_tasks, &tasks[first], sizeof *tasks, DUTY_COUNT - first);
    if (step >= 2) finish_round(run->j, &run->slots[(step - 2) % OVERLAPPED_SLOTS]);
    for (const task *t = tasks; t < tasks + DUTY_COUNT; t++)
      if (t->status) status = DS_FAIL(t->status, "%s", t->message);
    if (!tasks[SCANNING].status) status = agree(status);
  }
  return status;
}

static distscan_status allocate_stream(stream *run) {
  const job *j = run->j;
  const schedule *rounds = &j->rounds;
  distscan_status status = DISTSCAN_SUCCESS;
  for (int i = 0; i < rounds->slots && !status; i++) status = slot_allocate(j, &run->slots[i]);
  run->starts.dtype = j->scan.out_dtype;
  if (!status && inserts_starts(j) && rounds->rows > 0)
    status = allocate_elements(
        j->scan.out_dtype, most_rows_with_starts(&j->view, rounds->most_rows) * rounds->most_width,
        &run->starts.room);
  if (status || !needs_carry(rounds)) return status;
  const distscan_description description = ds_description_in(&j->scan);
  run->carry_bytes = distscan_carry_size(&description, rounds->most_width);
  // A bad description has a size of 0, and the plan then says what is wrong.
  status = allocate_elements(DISTSCAN_UINT8, run->carry_bytes, &run->carry);
  // The library checks it.
  if (!status && rounds->done.rows > 0)
    memcpy(run->carry, j->kept.carry, ds_at_most(run->carry_bytes, j->kept.carry_bytes));
  return status || !j->o->verify ? status : history_allocate(&run->verified, rounds->most_width);
}

distscan_status run_rounds(job *j) {
  stream run = {.j = j};
  distscan_status status = agree(allocate_stream(&run));
  progress_begin("scanning", bytes_to_scan(j));
  if (!status) status = j->rounds.slots > 1 ? run_overlapped(&run) : run_in_turn(&run);
  progress_end();
  if (!status && j->overflow_index != DISTSCAN_NO_OVERFLOW)
    status = report_overflow(j, j->overflow_index);

  for (int i = 0; i < OVERLAPPED_SLOTS; i++) slot_release(j, &run.slots[i]);
  distscan_plan_destroy(run.plan);
  free(run.carry);
  free(run.verified.state);
  free(run.starts.room);
  return status;
}
