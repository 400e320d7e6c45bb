#include "app/stream/scan.h"

#include <signal.h>
#include <stdlib.h>

#include "app/common/progress.h"
#include "app/stream/describe.h"
#include "app/stream/inputs.h"
#include "app/stream/memory.h"
#include "app/stream/passes.h"
#include "app/stream/results.h"
#include "app/stream/targets.h"

// Describing a pass opens the keys, so that every input is known from then on.
static distscan_status prepare(job *j, const target targets[TARGET_COUNT]) {
  const options *o = j->o;
  j->ranks_on_node = ranks_on_node();
  j->memory = j->beside.memory = memory_cap(o, j->ranks_on_node);
  distscan_status status = open_inputs(j);
  if (status) return status;
  track *last = &j->tracks[j->track_count - 1];
  j->in = &last->in;
  for (int i = passes_in_track(o); i-- > 0 && !status;) // so that a wrong one costs no waiting
    status = describe_pass(j, last, o->written.axes.words[i]);
  if (!status && o->groups)
    status = open_groups(o, j->in->array.stored.count, &j->beside, &j->groups);
  if (!status) status = check_replacements(j, targets);
  if (!status && has_groups(o)) status = sort_inputs(j);
  if (!status && o->resume) status = identify_job(j);
  return status || !o->resume ? status : resume_load(&j->kept);
}

// On rank 0. No file takes its name until all are safely written.
static distscan_status publish(const options *o, target targets[TARGET_COUNT], const report *r) {
  distscan_status status = open_reports(o, targets);
  if (status) return status;
  if (o->log) print_log(targets[LOG_TARGET].file, r);
  if (o->trace) print_trace(targets[TRACE_TARGET].file, r);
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
  const table_column *column = j->tracks[j->track_count - 1].column;
  const bool has_total =
      count_passes(j) == 1 && !ds_has_many_offsets(&j->scan) && !has_many_scans(&j->view);
  void *logs = NULL, *timelines = NULL;
  distscan_status status = gather_records(&j->log, sizeof j->log, &logs);
  if (!status && j->o->trace) status = gather_records(&j->times, sizeof j->times, &timelines);
  if (!status && logs)
    status = publish(j->o, targets,
                     &(report){.scan = &j->scan,
                               .form = j->o->form,
                               .count = j->tracks->in.array.stored.count,
                               .total = has_total ? &j->total : NULL,
                               .is_decimal = column && column->is_decimal,
                               .places = column ? column->places : 0,
                               .passes = count_passes(j),
                               .verified = j->o->verify,
                               .rounds = j->rounds_run,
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
  distscan_status status = open_targets(&j, targets);
  if (world_rank() == 0 && !o->quiet) progress_enable(j.output->file == stdout);
  if (!status) status = prepare(&j, targets);
  if (!status) status = run_passes(&j);
  // Each of several outputs takes its name at once, and may be added to its own input's file.
  if (o->output_for_each) status = check_inputs(&j, status);
  if (!status) status = write_results(&j);
  if (!o->output_for_each) status = check_inputs(&j, status);
  if (!status) status = gather_and_publish(&j, targets, began);

  for (int id = 0; id < TARGET_COUNT; id++) target_close(&targets[id]);
  distscan_context_destroy(j.context);
  close_inputs(&j);
  resume_close(&j.kept, status && status != DISTSCAN_ERROR_OVERFLOW);
  return status;
}
