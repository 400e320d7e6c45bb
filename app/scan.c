// The main job: read or generate, scan, verify, write, report.
#include <inttypes.h>
#include <stdlib.h>

#include "app/commands.h"
#include "app/io/array.h"
#include "app/number.h"
#include "app/operands.h"
#include "app/report.h"
#include "app/verify.h"

enum { OUTPUT, LOG, TRACE, TARGET_COUNT };

typedef struct job {
  const options *o;
  distscan_context *context;
  target targets[TARGET_COUNT];
  shard in, out; // one buffer where the scan can run in place
  axis_view view;
  operands beside;
  distscan_options scan;
  distscan_value init, affine_base;
  distscan_result result;
  rank_log log;
} job;

// On rank 0. Only the output may replace the input.
static distscan_status open_targets(job *j) {
  const char *const paths[] = {j->o->output, j->o->log, j->o->trace};
  static const char *const roles[] = {"output", "log", "trace"};
  for (int id = 0; id < TARGET_COUNT; id++) {
    if (!paths[id]) continue;
    const char *const read[] = {id == OUTPUT ? NULL : j->o->input, j->o->keys, j->o->flags,
                                j->o->coeff};
    static const char *const contents[] = {"input", "keys", "flags", "coefficients"};
    for (size_t i = 0; i < DS_LENGTH(read); i++)
      if (read[i] && !is_standard_stream(read[i]) && same_file(paths[id], read[i]))
        return BAD_INPUT("%s: the %s would overwrite the %s", paths[id], roles[id], contents[i]);
    for (int other = 0; other < id; other++)
      if (paths[other] && same_file(paths[id], paths[other]))
        return BAD_INPUT("%s: the %s would overwrite the %s", paths[id], roles[id], roles[other]);
  }
  distscan_status status = DISTSCAN_SUCCESS;
  for (int id = 0; id < TARGET_COUNT && !status; id++)
    if (paths[id]) status = target_open(paths[id], &j->targets[id]);
  return status;
}

static bool has_closed_form(const options *o, distscan_dtype dtype) {
  return !o->input && o->pattern != PATTERN_RANDOM && o->op == DISTSCAN_SUM &&
         !ds_is_float(dtype) && !o->method_named && !o->reverse && !o->keys && !o->flags &&
         !o->segment;
}

static distscan_status find_axis(job *j) {
  const options *o = j->o;
  array_shape shape = {1, {0}}; // a flat array's length is not known yet, or needed
  const distscan_status status =
      o->in_format == FORMAT_NPY
          ? read_shape(&(array_source){o->input, o->in_format, .dtype = o->dtype}, &shape)
          : DISTSCAN_SUCCESS;
  return status ? status : view_along(&shape, o->axis, &j->view);
}

static distscan_status load_input(job *j) {
  const options *o = j->o;
  // A column of whole numbers is as good an input to a float operator as any.
  const bool real =
      ds_needs_floats(o->op) || has_real_coeffs(o, &j->beside) || (o->coeff && !o->input);
  const distscan_dtype likely = o->out_dtype || !real ? o->out_dtype : DISTSCAN_FLOAT64;
  if (o->input)
    return read_array(
        &(array_source){o->input, o->in_format, o->dtype, likely, row_items(&j->view)}, &j->in,
        &j->log.read);
  distscan_dtype dtype = o->dtype ? o->dtype : likely;
  if (!dtype) dtype = DISTSCAN_INT64;
  distscan_status status = check_pattern(o->pattern, dtype, o->count);
  j->in = shard_of(dtype, o->count, 1);
  if (has_closed_form(o, dtype) && !o->verify) return agree(status);
  if (!status) status = shard_allocate(&j->in);
  ds_begin_span(&j->log.read, "read");
  if (!status) generate(o->pattern, o->seed, &j->in);
  ds_end_span(&j->log.read);
  return agree(status);
}

// As numpy.cumsum, numpy.cumprod and numpy.minimum.accumulate have it.
static distscan_dtype default_out_dtype(distscan_op op, distscan_dtype dtype) {
  if (ds_is_float(dtype) || !ds_accumulates(op)) return dtype;
  if (op == DISTSCAN_LINEAR && dtype != DISTSCAN_BOOL) return dtype;
  return ds_is_signed_integer(dtype) || dtype == DISTSCAN_BOOL ? DISTSCAN_INT64 : DISTSCAN_UINT64;
}

// Fixup, where it loses nothing.
static distscan_strategy default_strategy(const distscan_options *scan) {
  if (ds_has_many_offsets(scan) || scan->op == DISTSCAN_LINEAR) return DISTSCAN_STRATEGY_SEEDED;
  const bool rounds = ds_is_float(scan->dtype) && ds_accumulates(scan->op);
  return !rounds || (scan->op == DISTSCAN_SUM && scan->out_dtype == DISTSCAN_FLOAT64)
             ? DISTSCAN_STRATEGY_FIXUP
             : DISTSCAN_STRATEGY_SEEDED;
}

// Along an axis, the command makes that form from the inclusive one.
static bool inserts_starts(const job *j) {
  return j->o->form == DISTSCAN_OFFSETS && has_many_scans(&j->view);
}

static distscan_status describe_scan(job *j) {
  const options *o = j->o;
  distscan_options *scan = &j->scan;
  *scan = (distscan_options){.size = sizeof *scan,
                             .dtype = j->in.dtype,
                             .out_dtype = o->out_dtype ? o->out_dtype
                                                       : default_out_dtype(o->op, j->in.dtype),
                             .op = o->op,
                             .form = inserts_starts(j) ? DISTSCAN_INCLUSIVE : o->form,
                             .strategy = o->strategy,
                             .check_overflow = !o->wrap,
                             .init = o->init ? &j->init : NULL,
                             .tile = o->tile,
                             .chain = o->chain,
                             .block_size = o->block_size,
                             .reverse = o->reverse,
                             .skip_nan = o->skip_nan};
  if (has_closed_form(o, scan->dtype)) describe_as_affine(o->pattern, &j->affine_base, scan);
  const parsed init = o->init ? parse_number(o->init, scan->out_dtype, &j->init) : PARSED;
  if (init != PARSED)
    return BAD_INPUT("--init '%s' %s %s, the output's type", o->init, parse_complaint(init),
                     distscan_dtype_name(scan->out_dtype));
  return ds_check_types(scan->op, scan->dtype, scan->out_dtype);
}

static distscan_status allocate_output(job *j) {
  const distscan_dtype dtype = j->scan.out_dtype;
  j->out = j->in;
  j->out.dtype = dtype;
  const bool in_place = !j->o->verify && j->in.values &&
                        distscan_dtype_size(dtype) == distscan_dtype_size(j->in.dtype);
  return in_place ? DISTSCAN_SUCCESS : shard_allocate(&j->out);
}

static distscan_status set_up(job *j, distscan_plan **plan) {
  ds_begin_span(&j->log.setup, "setup");
  const void *in = j->scan.affine_base ? NULL : j->in.values;
  if (!j->scan.strategy && !j->scan.affine_base) j->scan.strategy = default_strategy(&j->scan);
  distscan_status status = open_context(MPI_COMM_WORLD, j->o, &j->context);
  if (!status)
    status = distscan_plan_create(j->context, in, j->out.values, j->in.count / row_items(&j->view),
                                  &j->scan, plan);
  ds_end_span(&j->log.setup);
  return status;
}

static distscan_status scan_shards(job *j) {
  distscan_plan *plan = NULL;
  distscan_status status = set_up(j, &plan);
  if (status) return status;
  ds_plan_time_phases(plan);
  j->result.size = sizeof j->result;
  const double began = ds_now();
  status = distscan_start(plan);
  if (!status) status = distscan_wait(plan, &j->result);
  j->log.wall_seconds = ds_now() - began;
  if (!status) status = agree(ds_plan_profile(plan, &j->log.profile));
  distscan_plan_destroy(plan);

  if (status != DISTSCAN_ERROR_OVERFLOW) return status;
  const bool can_widen = distscan_dtype_size(j->scan.out_dtype) < sizeof(int64_t);
  if (inserts_starts(j))
    status = DS_FAIL(status, "the scan overflows %s at index %" PRIu64,
                     distscan_dtype_name(j->scan.out_dtype),
                     index_with_starts(&j->view, j->o->reverse, j->result.overflow_index));
  return DS_FAIL(status, "%s; %spass --wrap to let it wrap", distscan_last_error(),
                 can_widen ? "choose a wider --out-dtype, or " : "");
}

static distscan_status verify_output(job *j) {
  const claim scan = {.options = &j->scan,
                      .in = j->in.values,
                      .out = j->out.values,
                      .first = j->in.first / row_items(&j->view),
                      .count = j->in.count / row_items(&j->view),
                      .total = &j->result.total,
                      .rounded_twice = j->scan.strategy == DISTSCAN_STRATEGY_FIXUP};
  ds_begin_span(&j->log.verify, "verify");
  const distscan_status status = verify(MPI_COMM_WORLD, &scan);
  ds_end_span(&j->log.verify);
  return status;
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

static distscan_status write_output(job *j) {
  shard part = j->out;
  distscan_status status = DISTSCAN_SUCCESS;
  if (inserts_starts(j)) {
    distscan_value start;
    status = find_start(j, &start);
    if (!status) status = agree(insert_starts(&j->view, j->o->reverse, &start, &j->out, &part));
  } else if (j->o->form == DISTSCAN_OFFSETS) {
    // Each rank holds one extra, but all except the last rank's repeat the next rank's first.
    part.whole_count++;
    part.count += world_rank() == world_size() - 1;
  }
  array_shape shape = j->view.shape;
  shape.extents[j->view.axis] += j->o->form == DISTSCAN_OFFSETS;
  if (shape.dimensions < 2) shape = (array_shape){1, {part.whole_count}};
  if (!status)
    status = write_array(&j->targets[OUTPUT], j->o->out_format, &shape, &part, &j->log.write);
  if (part.values != j->out.values) free(part.values);
  return status;
}

// On rank 0. No file takes its name until all are safely written.
static distscan_status publish(job *j, const report *r) {
  const options *o = j->o;
  if (o->log) print_log(j->targets[LOG].file, r);
  if (o->trace) print_trace(j->targets[TRACE].file, r);
  distscan_status status = DISTSCAN_SUCCESS;
  bool stdout_is_taken = false;
  for (int id = 0; id < TARGET_COUNT && !status; id++) {
    stdout_is_taken |= j->targets[id].file == stdout;
    status = target_flush(&j->targets[id]);
  }
  for (int id = 0; id < TARGET_COUNT && !status; id++) status = target_commit(&j->targets[id]);
  if (status) return status;

  // The short part first: mpirun forwards the two streams apart, and would cut into the long one.
  if (!stdout_is_taken || !o->quiet) print_summary(stdout_is_taken ? stderr : stdout, r);
  fflush(stdout);
  if (!o->quiet) print_tables(stderr, r);
  return DISTSCAN_SUCCESS;
}

static distscan_status gather_and_publish(job *j) {
  j->log.where = placement_of(j->context);
  j->log.first = j->in.first;
  j->log.count = j->in.count;
  j->log.offset = j->result.offset;
  const bool has_total = !ds_has_many_offsets(&j->scan) && !has_many_scans(&j->view);
  void *logs = NULL;
  distscan_status status = gather_records(&j->log, sizeof j->log, &logs);
  if (!status && logs)
    status = publish(j, &(report){.scan = &j->scan,
                                  .form = j->o->form,
                                  .count = j->in.whole_count,
                                  .total = has_total ? &j->result.total : NULL,
                                  .exchange = info_of(j->context).exchange,
                                  .verified = j->o->verify,
                                  .ranks = logs,
                                  .rank_count = world_size()});
  free(logs);
  return agree(status);
}

distscan_status run_scan(const options *o) {
  job j = {.o = o, .targets[OUTPUT].name = o->output};
  if (o->trace) j.log.origin = agree_on_origin();
  // First, so that a bad path costs no waiting.
  distscan_status status = agree(world_rank() == 0 ? open_targets(&j) : DISTSCAN_SUCCESS);
  for (int id = 0; id < TARGET_COUNT && !status; id++) target_share(&j.targets[id]);
  if (!status && o->has_axis) status = find_axis(&j);
  if (!status) status = read_coeffs(o, &j.view, &j.beside);
  if (!status) status = load_input(&j);
  if (!status) status = agree(describe_scan(&j));
  if (!status) status = attach_operands(o, &j.view, &j.in, &j.beside, &j.scan);
  if (!status) status = agree(allocate_output(&j));
  if (!status) status = scan_shards(&j);
  if (!status && o->verify) status = verify_output(&j);
  if (!status && o->output) status = write_output(&j);
  if (!status) status = gather_and_publish(&j);

  for (int id = 0; id < TARGET_COUNT; id++) target_close(&j.targets[id]);
  distscan_context_destroy(j.context);
  if (j.out.values != j.in.values) free(j.out.values);
  free(j.in.values);
  free(j.beside.marks.values);
  free(j.beside.coeffs.values);
  return status;
}
