// distscan compile: fills the cache of kernels ahead of a job. The ranks share the work.
#include <stdio.h>
#include <stdlib.h>

#include "app/cli/commands.h"
#include "app/report/placement.h"
#include "engine/context.h"
#include "kernels/gpu/host/compiler.h"

enum { MAX_OPERATORS = 256, FIRST_ARCHITECTURE = 75, FIRST_WITH_BULK_COPIES = 90 };
enum { BUILT_AHEAD, CACHED, COMPILED, OUTCOME_COUNT };

typedef struct filling {
  ds_target target;
  int unwanted; // a set of ds_use
  ds_operator ops[MAX_OPERATORS];
  int op_count;
  int dealt, outcomes[OUTCOME_COUNT];
} filling;

static void add_operator(filling *f, const ds_operator *op) {
  int i = 0;
  while (i < f->op_count && strcmp(f->ops[i].name, op->name) != 0) i++;
  if (i == MAX_OPERATORS) abort();
  if (i == f->op_count) f->ops[f->op_count++] = *op;
  f->ops[i].traits |= op->traits; // a conversion takes some away
}

// Segments widen by conversion, so they may take another row than one plain scan does.
static void add_types(filling *f, distscan_op op, distscan_dtype dtype, distscan_dtype out_dtype) {
  ds_operator found;
  for (int variants = 0; variants <= DS_ALL_VARIANTS; variants++) {
    if (!ds_find_operator(op, variants, dtype, out_dtype, &found)) add_operator(f, &found);
    if (!ds_find_converting_operator(op, variants, dtype, out_dtype, &found))
      add_operator(f, &found);
  }
}

static distscan_status choose_operators(const options *o, filling *f) {
  for (distscan_op op = 0; distscan_op_name(op); op++)
    for (distscan_dtype in = 1; distscan_dtype_name(in); in++)
      for (distscan_dtype out = 1; distscan_dtype_name(out); out++)
        if ((!o->op_named || op == o->op) && (!o->dtype || in == o->dtype) &&
            (!o->out_dtype || out == o->out_dtype))
          add_types(f, op, in, out);
  if (f->op_count > 0) return DISTSCAN_SUCCESS;
  // The plainest of the refused scans gives the reason.
  return ds_check_types(o->op, o->dtype ? o->dtype : o->out_dtype,
                        o->out_dtype ? o->out_dtype : o->dtype);
}

static distscan_status choose_named_gpu(const char *name, filling *f, bool *is_bulk) {
  int length = 0;
  sscanf(name, "sm_%3d%n", &f->target.gpu, &length);
  if (length == 0 || name[length] || f->target.gpu < FIRST_ARCHITECTURE)
    return BAD_INPUT("--device cannot be '%s'; it takes an architecture from sm_75 on", name);
  f->target.code = f->target.gpu;
  bool portable = false;
  const distscan_status status = ds_read_kernel_choice(&portable, &(const struct ds_isa *){NULL});
  *is_bulk = f->target.gpu >= FIRST_WITH_BULK_COPIES && !portable;
  return status;
}

static distscan_status choose_present_gpu(filling *f, bool *is_bulk) {
  distscan_context *context = NULL;
  const distscan_status status = open_gpu_alone(&context);
  if (status)
    return DS_FAIL(status, "%s; name the GPU to compile for, as in --device sm_90",
                   distscan_last_error());
  f->target = ds_device_of(context)->target;
  *is_bulk = ds_device_of(context)->fast_path;
  distscan_context_destroy(context);
  return DISTSCAN_SUCCESS;
}

static distscan_status fill_one(filling *f, ds_kind kind, const ds_operator *op) {
  if (ds_kinds[kind].use & f->unwanted || !ds_kind_serves(kind, op)) return DISTSCAN_SUCCESS;
  if (ds_find_built_kernel(kind, op ? op->name : NULL)) {
    f->outcomes[BUILT_AHEAD] += world_rank() == 0;
    return DISTSCAN_SUCCESS;
  }
  if (f->dealt++ % world_size() != world_rank()) return DISTSCAN_SUCCESS;
  ds_blob blob = {0};
  ds_origin origin = DS_MADE_ONLY;
  const distscan_status status = ds_compile_kernel(kind, op, f->target, &blob, &origin);
  free(blob.bytes);
  if (status) return status;
  if (origin == DS_MADE_ONLY) return RUN_FAILED("cannot fill the cache: %s", distscan_last_error());
  f->outcomes[origin == DS_FROM_CACHE ? CACHED : COMPILED]++;
  return DISTSCAN_SUCCESS;
}

static distscan_status fill(const options *o, filling *f) {
  bool is_bulk = false;
  distscan_status status = choose_operators(o, f);
  if (!status)
    status = o->occupancy.device ? choose_named_gpu(o->occupancy.device, f, &is_bulk)
                                 : choose_present_gpu(f, &is_bulk);
  f->unwanted = (is_bulk ? DS_PORTABLE : DS_BULK) | (o->tile || o->chain ? 0 : DS_TEXTBOOK) |
                (o->exchange == DISTSCAN_EXCHANGE_PEER ? 0 : DS_PEERS);
  bool sums_exactly = false; // only that needs kernels that are the same for every operator
  for (int i = 0; i < f->op_count; i++) sums_exactly |= ds_kind_serves(DS_KIND_EXACT, &f->ops[i]);
  for (ds_kind kind = DS_NO_KIND + 1; kind < DS_KIND_COUNT && !status; kind++) {
    if (sums_exactly) status = fill_one(f, kind, NULL);
    for (int i = 0; i < f->op_count && !status; i++) status = fill_one(f, kind, &f->ops[i]);
  }
  return status;
}

distscan_status run_compile(const options *o) {
  static filling f;
  const distscan_status status = agree(fill(o, &f));
  if (status) return status;
  MPI_Allreduce(MPI_IN_PLACE, f.outcomes, OUTCOME_COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (world_rank() == 0)
    printf("sm_%d: %d kernels compiled, %d already in the cache, %d built ahead\n", f.target.gpu,
           f.outcomes[COMPILED], f.outcomes[CACHED], f.outcomes[BUILT_AHEAD]);
  return DISTSCAN_SUCCESS;
}
