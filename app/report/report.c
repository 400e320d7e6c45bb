// The figures that the summary, the tables and the log share.
#include "app/report/report.h"

#include <math.h>
#include <string.h>

const char *phase_name(int phase) {
  if (phase == PHASE_READ) return "read";
  return phase == PHASE_WRITE ? "write" : ds_phase_name((ds_phase)(phase - FIRST_LIBRARY_PHASE));
}

static void add_profile(rank_log *log, round_log *round, const ds_profile *profile) {
  memcpy(round->steps + FIRST_LIBRARY_PHASE, profile->phases, sizeof profile->phases);
  for (ds_tag tag = 0; tag < DS_TAG_COUNT; tag++)
    log->profile.tagged_items[tag] += profile->tagged_items[tag];
  if (profile->kernel_count <= log->profile.kernel_count) return;
  memcpy(log->profile.kernels, profile->kernels, sizeof profile->kernels);
  log->profile.kernel_count = profile->kernel_count;
}

distscan_status run_and_log(distscan_plan *plan, rank_log *log, round_log *round,
                            distscan_result *result) {
  ds_plan_time_phases(plan);
  const double began = ds_now();
  distscan_status status = distscan_start(plan);
  if (!status) status = distscan_wait(plan, result);
  log->wall_seconds += ds_now() - began;
  ds_profile profile = {0};
  if (!status) status = agree(ds_plan_profile(plan, &profile));
  add_profile(log, round, &profile);
  return status;
}

void add_round(rank_log *log, const round_log *round) {
  log->count += round->count;
  for (int phase = 0; phase < PHASE_COUNT; phase++)
    log->seconds[phase] += round->steps[phase].seconds;
}

size_t bytes_read(const distscan_options *scan) {
  if (scan->affine_base) return 0;
  const bool reads_coeffs = scan->op == DISTSCAN_LINEAR && !scan->constant_coeff;
  return ds_size_of(scan->dtype) + ds_size_of(scan->key_dtype) + ds_size_of(scan->flag_dtype) +
         (reads_coeffs ? ds_size_of(ds_coeff_dtype_of(scan)) : 0);
}

static size_t bytes_per_element(const distscan_options *scan, int phase) {
  const size_t in = bytes_read(scan), out = distscan_dtype_size(scan->out_dtype);
  const size_t in_library[DS_PHASE_COUNT] = {[DS_PHASE_UPLOAD] = in,
                                             [DS_PHASE_REDUCE] = in,
                                             [DS_PHASE_SCAN] = in + out,
                                             [DS_PHASE_FIXUP] = 2 * out,
                                             [DS_PHASE_DOWNLOAD] = out};
  if (phase == PHASE_READ) return in ? distscan_dtype_size(scan->dtype) : 0;
  return phase == PHASE_WRITE ? out : in_library[phase - FIRST_LIBRARY_PHASE];
}

double rate_of(const report *r, int phase, uint64_t count, double seconds) {
  return seconds > 0 ? 1e-9 * (double)(count * bytes_per_element(r->scan, phase)) / seconds : 0;
}

double phase_rate(const report *r, const rank_log *log, int phase) {
  return rate_of(r, phase, log->count, log->seconds[phase]);
}

static double busy_seconds(const rank_log *log) {
  double seconds = 0;
  for (int phase = 0; phase < PHASE_COUNT; phase++)
    if (phase != FIRST_LIBRARY_PHASE + DS_PHASE_EXCHANGE) seconds += log->seconds[phase];
  return seconds;
}

int slowest_rank(const report *r) {
  int slowest = 0;
  for (int rank = 1; rank < r->rank_count; rank++)
    if (busy_seconds(&r->ranks[rank]) > busy_seconds(&r->ranks[slowest])) slowest = rank;
  return slowest;
}

double wall_seconds(const report *r) {
  double longest = 0;
  for (int rank = 0; rank < r->rank_count; rank++)
    if (r->ranks[rank].wall_seconds > longest) longest = r->ranks[rank].wall_seconds;
  return longest;
}

number_text format_result(const report *r, const any_element *value) {
  number_text number = format_number(r->scan->out_dtype, value);
  if (r->is_decimal)
    *print_fixed_point(number.text, (fixed_point){value->real.i64, r->places}) = '\0';
  return number;
}

const char *type_name(const report *r, distscan_dtype dtype) {
  return r->is_decimal ? "decimal" : distscan_dtype_name(dtype);
}

const char *strategy_of(const report *r) {
  return r->scan->affine_base ? "closed-form" : strategy_name(r->ranks->strategy);
}

const char *tag_name(ds_tag tag) {
  static const char *const names[DS_TAG_COUNT] = {"varying", "uniform", "affine"};
  return names[tag];
}

double tag_share(const rank_log *log, ds_tag tag) {
  const uint64_t *items = log->profile.tagged_items;
  const uint64_t all = items[DS_VARYING] + items[DS_UNIFORM] + items[DS_AFFINE];
  return all > 0 ? (double)items[tag] / (double)all : NAN;
}
