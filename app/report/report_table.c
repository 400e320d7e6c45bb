// The reports for people.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "app/report/report.h"
#include "base/escape.h"

void print_summary(FILE *file, const report *r) {
  const size_t bytes = bytes_read(r->scan) + distscan_dtype_size(r->scan->out_dtype);
  const double seconds = wall_seconds(r);
  bool staged = false;
  uint64_t scanned = 0;
  for (const rank_log *log = r->ranks; log < r->ranks + r->rank_count; log++) {
    staged |= log->seconds[FIRST_LIBRARY_PHASE + DS_PHASE_DOWNLOAD] > 0;
    scanned += log->count;
  }
  fprintf(file, "count       %" PRIu64 "\n", r->count);
  if (r->total) fprintf(file, "total       %s\n", format_result(r, r->total).text);
  fprintf(file, "time        %.3f ms%s\n", 1e3 * seconds,
          staged ? ", with the copies to and from the GPU" : "");
  fprintf(file, "throughput  %.2f GB/s\n",
          seconds > 0 ? 1e-9 * (double)(scanned * bytes) / seconds : 0);
  if (r->rounds > 1)
    fprintf(file, "elapsed     %.3f s, with reading and writing, in %" PRIu64 " rounds\n",
            r->elapsed_seconds, r->rounds);
  if (r->verified) fputs("verified    every element\n", file);
}

static int widen(int width, const char *text) {
  return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void print_shards(FILE *file, const report *r) {
  int host_width = widen(0, "host"), device_width = widen(0, "device");
  for (int rank = 0; rank < r->rank_count; rank++) {
    host_width = widen(host_width, ds_escape(r->ranks[rank].where.host).text);
    device_width = widen(device_width, label_of(&r->ranks[rank].where).text);
  }
  fprintf(file, "\nrank  %-*s  %-*s  %12s  %12s  %s\n", host_width, "host", device_width, "device",
          "first", "count", "offset");
  for (int rank = 0; rank < r->rank_count; rank++) {
    const rank_log *log = &r->ranks[rank];
    fprintf(file, "%4d  %-*s  %-*s  %12" PRIu64 "  %12" PRIu64 "  %s\n", rank, host_width,
            ds_escape(log->where.host).text, device_width, label_of(&log->where).text, log->first,
            log->count, has_offset(r, log) ? format_result(r, &log->offset).text : "-");
  }
}

static void print_phase(FILE *file, double seconds, double rate) {
  if (seconds > 0)
    fprintf(file, " %9.3f", 1e3 * seconds);
  else
    fprintf(file, " %9s", "-");
  if (rate > 0)
    fprintf(file, " %6.1f", rate);
  else
    fprintf(file, " %6s", "-");
}

static void print_times(FILE *file, const report *r) {
  int phases[PHASE_COUNT], shown = 0; // those that some rank ran
  for (int phase = 0; phase < PHASE_COUNT; phase++) {
    bool ran = false;
    for (int rank = 0; rank < r->rank_count; rank++) ran |= r->ranks[rank].seconds[phase] > 0;
    if (ran) phases[shown++] = phase;
  }
  fputs("\n    ", file);
  for (int i = 0; i < shown; i++) fprintf(file, " %16s", phase_name(phases[i]));
  fputs("\nrank", file);
  for (int i = 0; i < shown; i++) fprintf(file, " %9s %6s", "ms", "GB/s");
  for (int rank = 0; rank < r->rank_count; rank++) {
    const rank_log *log = &r->ranks[rank];
    fprintf(file, "\n%4d", rank);
    for (int i = 0; i < shown; i++)
      print_phase(file, log->seconds[phases[i]], phase_rate(r, log, phases[i]));
  }
  fprintf(file, "\nslowest: rank %d\n", slowest_rank(r));
}

const char kernel_heading[] =
    "kernel          threads  registers  local bytes  shared bytes  blocks/SM  "
    "theoretical occupancy  limiter";

void print_kernel(FILE *file, const ds_kernel_report *kernel) {
  fprintf(file, "%-14s  %7d  %9d  %11d  %12d  %9d  %20.1f%%  %s\n", kernel->name, kernel->threads,
          kernel->registers, kernel->local_bytes, kernel->shared_bytes, kernel->occupancy.blocks,
          100 * kernel->occupancy.fraction, ds_limit_name(kernel->occupancy.limiter));
}

static void print_kernels(FILE *file, const report *r) {
  bool headed = false;
  for (int rank = 0; rank < r->rank_count; rank++) {
    const ds_profile *profile = &r->ranks[rank].profile;
    for (int i = 0; i < profile->kernel_count; i++) {
      if (!headed) fprintf(file, "\nrank  %s\n", kernel_heading);
      headed = true;
      fprintf(file, "%4d  ", rank);
      print_kernel(file, &profile->kernels[i]);
    }
  }
}

static void print_tags(FILE *file, const report *r) {
  bool headed = false;
  for (int rank = 0; rank < r->rank_count; rank++) {
    const rank_log *log = &r->ranks[rank];
    if (isnan(tag_share(log, DS_VARYING))) continue;
    if (!headed) fputs("\nrank  uniform   affine  varying\n", file);
    headed = true;
    fprintf(file, "%4d  %6.1f%%  %6.1f%%  %6.1f%%\n", rank, 100 * tag_share(log, DS_UNIFORM),
            100 * tag_share(log, DS_AFFINE), 100 * tag_share(log, DS_VARYING));
  }
}

void print_tables(FILE *file, const report *r) {
  const distscan_options *scan = r->scan;
  fprintf(file, "\n%s%s %s%s%s, %s to %s, %d rank%s, strategy %s", scan->reverse ? "reverse " : "",
          form_name(r->form), ds_sums_exactly(scan) ? "exact " : "", distscan_op_name(scan->op),
          scan->skip_nan ? " skipping NaN" : "", type_name(r, scan->dtype),
          type_name(r, scan->out_dtype), r->rank_count, r->rank_count == 1 ? "" : "s",
          strategy_of(r));
  if (!scan->affine_base)
    fprintf(file, ", exchange %s, tile %s, chain %s", exchange_name(r->ranks->exchange),
            distscan_tile_name(scan->tile), distscan_chain_name(scan->chain));
  fputc('\n', file);
  if (r->rank_count > 1 && !scan->affine_base)
    fprintf(file, "why that exchange: %s\n", r->ranks->why_exchange);
  print_shards(file, r);
  print_times(file, r);
  print_tags(file, r);
  print_kernels(file, r);
}
