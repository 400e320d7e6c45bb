// The report for programs. Keys may be added; a change to an existing one needs a new schema.
#include <math.h>

#include "app/report/report.h"

enum { LOG_SCHEMA = 1 };

void log_kernel(json *out, const ds_kernel_report *kernel) {
  json_text(out, "name", kernel->name);
  json_integer(out, "threads", kernel->threads);
  json_integer(out, "registers", kernel->registers);
  json_integer(out, "local_bytes", kernel->local_bytes);
  json_integer(out, "shared_bytes", kernel->shared_bytes);
  json_integer(out, "stages", kernel->stages);
  json_integer(out, "loads", kernel->loads);
  json_integer(out, "blocks_per_sm", kernel->occupancy.blocks);
  json_real(out, "occupancy", kernel->occupancy.fraction);
  json_text(out, "limiter", ds_limit_name(kernel->occupancy.limiter));
}

static void log_tags(json *out, const rank_log *log) {
  if (isnan(tag_share(log, DS_VARYING))) {
    json_null(out, "tags");
    return;
  }
  json_open(out, "tags", '{');
  for (ds_tag tag = 0; tag < DS_TAG_COUNT; tag++)
    json_real(out, tag_name(tag), tag_share(log, tag));
  json_close(out, '}');
}

static void log_result(json *out, const char *key, const report *r, const any_element *value) {
  if (value)
    json_number(out, key, format_result(r, value).text);
  else
    json_null(out, key);
}

static void log_rank(json *out, const report *r, int rank) {
  const rank_log *log = &r->ranks[rank];
  json_open(out, NULL, '{');
  json_integer(out, "rank", rank);
  json_text(out, "host", log->where.host);
  json_text(out, "backend", backend_name(log->where.backend));
  json_text(out, "device", log->where.device);
  json_integer(out, "gpu", log->where.gpu);
  json_text(out, "gpu_uuid", log->where.uuid);
  json_text(out, "kernel_path", log->where.path);
  json_integer(out, "threads", log->where.threads);
  json_bool(out, "tuned", log->where.tuned);
  if (r->total)
    json_integer(out, "first", (int64_t)log->first);
  else
    json_null(out, "first");
  json_integer(out, "count", (int64_t)log->count);
  log_result(out, "offset", r, has_offset(r, log) ? &log->offset : NULL);

  json_open(out, "seconds", '{');
  for (int phase = 0; phase < PHASE_COUNT; phase++)
    json_real(out, phase_name(phase), log->seconds[phase]);
  json_close(out, '}');
  json_open(out, "gb_per_second", '{');
  for (int phase = 0; phase < PHASE_COUNT; phase++)
    json_real(out, phase_name(phase), phase_rate(r, log, phase));
  json_close(out, '}');

  log_tags(out, log);
  json_open(out, "kernels", '[');
  for (int i = 0; i < log->profile.kernel_count; i++) {
    json_open(out, NULL, '{');
    log_kernel(out, &log->profile.kernels[i]);
    json_close(out, '}');
  }
  json_close(out, ']');
  json_close(out, '}');
}

void print_log(FILE *file, const report *r) {
  json out = {.file = file};
  json_open(&out, NULL, '{');
  json_integer(&out, "schema", LOG_SCHEMA);
  json_text(&out, "version", distscan_version());
  json_integer(&out, "count", (int64_t)r->count);
  json_text(&out, "op", distscan_op_name(r->scan->op));
  json_text(&out, "form", form_name(r->form));
  json_bool(&out, "reverse", r->scan->reverse);
  json_bool(&out, "skip_nan", r->scan->skip_nan);
  json_bool(&out, "exact", ds_sums_exactly(r->scan));
  json_text(&out, "dtype", type_name(r, r->scan->dtype));
  json_text(&out, "out_dtype", type_name(r, r->scan->out_dtype));
  json_text(&out, "strategy", strategy_of(r));
  json_text(&out, "tile", distscan_tile_name(r->scan->tile));
  json_text(&out, "chain", distscan_chain_name(r->scan->chain));
  json_text(&out, "exchange", exchange_name(r->ranks->exchange));
  json_text(&out, "why_exchange", r->ranks->why_exchange);
  log_result(&out, "total", r, r->total);
  json_bool(&out, "verified", r->verified);
  json_real(&out, "seconds", wall_seconds(r));
  json_integer(&out, "passes", (int64_t)r->passes);
  json_integer(&out, "rounds", (int64_t)r->rounds);
  json_real(&out, "elapsed_seconds", r->elapsed_seconds);
  json_integer(&out, "slowest_rank", slowest_rank(r));
  json_text(&out, "occupancy_kind", "theoretical");
  json_open(&out, "ranks", '[');
  for (int rank = 0; rank < r->rank_count; rank++) log_rank(&out, r, rank);
  json_close(&out, ']');
  json_close(&out, '}');
}
