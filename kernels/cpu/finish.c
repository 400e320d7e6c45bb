#include "kernels/cpu/finish.h"

#include "kernels/cpu/affine.h"
#include "kernels/cpu/driver.h"
#include "kernels/cpu/overflow.h"

// A piece is still in the cache when it is checked.
enum { PIECE_ITEMS = 1 << 13, ITEMS_PER_THREAD = 1 << 17 };

typedef struct line {
  const ds_operator *op;
  const ds_params *params;
} line;

// All but the step into its first output, which another thread may not have written before.
static void check_piece(const void *shared, uint64_t first, uint64_t count) {
  const line *l = shared;
  ds_check_sums(l->op, l->params, first + 1, count - 1);
}

static void fix_piece(const void *shared, uint64_t first, uint64_t count) {
  const line *l = shared;
  const ds_params *params = l->params;
  const uint64_t lowest = params->reverse ? params->count - first - count : first;
  ds_check_offset_products(l->op, params, first, count);
  l->op->fixup((char *)params->out + lowest * l->op->out_size, count, params->seed);
  check_piece(shared, first, count);
}

static void write_piece(const void *shared, uint64_t first, uint64_t count) {
  const line *l = shared;
  ds_cpu_closed_form(l->op, l->params, first, count);
  check_piece(shared, first, count);
}

static void finish(const ds_worker *worker, const ds_params *params, ds_piece_work *work) {
  ds_team *team = worker->device->team;
  ds_share_out(team, ds_threads_for(team, params->count / ITEMS_PER_THREAD), params->count,
               PIECE_ITEMS, work, &(line){worker->op, params});
  if (!params->check) return;
  for (uint64_t seam = 0; seam < params->count; seam += PIECE_ITEMS)
    ds_check_sums(worker->op, params, seam, 1);
  ds_check_sums(worker->op, params, params->count, 1);
}

distscan_status ds_cpu_fixup(const ds_worker *worker, const ds_params *params) {
  finish(worker, params, fix_piece);
  return DISTSCAN_SUCCESS;
}

void ds_cpu_write_closed_form(const ds_worker *worker, const ds_params *params) {
  const uint64_t seed = ds_integer_of(worker->op, params->seed);
  *params->end = ds_carry_of_integer(worker->op, seed + ds_affine_sum(params->line, params->count));
  finish(worker, params, write_piece);
}

void ds_cpu_check_output(const ds_worker *worker, const ds_params *params) {
  if (params->check) finish(worker, params, check_piece);
}
