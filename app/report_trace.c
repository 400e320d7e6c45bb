// The timeline, in the Trace Event Format that Perfetto and chrome://tracing read.
#include <math.h>
#include <stdlib.h>

#include "app/report.h"

double agree_on_origin(void) {
  MPI_Comm node;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Barrier(MPI_COMM_WORLD);
  // The ranks of a node share a clock, so they line up exactly. Nodes do as well as the barrier.
  double origin = ds_now();
  MPI_Allreduce(MPI_IN_PLACE, &origin, 1, MPI_DOUBLE, MPI_MIN, node);
  MPI_Comm_free(&node);
  return origin;
}

typedef struct slice {
  const char *name;
  ds_span span;
  double gb_per_second;
} slice;

static int by_start(const void *left, const void *right) {
  const double gap = ((const slice *)left)->span.began - ((const slice *)right)->span.began;
  return (gap > 0) - (gap < 0);
}

// The job is one process, and each rank one of its threads.
static void open_event(json *out, const char *kind, const char *name, int rank) {
  json_open(out, NULL, '{');
  json_text(out, "ph", kind);
  json_text(out, "name", name);
  json_integer(out, "pid", 1);
  json_integer(out, "tid", rank + 1); // viewers take thread 0 for the idle task
}

static void name_row(json *out, const char *what, int rank, const char *name) {
  open_event(out, "M", what, rank);
  json_open(out, "args", '{');
  json_text(out, "name", name);
  json_close(out, '}');
  json_close(out, '}');
}

static void trace_rank(json *out, const report *r, int rank) {
  const rank_log *log = &r->ranks[rank];
  char title[640];
  snprintf(title, sizeof title, "rank %d: %s, %s", rank, log->where.host,
           label_of(&log->where).text);
  name_row(out, "thread_name", rank, title);

  slice slices[PHASE_COUNT + 2] = {[PHASE_COUNT] = {"setup", log->setup, 0},
                                   {"verify", log->verify, 0}};
  for (int phase = 0; phase < PHASE_COUNT; phase++)
    slices[phase] = (slice){phase_name(phase), phase_span(log, phase), phase_rate(r, log, phase)};
  qsort(slices, DS_LENGTH(slices), sizeof *slices, by_start);

  int64_t row_end = -1; // in nanoseconds; the format counts microseconds
  for (const slice *s = slices; s < slices + DS_LENGTH(slices); s++) {
    if (s->span.began == 0) continue;
    int64_t start = llround(1e9 * (s->span.began - log->origin));
    if (start <= row_end) start = row_end + 1; // a GPU's times are rounded; viewers drop overlaps
    row_end = start + llround(1e9 * s->span.seconds);
    open_event(out, "X", s->name, rank);
    json_thousandths(out, "ts", start);
    json_thousandths(out, "dur", row_end - start);
    json_open(out, "args", '{');
    if (s->gb_per_second > 0) json_real(out, "gb_per_second", s->gb_per_second);
    json_close(out, '}');
    json_close(out, '}');
  }
}

void print_trace(FILE *file, const report *r) {
  json out = {.file = file};
  json_open(&out, NULL, '{');
  json_open(&out, "traceEvents", '[');
  name_row(&out, "process_name", 0, "distscan");
  for (int rank = 0; rank < r->rank_count; rank++) trace_rank(&out, r, rank);
  json_close(&out, ']');
  json_close(&out, '}');
}
