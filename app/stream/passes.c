#include "app/stream/passes.h"

#include <inttypes.h>
#include <unistd.h>

#include "app/formats/formats.h"
#include "app/stream/describe.h"
#include "app/stream/results.h"
#include "app/stream/stream.h"
#include "app/stream/targets.h"

// ---- Where a pass writes ----

// Only a file whose elements have their places can be taken up again in the middle.
static bool writes_output_itself(const job *j, const output_file *file) {
  const options *o = j->o;
  const bool is_plain_table =
      j->track_count == 1 && !has_groups(o) && !o->table.appends && !o->table.decimals;
  return !o->output_for_each && is_plain_table &&
         (!o->resume || (has_places(file) && !file->kind->dataset));
}

// It is opened as the output is, with the same access, and is never committed.
static distscan_status open_stage_file(const job *j, stage *s) {
  return j->o->resume ? target_open_kept(j->first_file, REPLACES,
                                         path_of_pass(&j->kept, j->start.pass).text, &s->file)
                      : target_open(j->first_file, REPLACES, &s->file);
}

// Collective. A stage lies beside the output, where every rank can reach it and there is likely to
// be room. With no such place, or if rank 0 is to hold it anyway, that rank spools it.
static distscan_status aim_at_stage(job *j, stage *s) {
  sink *out = &j->out;
  out->file = (output_file){"a stage", &raw_format, .stored = output_layout(j)};
  out->spooled.room = j->in->array.spooled.room;
  out->is_scratch = !j->o->resume && j->ranks_on_node == world_size();
  if (!j->o->resume && (j->table || !*j->first_file)) return DISTSCAN_SUCCESS;
  out->file.target = &s->file;
  const distscan_status status =
      agree(world_rank() == 0 ? open_stage_file(j, s) : DISTSCAN_SUCCESS);
  if (!status) share_target(&s->file);
  return status;
}

// Collective. With no `held`, it is a file.
static distscan_status read_from_stage(job *j, const char *path, spool *held, stage *s) {
  const layout stored = output_layout(j);
  snprintf(s->path.text, sizeof s->path.text, "%s", path);
  const distscan_status status = held ? source_of_spool(j->in->array.name, &stored, held, &s->from)
                                      : source_of_file(s->path.text, &stored, &s->from);
  s->from.array.holds_integers = j->in->array.holds_integers;
  return status;
}

// ---- One pass ----

// The library's index may be of sorted elements; and a table's overflow is told by its column.
static distscan_status tell_overflow(job *j, const track *t) {
  const options *o = j->o;
  if (!has_groups(o) && (!t->column || (!t->column->is_decimal && j->table->column_count == 1)))
    return DISTSCAN_ERROR_OVERFLOW;
  uint64_t row = ds_at_most(j->overflow_index, j->in->array.stored.count - 1);
  const distscan_status status = agree(
      world_rank() == 0 && has_groups(o) ? find_row(&j->groups, row, &row) : DISTSCAN_SUCCESS);
  if (status) return status;
  share_from_rank_0(&row, sizeof row);
  if (!t->column)
    return DS_FAIL(DISTSCAN_ERROR_OVERFLOW,
                   "the %s overflows %s at index %" PRIu64 "; see --out-dtype and --wrap",
                   distscan_op_name(o->op), distscan_dtype_name(j->scan.out_dtype), row);
  return DS_FAIL(
      DISTSCAN_ERROR_OVERFLOW, "the %s of %s overflows %s in row %" PRIu64 " of the data; %s",
      distscan_op_name(o->op), t->column->name,
      t->column->is_decimal ? "the 18 digits of a decimal" : distscan_dtype_name(j->scan.out_dtype),
      row + 1, t->column->is_decimal ? "pass --dtype float64" : "see --out-dtype and --wrap");
}

static distscan_status finish_sink(job *j) {
  const double began = ds_now();
  const distscan_status status = sink_finish(&j->out);
  add_writing(j, ds_now() - began);
  return status;
}

static void tell_where_it_resumes(const job *j) {
  const uint64_t count = j->in->array.stored.count;
  if (world_rank() == 0 && !j->o->quiet && j->kept.has_state && j->start.pass == j->kept.found.pass)
    say("resuming from %s, with %" PRIu64 " of %" PRIu64 " elements done in pass %" PRIu64,
        j->kept.folder, count - count_items(&j->rounds), count, j->start.pass + 1);
}

static distscan_status scan_into_sink(job *j, const track *t) {
  sink *out = &j->out;
  out->continues = j->start.done.strips > 0;
  distscan_status status = choose_rounds(j);
  if (!status && out->file.target && !out->continues)
    status = agree(world_rank() == 0 ? target_restart(out->file.target) : DISTSCAN_SUCCESS);
  const bool in_order = j->rounds.strips == 1 && (!j->o->reverse || j->rounds.rounds_in_strip == 1);
  if (!status && out->file.kind) status = sink_open(in_order, out);
  if (status) return status;
  tell_where_it_resumes(j);
  status = run_rounds(j);
  if (status == DISTSCAN_ERROR_OVERFLOW) return tell_overflow(j, t);
  return status || !out->file.kind ? status : finish_sink(j);
}

// Sets the track's result.
static distscan_status run_pass(job *j, track *t, bool is_last_axis, stage *next) {
  const options *o = j->o;
  const output_name name = o->output ? name_output(o, 0) : (output_name){""};
  if (o->output)
    j->out.file = (output_file){name.text, o->out_format, j->output, output_layout(j),
                                .from = provenance_of(j, 0)};
  const bool is_staged = !is_last_axis || (o->output && !writes_output_itself(j, &j->out.file));
  j->out.verified = o->verify;
  t->result = is_staged ? &next->from : NULL;
  distscan_status status = is_staged ? aim_at_stage(j, next) : DISTSCAN_SUCCESS;
  if (!status) status = scan_into_sink(j, t);
  if (!status && is_staged)
    status =
        read_from_stage(j, next->file.temporary, j->out.file.target ? NULL : &j->out.spooled, next);
  sink_close(&j->out);
  return status;
}

// An earlier run has finished it. Its stage is gone if that run has finished the next one too.
static distscan_status skip_pass(job *j, track *t, bool is_last_axis, stage *next) {
  t->result = &next->from;
  if (is_last_axis || j->start.pass + 1 == j->kept.found.pass)
    return read_from_stage(j, path_of_pass(&j->kept, j->start.pass).text, NULL, next);
  return read_from_stage(j, "", &(spool){0}, next);
}

// ---- All of them ----

static void warn_of_rounding(const job *j, const track *t) {
  if (!t->in.array.holds_integers || !on_any_rank(j->may_be_rounded) || world_rank() != 0) return;
  say("warning: %s: its integers are scanned as %s, and some results are so large that they may be "
      "rounded%s",
      t->in.array.name, distscan_dtype_name(j->scan.out_dtype),
      j->scan.out_dtype == DISTSCAN_FLOAT64 ? "" : "; see --out-dtype");
}

// The last pass is never kept as finished, so that a run always has a round to report on.
static distscan_status keep_pass(job *j, bool follows_another_axis) {
  const uint64_t pass = j->start.pass;
  if (!j->o->resume || pass + 1 == count_passes(j)) return DISTSCAN_SUCCESS;
  const checkpoint reached = {pass + 1, .overflow_index = DISTSCAN_NO_OVERFLOW,
                              .may_be_rounded = on_any_rank(j->may_be_rounded)};
  const distscan_status status = resume_save(&j->kept, &reached, NULL, 0);
  if (!status && follows_another_axis && world_rank() == 0)
    unlink(path_of_pass(&j->kept, pass - 1).text);
  return status;
}

static distscan_status run_track(job *j, track *t) {
  const int passes = passes_in_track(j->o);
  const checkpoint *found = &j->kept.found;
  distscan_status status = DISTSCAN_SUCCESS;
  j->may_be_rounded = false;
  for (int axis = 0; axis < passes && !status; axis++) {
    const uint64_t pass = (uint64_t)((t - j->tracks) * passes + axis);
    const bool goes_on = pass == found->pass && (pass > 0 || found->done.strips > 0);
    j->start = goes_on ? *found : (checkpoint){pass, .overflow_index = DISTSCAN_NO_OVERFLOW};
    j->overflow_index = j->start.overflow_index;
    j->may_be_rounded |= j->start.may_be_rounded && (axis > 0 || j->start.done.strips > 0);
    j->in = axis == 0 ? &t->in : t->result;
    status = describe_pass(j, t, j->o->written.axes.words[axis]);
    if (!status)
      status = (pass < found->pass ? skip_pass : run_pass)(j, t, axis + 1 == passes,
                                                           &t->stages[axis % 2]);
    source_release(j->in);
    if (axis > 0) close_stage(&t->stages[(axis - 1) % 2]);
    if (!status && pass >= found->pass) status = keep_pass(j, axis > 0);
  }
  if (!status) warn_of_rounding(j, t);
  return status;
}

// A sum is missing from its segment's first gap on, as it is for floats.
static options for_gaps(options o) {
  o.op = DISTSCAN_OR, o.init = NULL, o.exact = false;
  return o;
}

distscan_status run_passes(job *j) {
  const options *asked = j->o, gaps = for_gaps(*asked);
  distscan_status status = DISTSCAN_SUCCESS;
  for (track *t = j->tracks; t < j->tracks + j->track_count && !status; t++) {
    j->o = t->is_gaps ? &gaps : asked;
    status = run_track(j, t);
  }
  j->o = asked;
  return status;
}
