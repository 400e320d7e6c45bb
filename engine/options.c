// The short form of the API, which splits its options into a description and arguments.
#include "base/options.h"
#include "base/error.h"
#include "engine/scan.h"
#include "engine/sized.h"

typedef struct call {
  distscan_description description;
  distscan_arguments arguments;
  uint64_t shape[3];
} call;

static distscan_status split(const void *in, void *out, uint64_t count,
                             const distscan_options *given, call *parts) {
  distscan_options o;
  const distscan_status status = ds_read_sized("distscan_options", given, &o, sizeof o);
  *parts = (call){.description = ds_description_in(&o),
                  .arguments = {.size = sizeof parts->arguments,
                                .dimensions = 3,
                                .axis = 1,
                                .shape = parts->shape,
                                .in = in,
                                .out = out,
                                .keys = o.key_dtype ? o.keys : o.flags,
                                .coeffs = o.coeffs,
                                .stream = o.stream,
                                .offset_out = o.offset_out},
                  .shape = {o.outer ? o.outer : 1, count, o.inner ? o.inner : 1}};
  if (status) return status;
  if (o.reserved) return DS_BAD_ARGUMENT("distscan_options.reserved must be zero");
  if ((o.keys && !o.key_dtype) || (o.flags && !o.flag_dtype))
    return DS_BAD_ARGUMENT("keys need a key_dtype, and flags a flag_dtype");
  return DISTSCAN_SUCCESS;
}

distscan_status distscan_scan(distscan_context *context, const void *in, void *out, uint64_t count,
                              const distscan_options *options, distscan_result *result) {
  call parts;
  const distscan_status status = split(in, out, count, options, &parts);
  return ds_run_once(context, status, &parts.description, &parts.arguments, result);
}

distscan_status distscan_plan_create(distscan_context *context, const void *in, void *out,
                                     uint64_t count, const distscan_options *options,
                                     distscan_plan **plan) {
  call parts;
  const distscan_status status = split(in, out, count, options, &parts);
  return ds_create_plan(context, status, &parts.description, NULL, &parts.arguments, plan);
}
