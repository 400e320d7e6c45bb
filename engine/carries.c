#include "engine/carries.h"

enum { OVERFLOW_BYTES = 2 * sizeof(uint64_t), CONSTANTS = 3, ARRAYS = 6 };

// The room starts with the overflows and the constants, and that much is what a mirror holds.
static size_t mirror_bytes(size_t carry_bytes) {
  return OVERFLOW_BYTES + (CONSTANTS + ARRAYS) * carry_bytes;
}

static distscan_status write_constants(distscan_plan *plan, void *stream) {
  const ds_carry_type *type = &plan->description.carry;
  const ds_carries *carries = &plan->carries;
  void *mirror = ds_room_of(plan, DS_ROOM_MIRROR);
  memset(mirror, 0, mirror_bytes(type->bytes));
  memset(mirror, 0xFF, OVERFLOW_BYTES); // all ones is DISTSCAN_NO_OVERFLOW
  type->make_neutral(type, ds_mirrored(plan, carries->identity));
  if (type->init.filled)
    type->from_output(type, &plan->description.init, ds_mirrored(plan, carries->init));
  distscan_status status =
      plan->backend->copy(carries->overflows, mirror, mirror_bytes(type->bytes), stream);
  if (!status) status = plan->backend->finish(stream);
  plan->in_flight &= stream != plan->worker.stream;
  plan->has_constants = !status;
  return status;
}

// Gives the next of the room's arrays if it is `needed`.
static void *take(char **next, size_t bytes, bool needed, void *otherwise) {
  if (!needed) return otherwise;
  *next += bytes;
  return *next - bytes;
}

distscan_status ds_lay_out_carries(distscan_plan *plan, void *stream) {
  const ds_carry_type *type = &plan->description.carry;
  const distscan_arguments *a = &plan->arguments.given;
  const bool is_single = !plan->arguments.many_offsets, folds = plan->needs_totals;
  const bool closed_form = plan->worker.method.closed_form,
             finals = ds_wants_finals(&plan->arguments);
  // A batch may be large, so its seeds replace its totals, and its ends are kept only as finals.
  const bool has_opening = a->initials || a->carry_in || closed_form;
  const bool has_totals = is_single || folds, has_seeds = is_single && folds;
  const bool has_ends = is_single || (finals && !folds);
  const bool has_finals = finals && (folds || closed_form);
  const size_t each = plan->arguments.scans * type->bytes;
  const size_t bytes =
      mirror_bytes(type->bytes) +
      (is_single ? 0 : each * (size_t)(has_opening + has_totals + (finals || plan->may_pipeline)));

  ds_workspace *workspace = &plan->workspace;
  plan->has_constants &= bytes <= workspace->rooms[DS_ROOM_CARRIES].bytes;
  distscan_status status = ds_reserve(plan->backend, workspace, DS_ROOM_CARRIES, bytes);
  if (!status)
    status =
        ds_reserve(plan->backend, workspace, DS_ROOM_MIRROR, mirror_bytes(sizeof(ds_any_carry)));
  if (status) return status;

  ds_carries *carries = &plan->carries;
  char *next = ds_room_of(plan, DS_ROOM_CARRIES);
  carries->overflows = take(&next, OVERFLOW_BYTES, true, NULL);
  carries->empty = take(&next, type->bytes, true, NULL);
  carries->identity = take(&next, type->bytes, true, NULL);
  carries->init = take(&next, type->bytes, true, NULL);
  carries->sample = take(&next, type->bytes, plan->description.given.check_associative, NULL);
  carries->opening = take(&next, each, has_opening, carries->init);
  carries->totals = take(&next, each, has_totals, NULL);
  carries->seeds = take(&next, each, has_seeds, folds ? carries->totals : carries->opening);
  carries->ends = take(&next, each, has_ends, NULL);
  carries->finals = take(&next, each, has_finals, finals ? carries->ends : NULL);
  carries->handed_on = take(&next, each, plan->may_pipeline && !finals, carries->finals);
  carries->mirrored_bytes = is_single ? mirror_bytes(type->bytes) : OVERFLOW_BYTES;
  return plan->has_constants ? DISTSCAN_SUCCESS : write_constants(plan, stream);
}
