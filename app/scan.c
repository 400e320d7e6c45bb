// The main job: read or generate, scan, verify, write, report.
#include <stdlib.h>

#include "app/commands.h"
#include "app/io/array.h"
#include "app/number.h"
#include "app/report.h"
#include "app/verify.h"

typedef struct job {
  const options *o;
  distscan_context *context;
  target output, log_file;
  shard in, out; // one buffer where the scan can run in place
  distscan_options scan;
  distscan_value init;
  distscan_result result;
  rank_log log;
} job;

static distscan_status open_targets(job *j) {
  const options *o = j->o;
  distscan_status status = DISTSCAN_SUCCESS;
  if (world_rank() == 0 && o->log) {
    const bool on_input = o->input && !is_standard_stream(o->input) && same_file(o->log, o->input);
    if (on_input || (o->output && same_file(o->log, o->output)))
      status =
          BAD_INPUT("%s: the log would overwrite the %s", o->log, on_input ? "input" : "output");
    if (!status) status = target_open(o->log, &j->log_file);
  }
  if (world_rank() == 0 && o->output && !status) status = target_open(o->output, &j->output);
  return agree(status);
}

static distscan_status load_input(job *j) {
  const options *o = j->o;
  if (o->input)
    return read_array(o->input, o->in_format, o->dtype, o->out_dtype, &j->in, &j->log.read_seconds);
  distscan_dtype dtype = o->dtype ? o->dtype : o->out_dtype;
  if (!dtype) dtype = DISTSCAN_INT64;
  distscan_status status = check_pattern(o->pattern, dtype, o->count);
  if (!status) status = shard_allocate(dtype, o->count, &j->in);
  const double began = ds_now();
  if (!status) generate(o->pattern, o->seed, &j->in);
  j->log.read_seconds = ds_now() - began;
  return agree(status);
}

// As numpy.cumsum and numpy.minimum.accumulate have it.
static distscan_dtype default_out_dtype(distscan_op op, distscan_dtype dtype) {
  if (op == DISTSCAN_SUM && dtype == DISTSCAN_INT32) return DISTSCAN_INT64;
  if (op == DISTSCAN_SUM && dtype == DISTSCAN_UINT32) return DISTSCAN_UINT64;
  return dtype;
}

static bool fixup_would_round_twice(const distscan_options *scan) {
  return scan->op == DISTSCAN_SUM && scan->out_dtype == DISTSCAN_FLOAT32;
}

static distscan_status describe_scan(job *j) {
  const options *o = j->o;
  distscan_options *scan = &j->scan;
  *scan = (distscan_options){.size = sizeof *scan,
                             .dtype = j->in.dtype,
                             .out_dtype = o->out_dtype ? o->out_dtype
                                                       : default_out_dtype(o->op, j->in.dtype),
                             .op = o->op,
                             .form = o->form,
                             .strategy = o->strategy,
                             .check_overflow = !o->wrap,
                             .init = o->init ? &j->init : NULL};
  if (!scan->strategy)
    scan->strategy =
        fixup_would_round_twice(scan) ? DISTSCAN_STRATEGY_SEEDED : DISTSCAN_STRATEGY_FIXUP;
  const parsed init = o->init ? parse_number(o->init, scan->out_dtype, &j->init) : PARSED;
  if (init != PARSED)
    return BAD_INPUT("--init '%s' %s %s, the output's type", o->init, parse_complaint(init),
                     distscan_dtype_name(scan->out_dtype));
  return ds_check_types(scan->op, scan->dtype, scan->out_dtype);
}

static distscan_status allocate_output(job *j) {
  const distscan_dtype dtype = j->scan.out_dtype;
  if (j->o->verify || distscan_dtype_size(dtype) != distscan_dtype_size(j->in.dtype))
    return shard_allocate(dtype, j->in.whole_count, &j->out);
  j->out = j->in;
  j->out.dtype = dtype;
  return DISTSCAN_SUCCESS;
}

static distscan_status scan_shards(job *j) {
  distscan_plan *plan = NULL;
  distscan_status status =
      distscan_plan_create(j->context, j->in.values, j->out.values, j->in.count, &j->scan, &plan);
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
  return DS_FAIL(status, "%s; %spass --wrap to let it wrap", distscan_last_error(),
                 can_widen ? "choose a wider --out-dtype, or " : "");
}

static distscan_status verify_output(const job *j) {
  const claim scan = {.options = &j->scan,
                      .in = j->in.values,
                      .out = j->out.values,
                      .count = j->in.count,
                      .total = &j->result.total,
                      .rounded_twice = j->scan.strategy == DISTSCAN_STRATEGY_FIXUP};
  return verify(MPI_COMM_WORLD, &scan);
}

static distscan_status write_output(job *j) {
  // Each rank holds one extra offset, but all except the last rank's repeat the next rank's first.
  shard part = j->out;
  if (j->scan.form == DISTSCAN_OFFSETS) {
    part.whole_count++;
    part.count += world_rank() == world_size() - 1;
  }
  return write_array(&j->output, j->o->out_format, &part, &j->log.write_seconds);
}

// On rank 0. Neither file takes its name until both are safely written.
static distscan_status publish(job *j, const report *r) {
  const options *o = j->o;
  const bool stdout_is_taken = j->output.file == stdout || j->log_file.file == stdout;
  if (o->log) print_log(j->log_file.file, r);
  distscan_status status = target_flush(&j->log_file);
  if (!status) status = target_flush(&j->output);
  if (!status) status = target_commit(&j->output);
  if (!status) status = target_commit(&j->log_file);
  if (status) return status;

  // The short part first: mpirun forwards the two streams apart, and would cut into the long one.
  if (!stdout_is_taken || !o->quiet) print_summary(stdout_is_taken ? stderr : stdout, r);
  fflush(stdout);
  if (!o->quiet) print_tables(stderr, r);
  return DISTSCAN_SUCCESS;
}

static distscan_status gather_and_publish(job *j) {
  j->log.where = placement_of(j->context);
  j->log.first = j->result.first;
  j->log.count = j->in.count;
  j->log.offset = j->result.offset;
  void *logs = NULL;
  distscan_status status = gather_records(&j->log, sizeof j->log, &logs);
  if (!status && logs)
    status = publish(j, &(report){.scan = &j->scan,
                                  .result = &j->result,
                                  .exchange = info_of(j->context).exchange,
                                  .verified = j->o->verify,
                                  .ranks = logs,
                                  .rank_count = world_size()});
  free(logs);
  return agree(status);
}

distscan_status run_scan(const options *o) {
  job j = {.o = o, .output.name = o->output};
  distscan_status status = open_targets(&j); // first, so that a bad path costs no waiting
  if (!status) status = load_input(&j);
  if (!status) status = agree(describe_scan(&j));
  if (!status) status = agree(allocate_output(&j));
  if (!status) status = open_context(MPI_COMM_WORLD, o, &j.context);
  if (!status) status = scan_shards(&j);
  if (!status && o->verify) status = verify_output(&j);
  if (!status && o->output) status = write_output(&j);
  if (!status) status = gather_and_publish(&j);

  target_close(&j.output);
  target_close(&j.log_file);
  distscan_context_destroy(j.context);
  if (j.out.values != j.in.values) free(j.out.values);
  free(j.in.values);
  return status;
}
