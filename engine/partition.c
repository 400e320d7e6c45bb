// Parts of equal weight. Each rank searches its exclusive sums for the weights at which parts
// begin.
#include <inttypes.h>

#include "base/element.h"
#include "comm/agree.h"
#include "engine/context.h"
#include "engine/scan.h"

typedef struct weighing {
  distscan_context *context;
  distscan_dtype dtype;
  distscan_arguments arguments; // whose output has room for the limits after the sums
  distscan_result sum;
} weighing;

static distscan_status scan(weighing *w, distscan_description description) {
  description.size = sizeof description, description.dtype = w->dtype;
  w->sum = (distscan_result){.size = sizeof w->sum};
  return ds_run_once(w->context, DISTSCAN_SUCCESS, &description, &w->arguments, &w->sum);
}

static distscan_status check_signs(weighing *w) {
  const bool is_float = ds_is_float(w->dtype);
  if (!is_float && !ds_is_signed_integer(w->dtype)) return DISTSCAN_SUCCESS;
  const distscan_status status = scan(w, (distscan_description){.op = DISTSCAN_MIN});
  if (status) return status;
  const double least = is_float ? ds_real_at(w->dtype, &w->sum.total, 0)
                                : (double)(int64_t)ds_integer_at(w->dtype, &w->sum.total, 0);
  return least >= 0 ? DISTSCAN_SUCCESS
                    : DS_BAD_ARGUMENT("a weight is %g; none may be negative or NaN", least);
}

// Exact sums never fall, and are the same for any shards. From +0, their bits are in order too.
static distscan_status add_up(weighing *w) {
  const bool is_float = ds_is_float(w->dtype);
  const distscan_dtype whole = ds_is_signed_integer(w->dtype) ? DISTSCAN_INT64 : DISTSCAN_UINT64;
  const distscan_status status =
      scan(w, (distscan_description){.out_dtype = is_float ? DISTSCAN_FLOAT64 : whole,
                                     .form = DISTSCAN_EXCLUSIVE,
                                     .init = &(distscan_value){.u64 = 0},
                                     .exact = 1,
                                     .check_overflow = 1});
  if (status || !is_float || isfinite(w->sum.total.f64)) return status;
  return DS_BAD_ARGUMENT("the weights add up to infinity");
}

static uint64_t share_of(uint64_t total, uint64_t part, uint64_t parts) {
  return (uint64_t)(((__uint128_t)total * part + parts - 1) / parts);
}

// The bits of the least weight before an element that puts it in `part` or a later one.
static uint64_t limit_of(const weighing *w, uint64_t part, uint64_t parts) {
  if (!ds_is_float(w->dtype)) return share_of(w->sum.total.u64, part, parts);
  const distscan_value limit = {.f64 = (double)((long double)w->sum.total.f64 * part / parts)};
  return limit.u64 == 0 && part > 0 ? 1 : limit.u64;
}

// Local. Gives this rank's elements before each part.
static distscan_status search(const weighing *w, uint64_t parts, uint64_t *bounds) {
  const ds_backend *backend = w->context->device.backend;
  void *stream = w->arguments.stream;
  uint64_t *sums = w->arguments.out;
  const ds_search wanted = {sums, sums + *w->arguments.shape, *w->arguments.shape, parts};
  for (uint64_t part = 0; part < parts; part++) bounds[part] = limit_of(w, part, parts);
  distscan_status status = backend->copy(wanted.limits, bounds, parts * sizeof *bounds, stream);
  if (!status) status = backend->search(&wanted, stream);
  if (!status) status = backend->copy(bounds, wanted.limits, parts * sizeof *bounds, stream);
  return status ? status : backend->finish(stream);
}

static void add_counts(const void *left, void *right, const void *state) {
  for (size_t at = 0; at < *(const size_t *)state; at += sizeof(uint64_t)) {
    uint64_t both[2];
    memcpy(&both[0], (const char *)left + at, sizeof *both);
    memcpy(&both[1], (const char *)right + at, sizeof *both);
    memcpy((char *)right + at, &(uint64_t){both[0] + both[1]}, sizeof *both);
  }
}

static distscan_status find_bounds(const weighing *w, uint64_t parts, uint64_t *bounds) {
  const ds_ranks *ranks = &w->context->ranks;
  bounds[parts] = w->sum.count;
  if (w->sum.total.u64 == 0) {
    for (uint64_t part = 0; part < parts; part++)
      bounds[part] = share_of(w->sum.count, part, parts);
    return DISTSCAN_SUCCESS;
  }
  distscan_status status = ds_agree(ranks, search(w, parts, bounds));
  const size_t all = parts * sizeof *bounds;
  for (size_t at = 0; at < all && !status; at += DS_MAX_RECORD_BYTES) {
    const size_t bytes = all - at < DS_MAX_RECORD_BYTES ? all - at : DS_MAX_RECORD_BYTES;
    status = ds_allreduce(ranks, (ds_joiner){bytes, add_counts, &bytes}, (char *)bounds + at);
  }
  return status;
}

static distscan_status check(distscan_dtype dtype, uint64_t count, uint64_t parts,
                             const uint64_t *bounds) {
  if (!ds_is_float(dtype) && !ds_is_integer(dtype))
    return DS_BAD_ARGUMENT("weights must be of a real type");
  if (parts == 0 || parts > INT32_MAX)
    return DS_BAD_ARGUMENT("parts cannot be %" PRIu64 "; it takes 1 to 2^31 - 1", parts);
  if (count > UINT64_C(1) << 40)
    return DS_BAD_ARGUMENT("a shard of %" PRIu64 " weights is over the limit of 2^40", count);
  return bounds ? DISTSCAN_SUCCESS : DS_BAD_ARGUMENT("the place for the bounds is NULL");
}

distscan_status distscan_partition(distscan_context *context, const void *weights,
                                   distscan_dtype dtype, uint64_t count, uint64_t parts,
                                   void *stream, uint64_t *bounds) {
  distscan_status status = ds_check_open(context);
  if (status) return status;
  const ds_backend *backend = context->device.backend;
  ds_caller caller;
  ds_enter(context, &caller);
  weighing w = {
      context, dtype,
      .arguments = {sizeof w.arguments, .shape = &count, .in = weights, .stream = stream}};
  status = check(dtype, count, parts, bounds);
  if (!status)
    status =
        backend->allocate(DS_DEVICE_MEMORY, (count + parts) * sizeof *bounds, &w.arguments.out);
  status = ds_agree(&context->ranks, status);
  const ds_setting settings[] = {{"parts", parts}, {"dtype", dtype}};
  if (!status) status = ds_agree_on_settings(&context->ranks, settings, DS_LENGTH(settings));
  if (!status) status = check_signs(&w);
  if (!status) status = add_up(&w);
  if (!status) status = find_bounds(&w, parts, bounds);
  backend->release(DS_DEVICE_MEMORY, w.arguments.out);
  ds_leave(context, &caller);
  return status;
}
