#include "engine/shard_totals.h"

#include <inttypes.h>
#include <math.h>

#include "base/bounds.h"
#include "base/element.h"

// The caller's may have been summed in another order, or a narrower type.
static bool are_close(distscan_dtype dtype, const ds_value *given, const ds_value *found) {
  const distscan_dtype part = ds_part_of(dtype);
  double distance = 0, size = 0;
  for (uint64_t i = 0; i < (ds_is_complex(dtype) ? 2 : 1); i++) {
    const double one = ds_real_at(part, given, i), other = ds_real_at(part, found, i);
    if (one != other && !(isnan(one) && isnan(other))) distance += fabs(one - other);
    if (isfinite(other)) size += fabs(other);
  }
  return distance <= ldexp(size, -ds_significand_bits(part) / 2);
}

static bool are_alike(const distscan_plan *plan, const ds_value *given, const ds_value *found) {
  const distscan_description *d = &plan->description.given;
  if (d->check_associative) return d->check_associative(given, found);
  if (d->out_dtype == DISTSCAN_BOOL) return !given->narrow.u8 == !found->narrow.u8;
  if (ds_is_float(ds_part_of(d->out_dtype))) return are_close(d->out_dtype, given, found);
  return memcmp(given, found, plan->op.out_size) == 0;
}

distscan_status ds_check_shard_totals(distscan_plan *plan) {
  enum { AT_ONCE = 64 };
  const ds_carry_type *type = &plan->description.carry;
  const ds_backend *backend = plan->backend;
  const size_t size = plan->op.out_size;
  void *stream = plan->worker.stream;
  for (uint64_t first = 0; first < plan->arguments.scans; first += AT_ONCE) {
    const uint64_t some = ds_at_most(plan->arguments.scans - first, AT_ONCE);
    const char *values = plan->arguments.buffers[DS_SHARD_TOTALS].on_device;
    ds_wide_carry totals[AT_ONCE];
    char claims[AT_ONCE * sizeof(ds_value)];
    distscan_status status = backend->copy(claims, values + first * size, some * size, stream);
    if (!status)
      status = backend->copy(totals, ds_carry_at(type, plan->carries.totals, (int64_t)first),
                             some * type->bytes, stream);
    if (!status) status = backend->finish(stream);
    if (status) return status;
    for (uint64_t i = 0; i < some; i++) {
      ds_value given, found;
      memcpy(&given, claims + i * size, size);
      type->to_output(type, ds_carry_at(type, totals, (int64_t)i), &found);
      if (!are_alike(plan, &given, &found))
        return DS_BAD_ARGUMENT("shard_totals[%" PRIu64 "] is not what that line of the shard comes "
                               "to, without init",
                               first + i);
    }
  }
  return DISTSCAN_SUCCESS;
}
