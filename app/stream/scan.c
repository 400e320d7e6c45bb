#include "app/stream/scan.h"

#include <signal.h>
#include <stdlib.h>

#include "app/common/number.h"
#include "app/common/progress.h"
#include "app/files/cleanup.h"
#include "app/files/path.h"
#include "app/formats/formats.h"
#include "app/stream/job.h"
#include "app/stream/memory.h"
#include "app/stream/stream.h"

enum { OUTPUT, LOG, TRACE, TARGET_COUNT };
static const char *const roles[TARGET_COUNT] = {"output", "log", "trace"};

// The datasets of one HDF5 file do not overwrite each other.
static bool overwrites(const location *written, const char *read, const format *kind) {
  if (!read || is_standard_stream(read)) return false;
  if (!kind) kind = format_of_path(read);
  const location other = locate(read, kind);
  const char *ours = written->dataset, *theirs = other.dataset;
  return same_file(written->file, other.file) &&
         (!*ours || !*theirs ||
          strcmp(ours + strspn(ours, "/"), theirs + strspn(theirs, "/")) == 0);
}

// Only the output may replace the input.
static distscan_status check_targets(const options *o, const location places[TARGET_COUNT]) {
  static const char *const contents[] = {"input", "keys", "flags", "coefficients"};
  for (int id = 0; id < TARGET_COUNT; id++) {
    const char *path = places[id].file;
    if (!places[id].dataset) continue;
    const char *const read[] = {id == OUTPUT ? NULL : o->input, o->keys, o->flags, o->coeff};
    for (size_t i = 0; i < DS_LENGTH(read); i++)
      if (overwrites(&places[id], read[i], i == 0 ? o->in_format : NULL))
        return BAD_INPUT("%s: the %s would overwrite the %s", path, roles[id], contents[i]);
    for (int other = 0; other < id; other++)
      if (places[other].dataset && same_file(path, places[other].file))
        return BAD_INPUT("%s: the %s would overwrite the %s", path, roles[id], roles[other]);
  }
  return DISTSCAN_SUCCESS;
}

// Collective. Gives every rank the temporary name, and has each remove that file on a signal:
// mpirun kills the others outright as soon as one rank has died.
static void share_target(target *t) {
  share_from_rank_0(t->name, sizeof t->name);
  share_from_rank_0(t->temporary, sizeof t->temporary);
  if (world_rank() != 0 && *t->temporary) remove_on_signals(t->temporary);
}

// Collective.
static distscan_status open_targets(const options *o, target targets[TARGET_COUNT]) {
  const char *const names[] = {o->output, o->log, o->trace};
  location places[TARGET_COUNT] = {0}; // with no dataset, not even "", if there is no such target
  for (int id = 0; id < TARGET_COUNT; id++)
    if (names[id]) places[id] = locate(names[id], id == OUTPUT ? o->out_format : NULL);
  distscan_status status = DISTSCAN_SUCCESS;
  if (world_rank() == 0) status = check_targets(o, places);
  for (int id = 0; id < TARGET_COUNT && !status && world_rank() == 0; id++)
    if (names[id])
      status = target_open(places[id].file, *places[id].dataset ? EXTENDS : REPLACES, &targets[id]);
  status = agree(status);
  for (int id = 0; id < TARGET_COUNT && !status; id++) share_target(&targets[id]);
  return status;
}

static bool has_closed_form(const options *o, distscan_dtype dtype) {
  return !o->input && o->pattern != PATTERN_RANDOM && o->op == DISTSCAN_SUM &&
         !ds_is_float(dtype) && !o->method_named && !o->reverse && !o->keys && !o->flags &&
         !o->segment;
}

static distscan_status open_input(job *j) {
  const options *o = j->o;
  // A column of whole numbers is as good an input to a float operator as any.
  const bool real =
      ds_needs_floats(o->op) || has_real_coeffs(o, &j->beside) || (o->coeff && !o->input);
  const distscan_dtype likely = o->out_dtype || !real ? o->out_dtype : DISTSCAN_FLOAT64;
  if (!o->input) {
    distscan_dtype dtype = o->dtype ? o->dtype : likely;
    if (!dtype) dtype = DISTSCAN_INT64;
    j->in = generated_source(o->pattern, o->seed, dtype, o->count);
    return agree(check_pattern(o->pattern, dtype, o->count));
  }
  const read_request request = {
      o->input, o->in_format, o->dtype, j->memory, likely, o->table, .as_stored = o->no_decode};
  ds_span opening;
  ds_begin_span(&opening, "open");
  const distscan_status status = source_open(&request, &j->in, &j->beside.keys.from);
  ds_end_span(&opening);
  if (j->in.home == ON_RANK_0) j->times.spool = opening;
  j->log.seconds[PHASE_READ] = j->times.spool.seconds;
  return status;
}

// Integers are scanned as floats where the results have fractions, unless --out-dtype forbids it.
static distscan_status settle_input_type(job *j) {
  const options *o = j->o;
  if (o->out_dtype && !ds_is_float(o->out_dtype)) return DISTSCAN_SUCCESS;
  const bool is_float = ds_is_float(source_dtype(&j->in));
  bool real = o->op == DISTSCAN_LOGSUMEXP || has_real_coeffs(o, &j->beside);
  if (real) j->in.array.holds_integers = false; // so rounding is no surprise
  distscan_status status = DISTSCAN_SUCCESS;
  if (o->coeff && !is_float && !o->out_dtype) status = find_fractions(o, &j->beside, &real);
  if (status || is_float || !real) return status;
  return source_convert(&j->in, o->out_dtype ? o->out_dtype : DISTSCAN_FLOAT64);
}

// On rank 0. The output may replace the input, but not what else the input's file holds.
static distscan_status check_replacement(const job *j, const target *output) {
  if (!is_watched(j->in.array.files, output->final)) return DISTSCAN_SUCCESS;
  if (j->in.array.has_other_columns)
    return BAD_INPUT("%s: the output is one column, and would replace the input's other columns; "
                     "name another file with -o",
                     output->name);
  if (j->in.array.kind->has_datasets && j->o->out_format != j->in.array.kind)
    return BAD_INPUT("%s: the output would replace the input's whole file; name a dataset in it, "
                     "or another file",
                     output->name);
  return DISTSCAN_SUCCESS;
}

// On rank 0. Only an open dataset can tell which other files hold its elements.
static distscan_status check_other_files(const job *j, const target targets[TARGET_COUNT]) {
  const array_file *const read[] = {&j->in.array, &j->beside.keys.from.array,
                                    &j->beside.coeffs.from.array};
  for (int id = 0; id < TARGET_COUNT; id++)
    for (size_t i = id == OUTPUT; i < DS_LENGTH(read); i++)
      if (is_watched(read[i]->files, targets[id].final) &&
          !same_file(targets[id].final, read[i]->where.file))
        return BAD_INPUT("%s: the %s would overwrite a file that holds elements of %s",
                         targets[id].name, roles[id], read[i]->name);
  return DISTSCAN_SUCCESS;
}

// As numpy.cumsum, numpy.cumprod and numpy.minimum.accumulate have it.
static distscan_dtype default_out_dtype(distscan_op op, distscan_dtype dtype) {
  if (ds_is_float(dtype) || !ds_accumulates(op)) return dtype;
  if (op == DISTSCAN_LINEAR && dtype != DISTSCAN_BOOL) return dtype;
  return ds_is_signed_integer(dtype) || dtype == DISTSCAN_BOOL ? DISTSCAN_INT64 : DISTSCAN_UINT64;
}

// Fixup, where it loses nothing.
static distscan_strategy default_strategy(const distscan_options *scan) {
  if (ds_has_many_offsets(scan) || scan->op == DISTSCAN_LINEAR || ds_sums_exactly(scan))
    return DISTSCAN_STRATEGY_SEEDED;
  const bool rounds = ds_is_float(scan->dtype) && ds_accumulates(scan->op);
  return !rounds || (scan->op == DISTSCAN_SUM && scan->out_dtype == DISTSCAN_FLOAT64)
             ? DISTSCAN_STRATEGY_FIXUP
             : DISTSCAN_STRATEGY_SEEDED;
}

static distscan_status describe_scan(job *j) {
  const options *o = j->o;
  distscan_options *scan = &j->scan;
  *scan = (distscan_options){
      .size = sizeof *scan,
      .dtype = source_dtype(&j->in),
      .out_dtype = o->out_dtype ? o->out_dtype : default_out_dtype(o->op, source_dtype(&j->in)),
      .op = o->op,
      .form = inserts_starts(j) ? DISTSCAN_INCLUSIVE : o->form,
      .strategy = o->strategy,
      .check_overflow = !o->wrap,
      .init = o->init ? &j->init : NULL,
      .tile = o->tile,
      .chain = o->chain,
      .block_size = o->block_size,
      .reverse = o->reverse,
      .skip_nan = o->skip_nan,
      .exact = o->exact};
  if (has_closed_form(o, scan->dtype)) describe_as_affine(o->pattern, &j->affine_base, scan);
  const parsed init = o->init ? parse_number(o->init, scan->out_dtype, &j->init) : PARSED;
  if (init != PARSED)
    return BAD_INPUT("--init '%s' %s %s, the output's type", o->init, parse_complaint(init),
                     distscan_dtype_name(scan->out_dtype));
  // The operands are yet to come, so the rest is checked when the scan is planned.
  return distscan_check_description(&(distscan_description){.size = sizeof(distscan_description),
                                                            .dtype = scan->dtype,
                                                            .out_dtype = scan->out_dtype,
                                                            .op = scan->op});
}

static distscan_status prepare(job *j, const target targets[TARGET_COUNT]) {
  const options *o = j->o;
  j->ranks_on_node = ranks_on_node();
  j->memory = j->beside.memory = memory_cap(o, j->ranks_on_node);
  distscan_status status = open_coeffs(o, &j->beside);
  if (!status) status = open_input(j);
  if (!status) status = agree(check_replacement(j, &targets[OUTPUT]));
  if (!status) status = settle_input_type(j);
  if (!status && o->has_axis) status = view_along(&j->in.array.stored.shape, o->axis, &j->view);
  if (!status) status = agree(describe_scan(j));
  if (!status)
    status = attach_operands(o, &j->view, j->in.array.stored.count, &j->beside, &j->scan);
  if (!status) status = agree(check_other_files(j, targets));
  if (!j->scan.strategy && !j->scan.affine_base) j->scan.strategy = default_strategy(&j->scan);
  return status;
}

static layout output_layout(const job *j) {
  const bool longer = j->o->form == DISTSCAN_OFFSETS;
  layout out = {
      .dtype = j->scan.out_dtype, .count = j->in.array.stored.count, .shape = j->view.shape};
  if (longer) out.count += inserts_starts(j) ? j->view.outer * j->view.inner : 1;
  out.shape.extents[j->view.axis] += longer;
  if (out.shape.dimensions < 2) out.shape = (array_shape){1, {out.count}};
  return out;
}

static distscan_status scan_into(job *j, target *output) {
  const options *o = j->o;
  if (o->output) j->out = sink_for(output, o->out_format, output_layout(j), o->verify);
  distscan_status status = choose_rounds(j);
  const bool in_order = j->rounds.strips == 1 && (!o->reverse || j->rounds.rounds_in_strip == 1);
  if (!status && o->output) status = sink_open(o->output, in_order, &j->out);
  if (!status) status = run_rounds(j);
  if (status || !o->output) return status;
  const double began = ds_now();
  status = sink_finish(&j->out);
  const double seconds = ds_now() - began;
  j->log.seconds[PHASE_WRITE] += seconds;
  const uint64_t last = count_rounds(&j->rounds) - 1;
  if (last < MAX_TRACED_ROUNDS) j->times.rounds[last].steps[PHASE_WRITE].seconds += seconds;
  return status;
}

// Collective. A changed input is also the best account of any `status` that has failed.
static distscan_status check_inputs(const job *j, distscan_status status) {
  const source *const inputs[] = {&j->in, &j->beside.keys.from, &j->beside.coeffs.from};
  distscan_status changed = DISTSCAN_SUCCESS;
  for (size_t i = 0; i < DS_LENGTH(inputs) && !changed; i++) changed = source_check(inputs[i]);
  changed = agree(changed);
  return changed ? changed : status;
}

static void warn_of_rounding(const job *j) {
  if (!j->in.array.holds_integers || !on_any_rank(j->may_be_rounded) || world_rank() != 0) return;
  say("warning: %s: its integers are scanned as %s, and some results are so large that they may be "
      "rounded%s",
      j->in.array.name, distscan_dtype_name(j->scan.out_dtype),
      j->scan.out_dtype == DISTSCAN_FLOAT64 ? "" : "; see --out-dtype");
}

// On rank 0. No file takes its name until all are safely written.
static distscan_status publish(const options *o, target targets[TARGET_COUNT], const report *r) {
  if (o->log) print_log(targets[LOG].file, r);
  if (o->trace) print_trace(targets[TRACE].file, r);
  distscan_status status = DISTSCAN_SUCCESS;
  bool stdout_is_taken = false;
  for (int id = 0; id < TARGET_COUNT && !status; id++) {
    stdout_is_taken |= targets[id].file == stdout;
    status = target_flush(&targets[id]);
  }
  for (int id = 0; id < TARGET_COUNT && !status; id++) status = target_commit(&targets[id]);
  if (status) return status;

  // The short part first: mpirun forwards the two streams apart, and would cut into the long one.
  if (!stdout_is_taken || !o->quiet) print_summary(stdout_is_taken ? stderr : stdout, r);
  fflush(stdout);
  if (!o->quiet) print_tables(stderr, r);
  return DISTSCAN_SUCCESS;
}

static distscan_status gather_and_publish(job *j, target targets[TARGET_COUNT], double began) {
  j->log.where = placement_of(j->context);
  const bool has_total = !ds_has_many_offsets(&j->scan) && !has_many_scans(&j->view);
  void *logs = NULL, *timelines = NULL;
  distscan_status status = gather_records(&j->log, sizeof j->log, &logs);
  if (!status && j->o->trace) status = gather_records(&j->times, sizeof j->times, &timelines);
  if (!status && logs)
    status = publish(j->o, targets,
                     &(report){.scan = &j->scan,
                               .form = j->o->form,
                               .count = j->in.array.stored.count,
                               .total = has_total ? &j->total : NULL,
                               .exchange = info_of(j->context).exchange,
                               .verified = j->o->verify,
                               .rounds = count_rounds(&j->rounds),
                               .overlapped = j->rounds.slots > 1,
                               .elapsed_seconds = ds_now() - began,
                               .ranks = logs,
                               .timelines = timelines,
                               .rank_count = world_size()});
  free(logs);
  free(timelines);
  return agree(status);
}

distscan_status run_scan(const options *o) {
  job j = {.o = o};
  target targets[TARGET_COUNT] = {0};
  signal(SIGXFSZ, SIG_IGN); // a limit on a file's size is then an error like any other
  if (o->trace) j.times.origin = agree_on_origin();
  const double began = ds_now();
  // First, so that a bad path costs no waiting.
  distscan_status status = open_targets(o, targets);
  if (world_rank() == 0 && !o->quiet) progress_enable(targets[OUTPUT].file == stdout);
  if (!status) status = prepare(&j, targets);
  if (!status) status = scan_into(&j, &targets[OUTPUT]);
  status = check_inputs(&j, status);
  if (!status) warn_of_rounding(&j);
  if (!status) status = gather_and_publish(&j, targets, began);

  sink_close(&j.out);
  for (int id = 0; id < TARGET_COUNT; id++) target_close(&targets[id]);
  distscan_context_destroy(j.context);
  source_close(&j.in);
  source_close(&j.beside.keys.from);
  source_close(&j.beside.coeffs.from);
  return status;
}
