// The main job. Each of its arrays is scanned in one pass for each axis, and each pass in rounds.
#ifndef APP_STREAM_JOB_H
#define APP_STREAM_JOB_H

#include "app/formats/text/contents.h"
#include "app/report/report.h"
#include "app/stream/grouping.h"
#include "app/stream/operands.h"
#include "app/stream/resume.h"
#include "app/stream/sink.h"

// What a pass leaves for the next, or for the output to be written from.
typedef struct stage {
  target file; // not open if rank 0 has spooled it
  kept_path path;
  source from;
} stage;

static inline void close_stage(stage *s) {
  source_close(&s->from);
  target_close(&s->file);
}

// One array on its way through the passes: the input, a table's column, or that column's gaps.
typedef struct track {
  source in;
  const table_column *column; // NULL unless the input is a table
  bool is_gaps;
  stage stages[2]; // taken in turn
  source *result;  // NULL if the last pass wrote the output itself
} track;

typedef struct job {
  const options *o;
  int ranks_on_node;
  uint64_t memory; // the cap on a rank's buffers
  part_list parts;
  table_contents *table; // NULL unless the input is one; only rank 0 has more than its columns
  watch_list *table_files;
  grouping groups;
  track *tracks;
  int track_count;
  operands beside;
  target *output;            // open unless there is none, or one for each input
  char first_file[PATH_MAX]; // of the outputs, for stages to lie beside; "" if it is no file
  resume kept;
  distscan_context *context; // opened when it is first needed

  // The pass that is running:
  checkpoint start;
  source *in;
  axis_view view;
  sink out;
  distscan_options scan; // of the whole array, less the arrays' addresses
  any_element init;
  distscan_value affine_base;
  schedule rounds;
  char why_not_peer[160];  // empty unless they were asked for, and cannot serve this pass
  bool may_be_rounded;     // some result of integers that are held as floats, on this rank
  uint64_t overflow_index; // the earliest so far
  any_element total;

  // Of all the passes:
  uint64_t rounds_run;
  rank_log log;
  timeline times;
} job;

// Along an axis, the command makes the offsets form from the inclusive one.
static inline bool inserts_starts(const job *j) {
  return j->o->form == DISTSCAN_OFFSETS && has_many_scans(&j->view);
}

static inline const watch_list *input_files(const job *j) {
  return j->table || j->track_count == 0 ? j->table_files : j->tracks->in.array.files;
}

static inline int passes_in_track(const options *o) {
  return o->written.axes.count > 0 ? o->written.axes.count : 1;
}

static inline uint64_t count_passes(const job *j) {
  return (uint64_t)j->track_count * (uint64_t)passes_in_track(j->o);
}

// For writing that follows the latest round.
static inline void add_writing(job *j, double seconds) {
  j->log.seconds[PHASE_WRITE] += seconds;
  if (j->rounds_run <= MAX_TRACED_ROUNDS)
    j->times.rounds[j->rounds_run - 1].steps[PHASE_WRITE].seconds += seconds;
}

#endif
