// What a scan reports: a summary, tables for people, a JSON log for programs, and a timeline.
#ifndef APP_REPORT_REPORT_H
#define APP_REPORT_REPORT_H

#include <stdio.h>

#include "app/common/json.h"
#include "app/common/number.h"
#include "app/report/placement.h"

// The library's phases, between the command's own read and write.
enum { PHASE_READ = 0, FIRST_LIBRARY_PHASE = 1, PHASE_WRITE = 1 + DS_PHASE_COUNT, PHASE_COUNT };

// The timeline shows these too.
enum { STEP_SETUP = PHASE_COUNT, STEP_VERIFY, STEP_COUNT };

typedef struct round_log {
  uint64_t count;
  ds_span steps[STEP_COUNT];
} round_log;

enum { MAX_TRACED_ROUNDS = 128 };

typedef struct timeline {
  double origin;        // where it starts, on this rank's clock
  ds_span spool, setup; // before the rounds
  round_log rounds[MAX_TRACED_ROUNDS];
} timeline;

typedef struct rank_log {
  placement where;
  uint64_t first;     // in the first round
  any_element offset; // likewise
  uint64_t count;     // in all rounds, as are the rest
  double seconds[PHASE_COUNT];
  double wall_seconds;        // from each scan's start to the end of its wait
  ds_profile profile;         // less its phases
  distscan_strategy strategy; // these three are of the first round
  distscan_exchange exchange;
  char why_exchange[160];
} rank_log;

// Collective. Starts the plan and waits for it, and logs what ran and for how long.
distscan_status run_and_log(distscan_plan *plan, rank_log *log, round_log *round,
                            distscan_result *result);
void add_round(rank_log *log, const round_log *round);

typedef struct report {
  const distscan_options *scan;
  distscan_form form; // as the user asked for it
  uint64_t count;
  const any_element *total; // NULL with segments or an axis, which have no one offset either
  bool is_decimal;          // its int64s then count a decimal place:
  int places;
  uint64_t passes; // over the data, one for each column or axis; `scan` is the last of the values
  bool verified;
  uint64_t rounds;
  bool overlapped;        // reading and writing had threads of their own
  double elapsed_seconds; // from opening the files to the last write
  const rank_log *ranks;
  const timeline *timelines; // only for print_trace
  int rank_count;
} report;

const char *phase_name(int phase);
// Bytes read plus bytes written, in GB/s; 0 if the phase did not run or moves next to nothing.
double rate_of(const report *r, int phase, uint64_t count, double seconds);
double phase_rate(const report *r, const rank_log *log, int phase);
// By the time outside the exchange, in which the others wait for it.
int slowest_rank(const report *r);
double wall_seconds(const report *r);
// Of an element's input, with its key, flag and coefficient; 0 for a closed form.
size_t bytes_read(const distscan_options *scan);

static inline bool has_offset(const report *r, const rank_log *log) {
  return r->total && log->exchange != DISTSCAN_EXCHANGE_PEER;
}

// A total or an offset.
number_text format_result(const report *r, const any_element *value);
const char *type_name(const report *r, distscan_dtype dtype);

// As it ran: "seeded", "fixup", "pipelined" or "closed-form".
const char *strategy_of(const report *r);
const char *tag_name(ds_tag tag);
// The fraction of a rank's elements that have the tag; NaN if nothing was tagged.
double tag_share(const rank_log *log, ds_tag tag);

// One kernel: as a row under that heading, and as members of a JSON object.
extern const char kernel_heading[];
void print_kernel(FILE *file, const ds_kernel_report *kernel);
void log_kernel(json *out, const ds_kernel_report *kernel);

void print_summary(FILE *file, const report *r);
void print_tables(FILE *file, const report *r);
void print_log(FILE *file, const report *r);
void print_trace(FILE *file, const report *r);

// Collective. The same moment on every rank's own clock, for timeline.origin.
double agree_on_origin(void);

#endif
