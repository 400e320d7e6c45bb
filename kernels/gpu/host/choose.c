#include "kernels/gpu/host/choose.h"

#include "kernels/gpu/host/source.h"

static ds_kind if_served(const ds_worker *worker, ds_kind kind) {
  return ds_kind_serves(kind, worker->op) ? kind : DS_NO_KIND;
}

static ds_kind with_mover(const ds_worker *worker, ds_kind bulk) {
  return worker->device->fast_path ? bulk : (ds_kind)(bulk + 1);
}

static void choose_exact(const ds_worker *worker, ds_kind *kinds) {
  kinds[DS_KERNEL_FOLD] = DS_KIND_EXACT_FOLD;
  kinds[DS_KERNEL_LOAD] = DS_KIND_EXACT_LOAD;
  kinds[DS_KERNEL_STORE] = DS_KIND_EXACT_STORE;
  kinds[DS_KERNEL_PIECE_TOTALS] = DS_KIND_TOTAL_PIECES;
  kinds[DS_KERNEL_LEVEL] = DS_KIND_SCAN_LEVEL;
  kinds[DS_KERNEL_PIECES] = DS_KIND_SCAN_PIECES;
  kinds[DS_KERNEL_OPEN] = DS_KIND_OPEN;
  kinds[DS_KERNEL_CLOSE] = DS_KIND_CLOSE;
  const ds_method *method = &worker->method;
  kinds[DS_KERNEL_SCAN] =
      with_mover(worker, method->many_offsets ? DS_KIND_EXACT_ROWS : DS_KIND_EXACT);
  if (method->in_columns)
    kinds[DS_KERNEL_SCAN] = method->has_heads ? DS_KIND_EXACT_LINE_SEGMENTS : DS_KIND_EXACT_LINES;
}

static ds_kind stepwise_kind(const ds_worker *worker) {
  const ds_method *method = &worker->method;
  if (method->in_columns) return method->has_heads ? DS_KIND_LINE_SEGMENTS : DS_KIND_LINES;
  const bool has_constant = !method->reads_coeffs && if_served(worker, DS_KIND_CONSTANT);
  return with_mover(worker, has_constant ? DS_KIND_CONSTANT : DS_KIND_SEGMENTS);
}

static void choose_plain(const ds_worker *worker, ds_kind *kinds) {
  const ds_method *method = &worker->method;
  kinds[DS_KERNEL_REDUCE] = method->tags ? DS_KIND_REDUCE_TAGGING : DS_KIND_REDUCE;
  if (worker->op->conversion.from || !if_served(worker, DS_KIND_REDUCE))
    kinds[DS_KERNEL_REDUCE] = DS_KIND_REDUCE_CONVERTING;
  kinds[DS_KERNEL_FIXUP] = if_served(worker, DS_KIND_FIXUP);
  kinds[DS_KERNEL_SEAMS] = if_served(worker, DS_KIND_SEAMS);
  kinds[DS_KERNEL_SCAN] =
      ds_is_scheduled(method) ? DS_KIND_CHAINED : with_mover(worker, DS_KIND_PLAIN);
  if (method->closed_form) kinds[DS_KERNEL_SCAN] = DS_KIND_CLOSED_FORM;
  if (method->chain == DISTSCAN_CHAIN_THREE_PHASE)
    kinds[DS_KERNEL_SCAN] = DS_KIND_TILES, kinds[DS_KERNEL_ADD] = DS_KIND_ADD;
}

// Its reduce is its scan, with no results.
static void choose_generic(const ds_worker *worker, ds_kind *kinds) {
  const ds_method *method = &worker->method;
  const ds_kind along = method->many_offsets ? DS_KIND_GENERIC_SEGMENTS : DS_KIND_GENERIC;
  const ds_kind staging = method->has_heads ? DS_KIND_OPERAND_SEGMENTS : DS_KIND_OPERANDS;
  const ds_kind across = ds_has_operands(worker->op) ? staging : DS_KIND_GENERIC_LINES;
  kinds[DS_KERNEL_REDUCE] = kinds[DS_KERNEL_SCAN] = method->in_columns ? across : along;
  if (!worker->op->generic) return;
  kinds[DS_KERNEL_FOLD] = DS_KIND_GENERIC_FOLD;
  kinds[DS_KERNEL_LOAD] = DS_KIND_GENERIC_LOAD;
  kinds[DS_KERNEL_STORE] = DS_KIND_GENERIC_STORE;
}

static ds_kind wave_kind(const ds_worker *worker) {
  if (ds_runs_generically(worker->op)) return DS_KIND_GENERIC_WAVES;
  if (!worker->method.segmented) return DS_KIND_WAVES;
  return worker->method.reads_coeffs ? DS_KIND_WAVES_OF_MAPS : DS_KIND_WAVES_OF_CONSTANT;
}

void ds_choose_kernels(const ds_worker *worker, ds_kind kinds[DS_KERNEL_COUNT]) {
  for (int id = 0; id < DS_KERNEL_COUNT; id++) kinds[id] = DS_NO_KIND;
  kinds[DS_KERNEL_FOLD] = DS_KIND_FOLD;
  kinds[DS_KERNEL_LOAD] = DS_KIND_LOAD;
  kinds[DS_KERNEL_STORE] = DS_KIND_STORE;
  if (worker->op->traits & DS_SELECTS)
    kinds[DS_KERNEL_SCAN] = (ds_kind)(DS_KIND_SELECT_8 + __builtin_ctzl(worker->op->in_size));
  else if (ds_runs_generically(worker->op))
    choose_generic(worker, kinds);
  else if (worker->method.exact)
    choose_exact(worker, kinds);
  else if (worker->method.segmented) // whose reduce is its scan, with no output
    kinds[DS_KERNEL_REDUCE] = kinds[DS_KERNEL_SCAN] = stepwise_kind(worker);
  else
    choose_plain(worker, kinds);
  if (worker->method.key_size && !worker->method.in_columns)
    kinds[DS_KERNEL_LAST_HEAD] = DS_KIND_LAST_HEAD;
  if (!worker->method.with_peers) return;
  kinds[DS_KERNEL_REDUCE] = kinds[DS_KERNEL_FIXUP] = kinds[DS_KERNEL_SEAMS] = DS_NO_KIND;
  kinds[DS_KERNEL_SCAN] = wave_kind(worker), kinds[DS_KERNEL_MEET] = DS_KIND_MEET;
}
