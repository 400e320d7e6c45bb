// distscan occupancy with no kernel described: its own, as they would run on the GPU present.
#include <string.h>

#include "app/bench/commands.h"
#include "app/report/report.h"

enum { KERNELS_SCHEMA = 1 };

typedef struct listing {
  const options *o;
  distscan_context *context;
  json out;
  int kernels, with_local_memory;
} listing;

static void list_kernel(listing *l, const distscan_options *scan, const ds_kernel_report *kernel) {
  if (!*kernel->name) return;
  l->kernels++;
  l->with_local_memory += kernel->local_bytes > 0;
  if (!l->o->json) {
    printf("%-9s  %-8s  %-8s  ", distscan_op_name(scan->op), distscan_dtype_name(scan->dtype),
           distscan_dtype_name(scan->out_dtype));
    print_kernel(stdout, kernel);
    return;
  }
  json_open(&l->out, NULL, '{');
  json_text(&l->out, "op", distscan_op_name(scan->op));
  json_text(&l->out, "dtype", distscan_dtype_name(scan->dtype));
  json_text(&l->out, "out_dtype", distscan_dtype_name(scan->out_dtype));
  log_kernel(&l->out, kernel);
  json_close(&l->out, '}');
}

// Lists the kernels from `first` to `last` of an empty scan.
static distscan_status list_plan(listing *l, const distscan_options *scan, ds_kernel_id first,
                                 ds_kernel_id last) {
  distscan_plan *plan = NULL;
  const distscan_status status = distscan_plan_create(l->context, NULL, NULL, 0, scan, &plan);
  for (ds_kernel_id id = first; id <= last && !status; id++) {
    const ds_kernel_report kernel = ds_plan_kernel(plan, id);
    list_kernel(l, scan, &kernel);
  }
  distscan_plan_destroy(plan);
  return status;
}

static distscan_status list_segmented(listing *l, const distscan_options *scan) {
  distscan_options segments = *scan, columns = *scan;
  segments.segment_length = columns.inner = 2;
  distscan_status status = list_plan(l, &columns, DS_KERNEL_SCAN, DS_KERNEL_FOLD);
  if (!status && ds_size_of(scan->out_dtype) >= 4) // a narrower one has the same kernel
    status = list_plan(l, &segments, DS_KERNEL_SCAN, DS_KERNEL_SCAN);
  return status;
}

static distscan_status list_operator(listing *l, distscan_options scan) {
  const options *o = l->o;
  const distscan_options plain = scan;
  const int traits = ds_traits_of(&scan);
  if ((o->tile || o->chain) && !(traits & DS_SCHEDULES)) return DISTSCAN_SUCCESS;
  scan.tile = o->tile, scan.chain = o->chain, scan.block_size = o->block_size;
  ds_set_tagging(l->context, DS_TAG_NEVER);
  if (traits & DS_RECURS) return list_segmented(l, &scan);
  distscan_status status = list_plan(l, &scan, 0, DS_KERNEL_COUNT - 1);
  if (!status && !o->tile && !o->chain) status = list_segmented(l, &scan);
  if (status || ds_is_float(scan.dtype) || o->tile || o->chain) return status;

  ds_set_tagging(l->context, DS_TAG_ALWAYS);
  if (traits & DS_TAGS) status = list_plan(l, &plain, DS_KERNEL_REDUCE, DS_KERNEL_REDUCE);
  if (status || scan.op != DISTSCAN_SUM) return status;
  scan = plain;
  scan.affine_base = &(const distscan_value){.u64 = 0};
  return list_plan(l, &scan, DS_KERNEL_SCAN, DS_KERNEL_SCAN);
}

static distscan_status list_operators(listing *l) {
  const options *o = l->o;
  distscan_status status = DISTSCAN_SUCCESS;
  distscan_options scan = {.size = sizeof scan, .op = o->op};
  for (scan.dtype = 1; distscan_dtype_name(scan.dtype) && !status; scan.dtype++) {
    scan.out_dtype = o->out_dtype ? o->out_dtype : scan.dtype;
    if ((!o->dtype || scan.dtype == o->dtype) && !ds_check_types(o->op, scan.dtype, scan.out_dtype))
      status = list_operator(l, scan);
  }
  return status;
}

static distscan_status check_choice(const listing *l) {
  const options *o = l->o;
  const distscan_dtype dtype = o->dtype ? o->dtype : o->out_dtype;
  const distscan_dtype either = ds_needs_floats(o->op) ? DISTSCAN_FLOAT64 : DISTSCAN_INT64;
  const distscan_options scan = {.size = sizeof scan,
                                 .op = o->op,
                                 .dtype = dtype ? dtype : either,
                                 .out_dtype = o->out_dtype,
                                 .tile = o->tile,
                                 .chain = o->chain,
                                 .block_size = o->block_size};
  return distscan_scan(l->context, NULL, NULL, 0, &scan, NULL);
}

static distscan_status print_listing(listing *l) {
  const char *device = ds_device_of(l->context)->name;
  if (!l->o->json) {
    printf("%s\n\nop         dtype     out       %s\n", device, kernel_heading);
    const distscan_status status = list_operators(l);
    printf("\n%d of these %d kernels use local memory, where registers spill\n",
           l->with_local_memory, l->kernels);
    return status;
  }
  json_open(&l->out, NULL, '{');
  json_integer(&l->out, "schema", KERNELS_SCHEMA);
  json_text(&l->out, "device", device);
  json_open(&l->out, "kernels", '[');
  const distscan_status status = list_operators(l);
  json_close(&l->out, ']');
  json_close(&l->out, '}');
  return status;
}

distscan_status list_own_kernels(const options *o) {
  listing l = {.o = o, .out.file = stdout};
  distscan_status status = open_gpu_alone(&l.context);
  if (status)
    return DS_FAIL(status,
                   "%s; distscan's own kernels are fitted to a GPU. For any other, give --device, "
                   "--threads, --registers and --shared",
                   distscan_last_error());
  status = check_choice(&l);
  if (!status) status = print_listing(&l);
  distscan_context_destroy(l.context);
  return status;
}
