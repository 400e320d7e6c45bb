#include "engine/params.h"

#include "base/bounds.h"
#include "base/names.h"

// Whether anything shows what a scan has come to after the shard's last row.
static bool shows_end(const distscan_plan *plan, const ds_batch *batch) {
  const distscan_arguments *a = &plan->arguments.given;
  const uint64_t count = plan->arguments.count, end = plan->shard.first + count;
  if (a->finals && end == plan->shard.run_end) return true;
  return (end < ds_whole_count(plan) || a->carry_out) &&
         !(batch->period && (batch->phase + count) % batch->period == 0);
}

static ds_batch batch_of(const distscan_plan *plan) {
  const ds_arguments *arguments = &plan->arguments;
  if (!arguments->many_offsets) // its end shows in the total
    return (ds_batch){.outer = 1, .inner = 1, .continues = true};

  const uint64_t period = plan->description.given.segment_length, whole = ds_whole_count(plan);
  ds_batch batch = {.outer = arguments->outer,
                    .inner = arguments->inner,
                    .period = period,
                    .rows_before = plan->shard.first,
                    .extra_row = ds_has_extra_rows(&plan->description, arguments)};
  batch.whole_rows = whole + batch.extra_row;
  // In reverse, the first segment is the one that may be short.
  const uint64_t short_by = period && plan->description.given.reverse ? period - whole % period : 0;
  batch.phase = period ? (short_by + plan->shard.first) % period : 0;
  batch.continues = shows_end(plan, &batch);
  if (arguments->given.starts) batch.outer = 1, batch.inner = ds_lines_of(arguments);
  if (plan->joins_lines) {
    batch.period = period ? period : arguments->count;
    batch.whole_rows = arguments->count * arguments->outer;
    batch.outer = 1;
  }
  return batch;
}

static ds_generic_params generic_params_of(const distscan_plan *plan) {
  const ds_description *description = &plan->description;
  const uint64_t count = plan->arguments.count, first = plan->shard.first;
  return (ds_generic_params){
      .init = plan->carries.init,
      .parameters = plan->arguments.given.parameters,
      .first_row = description->given.reverse ? ds_whole_count(plan) - first - count : first,
      .line_rows = plan->joins_lines ? count : INT64_MAX,
      .constant_coeff = {description->stored_coeff.words[0], description->stored_coeff.words[1]},
      .has_results = true};
}

ds_params ds_plan_params(const distscan_plan *plan, const void *seed, void *end) {
  const ds_description *description = &plan->description;
  const distscan_description *d = &description->given;
  const ds_buffer *buffers = plan->arguments.buffers;
  ds_batch batch = batch_of(plan);
  batch.own_seeds = ds_is_array(plan, seed);
  return (ds_params){
      .in = buffers[DS_IN].on_device,
      .out = buffers[DS_OUT].on_device,
      .count = plan->joins_lines ? batch.whole_rows : plan->arguments.count,
      .seed = seed,
      .end = end,
      .overflow = plan->carries.overflows,
      .check = description->check,
      .conversion = plan->op.conversion,
      // In reverse, the offsets form is the inclusive one with the offset after it.
      .exclusive = d->form == DISTSCAN_EXCLUSIVE || (batch.extra_row && !description->exact) ||
                   (d->form == DISTSCAN_OFFSETS && !d->reverse),
      .reverse = d->reverse,
      .tags = plan->tags,
      .line = {ds_affine_term(description->line, plan->shard.first), description->line.stride},
      .batch = batch,
      .keys = {buffers[DS_KEYS].on_device, (uint32_t)description->key_size, d->key_dtype},
      .init = description->carry.init,
      .coeffs = buffers[DS_COEFFS].on_device,
      .coeff_dtype = d->coeff_dtype,
      .constant_coeff = description->constant_coeff,
      .in_view = buffers[DS_IN].view,
      .coeff_view = buffers[DS_COEFFS].view,
      .key_view = buffers[DS_KEYS].view,
      .exact = {.dtype = d->dtype,
                .out_dtype = d->out_dtype,
                .hands_on = plan->arguments.given.carry_out && !plan->needs_totals},
      .generic = generic_params_of(plan),
      .groups = plan->arguments.groups,
      .group_count = plan->arguments.group_count,
      .units = plan->op.units};
}

ds_params ds_plan_reduce_params(const distscan_plan *plan, const void *seed, void *end) {
  ds_params params = ds_plan_params(plan, seed, end);
  params.out = NULL, params.generic.has_results = false;
  params.check = DS_CHECK_NONE;
  const ds_batch *batch = &params.batch;
  const uint64_t past_head =
      batch->period ? (batch->phase + params.count - 1) % batch->period : UINT64_MAX;
  params.batch.first_needed = past_head < params.count ? params.count - 1 - past_head : 0;
  params.batch.needs_only_ends = true;
  params.exact.only_totals = params.exact.hands_on = true;
  return params;
}

static void *moved(const void *array, uint64_t elements, size_t size) {
  return array ? (char *)array + elements * size : NULL;
}

void ds_skip_elements(const distscan_plan *plan, uint64_t skipped, ds_params *params) {
  params->generic.first_index = skipped;
  params->in = moved(params->in, skipped, plan->op.in_size);
  params->out = moved(params->out, skipped, plan->op.out_size);
  if (params->coeff_view.is_strided)
    params->coeffs = (const char *)params->coeffs +
                     ds_offset_in_view(&params->coeff_view, 0, skipped / params->batch.inner, 0);
  else
    params->coeffs = moved(params->coeffs, skipped, ds_size_of(params->coeff_dtype));
}

bool ds_narrow_to_segment(const distscan_plan *plan, uint64_t segment, ds_params *params) {
  const uint64_t *starts = plan->arguments.given.starts;
  const uint64_t whole = ds_whole_count(plan), first = plan->shard.first, count = params->count;
  // The segment and the part of it, in the order of the scan.
  const uint64_t begin = params->reverse ? whole - starts[segment + 1] : starts[segment];
  const uint64_t end = begin + starts[segment + 1] - starts[segment];
  const uint64_t from = begin > first ? begin : first,
                 to = end < first + count ? end : first + count;
  if (from >= to) return false;

  const uint64_t lines = params->batch.inner;
  const uint64_t skipped_rows = params->reverse ? first + count - to : from - first;
  ds_skip_elements(plan, skipped_rows * lines, params);
  params->generic.first_row += skipped_rows;
  if (params->batch.own_seeds)
    params->seed = moved(params->seed, segment * lines, plan->description.carry.bytes);
  params->end = moved(params->end, segment * lines, plan->description.carry.bytes);
  params->count = to - from;
  params->batch.rows_before = from;
  params->batch.continues = to < end || ds_wants_finals(&plan->arguments);
  return true;
}

// ---- Bands ----

uint64_t ds_most_bands(const ds_arguments *arguments) {
  return arguments->outer > 1 ? arguments->outer
                              : ds_at_least(arguments->inner / DS_BAND_COLUMNS, 1);
}

ds_band ds_band_at(const ds_arguments *arguments, uint64_t number, uint64_t bands) {
  const uint64_t units = ds_most_bands(arguments);
  const uint64_t from = units * number / bands, to = units * (number + 1) / bands;
  if (arguments->outer > 1) return (ds_band){from, to - from, 0, arguments->inner};
  const uint64_t end = to == units ? arguments->inner : to * DS_BAND_COLUMNS;
  return (ds_band){0, 1, from * DS_BAND_COLUMNS, end - from * DS_BAND_COLUMNS};
}
