// A scan for each distinct key. Once the keys are numbered, the groups are a batch of scans like
// any other, whose rows take turns. Only the CPU has such loops.
#include <stdlib.h>

#include "engine/layout.h"
#include "engine/numbering.h"
#include "engine/planning.h"
#include "engine/scan.h"

enum { IN, OUT, COEFFS, GROUPS, ARRAYS };

typedef struct grouping {
  distscan_context *context;
  distscan_plan plan; // on the CPU
  distscan_arguments arguments;
  const void *groups;
  uint32_t *numbers;
  void *copies[ARRAYS]; // of the arrays that lie on a GPU
} grouping;

static distscan_status check(const distscan_description *d, const distscan_arguments *a,
                             distscan_dtype dtype) {
  if (!ds_is_integer(dtype) || dtype == DISTSCAN_BOOL)
    return DS_BAD_ARGUMENT("group_dtype must be an integer type");
  if (d->key_dtype || d->flag_dtype || d->segment_length || a->starts)
    return DS_BAD_ARGUMENT("groups cannot go with segments");
  if (d->form == DISTSCAN_OFFSETS)
    return DS_BAD_ARGUMENT("groups have no offsets form: each would need a value more");
  if (a->initials || a->finals || a->carry_in || a->carry_out || a->offset_out)
    return DS_BAD_ARGUMENT("groups have no order, and so no states, carries or offset_out");
  if (d->load || d->store || d->enqueue_only)
    return DS_BAD_ARGUMENT("groups run on the CPU, so they take no load, store or enqueue_only");
  return DISTSCAN_SUCCESS;
}

// Points `*array` at a copy in host memory, if it lies on a GPU.
static distscan_status bring_to_host(grouping *g, int which, const ds_buffer *buffer,
                                     const void **array) {
  const ds_device *device = &g->context->device;
  bool is_on_gpu = false;
  if (device->ordinal < 0 || buffer->bytes == 0) return DISTSCAN_SUCCESS;
  const distscan_status status = device->backend->can_reach(device, *array, &is_on_gpu);
  if (status || !is_on_gpu) return status;
  if (!ds_is_packed(&buffer->layout))
    return DS_BAD_ARGUMENT("with groups, an array on a GPU must be a C array");
  *array = g->copies[which] = malloc(buffer->bytes);
  if (!*array) return DS_FAIL(DISTSCAN_ERROR_MEMORY, "cannot allocate %zu bytes", buffer->bytes);
  return which == OUT ? DISTSCAN_SUCCESS
                      : device->backend->copy(g->copies[which], buffer->given, buffer->bytes,
                                              g->arguments.stream);
}

static distscan_status take_arrays(grouping *g, const distscan_arguments *given,
                                   distscan_dtype dtype) {
  ds_arguments *read = &g->plan.arguments;
  distscan_arguments *a = &g->arguments;
  distscan_status status = ds_read_arguments(&g->plan.description, given, read);
  *a = read->given, a->size = sizeof *a;
  if (!status) status = check(&g->plan.description.given, a, dtype);
  ds_buffer keys;
  if (!status)
    status = ds_adopt_array("array of groups", g->groups, read->count, ds_size_of(dtype),
                            ds_size_of(dtype), &keys);
  const void *out = a->out;
  if (!status) status = bring_to_host(g, IN, &read->buffers[DS_IN], &a->in);
  if (!status) status = bring_to_host(g, OUT, &read->buffers[DS_OUT], &out);
  if (!status) status = bring_to_host(g, COEFFS, &read->buffers[DS_COEFFS], &a->coeffs);
  if (!status) status = bring_to_host(g, GROUPS, &keys, &g->groups);
  a->out = (void *)out;
  if (!status) status = g->context->device.backend->finish(a->stream);
  if (status) return status;
  g->numbers = malloc((read->count + 1) * sizeof *g->numbers);
  return g->numbers ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY();
}

static distscan_status send_back(const grouping *g, void *out) {
  const ds_backend *backend = g->context->device.backend;
  if (!g->copies[OUT]) return DISTSCAN_SUCCESS;
  const distscan_status status = backend->copy(
      out, g->copies[OUT], g->plan.arguments.buffers[DS_OUT].bytes, g->arguments.stream);
  return status ? status : backend->finish(g->arguments.stream);
}

static distscan_status scan_groups(grouping *g, distscan_status status,
                                   const distscan_arguments *given, distscan_dtype dtype,
                                   distscan_result *result) {
  const ds_ranks *ranks = &g->context->ranks;
  ds_arguments *read = &g->plan.arguments;
  status = ds_agree(ranks, status ? status : take_arrays(g, given, dtype));
  if (!status) status = ds_agree_on_settings(ranks, &(ds_setting){"group_dtype", dtype}, 1);
  if (!status)
    status = ds_number_keys(ranks, g->groups, dtype, read->count, g->numbers, &read->group_count);
  if (status) return status;
  void *out = read->given.out;
  read->groups = g->numbers;
  status = ds_run_plan(&g->plan, status, &g->arguments, result);
  if (status && status != DISTSCAN_ERROR_OVERFLOW) return status;
  const distscan_status sent = ds_agree(ranks, send_back(g, out));
  return sent ? sent : status;
}

distscan_status distscan_scan_groups(distscan_context *context,
                                     const distscan_description *description,
                                     const distscan_arguments *arguments, const void *groups,
                                     distscan_dtype group_dtype, distscan_result *result) {
  distscan_status status = ds_check_open(context);
  if (status) return status;
  ds_caller caller;
  ds_enter(context, &caller);
  distscan_context host = {.ranks = context->ranks,
                           .device = context->device,
                           .asked = context->asked,
                           .usual = ds_exchange_on_host(&context->ranks)};
  if (host.device.ordinal >= 0) ds_cpu_open(context->isa, &host.device);
  host.device.team = context->device.team;
  grouping g = {.context = context, .groups = groups};
  status = ds_open_plan(&g.plan, &host, description, NULL);
  status = scan_groups(&g, status, arguments, group_dtype, result);
  ds_release_plan(&g.plan);
  ds_workspace_release(host.device.backend, &host.spare, NULL);
  for (int i = 0; i < ARRAYS; i++) free(g.copies[i]);
  free(g.numbers);
  ds_leave(context, &caller);
  return status;
}
