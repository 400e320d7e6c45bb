#include "kernels/cpu/blocks.h"

#include "kernels/cpu/affine.h"
#include "kernels/cpu/convert.h"
#include "kernels/cpu/overflow.h"
#include "kernels/cpu/simd/avx2.h"
#include "kernels/textbook/scheduled.h"

// Either way a block is a chain of 2048 additions, which the docs' error bound counts on, and stays
// in cache for the overflow check.
enum { BLOCK_ITEMS = 2048, VECTOR_BLOCK_ITEMS = 4 * BLOCK_ITEMS };

// Output larger than this is unlikely to be in cache when it is next read, so skip the read that
// a cached store begins with.
enum { CACHED_OUTPUT_BYTES = 8 << 20 };

typedef uint64_t converted_block[BLOCK_ITEMS];

typedef struct walk {
  const ds_worker *worker;
  const ds_params *params;
  uint64_t first; // of the current block
  ds_block block;
  const ds_cpu_loops *loops; // for the current block
} walk;

static walk walk_over(const ds_worker *worker, const ds_params *params) {
  const bool large = params->count * worker->op->out_size > CACHED_OUTPUT_BYTES;
  return (walk){.worker = worker,
                .params = params,
                .block = {.check = params->check,
                          .exclusive = params->exclusive,
                          .bypass_cache = large && params->in != params->out}};
}

// The portable loops take the ragged ends that the vector loops cannot.
static bool next_block(walk *at) {
  const ds_operator *op = at->worker->op;
  ds_block *block = &at->block;
  at->first += block->count;
  const uint64_t left = at->params->count - at->first;
  if (left == 0) return false;

  if (at->params->in) block->in = (const char *)at->params->in + at->first * op->in_size;
  if (at->params->out) block->out = (char *)at->params->out + at->first * op->out_size;
  block->count = left < BLOCK_ITEMS ? left : BLOCK_ITEMS;
  at->loops = op->portable_loops;
  if (!ds_cpu_has_vector_loops(at->worker)) return true;

  const size_t lead = -(uintptr_t)block->out % DS_CACHE_LINE / op->out_size;
  if (lead > 0) {
    if (lead < block->count) block->count = lead;
  } else if (block->count >= DS_AVX2_STEP) {
    const size_t most = op->conversion.from ? BLOCK_ITEMS : VECTOR_BLOCK_ITEMS;
    block->count = left < most ? left - left % DS_AVX2_STEP : most;
    at->loops = op->avx2_loops;
  }
  return true;
}

static void check_block(const walk *at, const ds_carry *before, const ds_carry *after) {
  ds_check_sums(at->worker->op, at->params, at->first, at->block.out, at->block.count, before,
                after);
}

size_t ds_cpu_forward_scratch(const ds_worker *worker, uint64_t count) {
  if (ds_is_scheduled(&worker->method)) return ds_cpu_scheduled_scratch(worker, count);
  // With tags, to rebuild one block's input in.
  return worker->method.tags
             ? (count < VECTOR_BLOCK_ITEMS ? count : VECTOR_BLOCK_ITEMS) * worker->op->in_size
             : 0;
}

distscan_status ds_cpu_reduce_forward(const ds_worker *worker, const ds_params *params) {
  const ds_params input_only = {.in = params->in, .count = params->count};
  ds_carry carry = *params->seed;
  converted_block converted;
  for (walk at = walk_over(worker, &input_only); next_block(&at);) {
    at.block.in = ds_cpu_convert(worker->op, at.block.in, at.block.count, converted);
    at.loops->reduce(&at.block, &carry);
    if (params->tags.kinds) ds_cpu_tag(worker->op, params, at.first, at.first + at.block.count);
  }
  *params->end = carry;
  return DISTSCAN_SUCCESS;
}

// Returns false if it has ruled out an overflow.
static bool scan_block(walk *at, ds_carry *carry) {
  const ds_worker *worker = at->worker;
  if (worker->method.closed_form) {
    ds_cpu_closed_form(worker->op, at->params, at->first, &at->block, carry);
    return true;
  }
  if (at->params->tags.kinds)
    at->block.in =
        ds_cpu_input(worker->op, at->params, at->first, at->block.count, worker->scratch);
  converted_block converted;
  ds_block block = at->block;
  block.in = ds_cpu_convert(worker->op, block.in, block.count, converted);
  ds_check_factors(worker->op, at->params, at->first, block.in, block.count, carry);
  return at->loops->scan(&block, carry);
}

static distscan_status scan_by_blocks(const ds_worker *worker, const ds_params *params) {
  ds_carry carry = *params->seed;
  for (walk at = walk_over(worker, params); next_block(&at);) {
    const ds_carry before = carry;
    if (scan_block(&at, &carry)) check_block(&at, &before, &carry);
  }
  ds_avx2_fence();
  *params->end = carry;
  return DISTSCAN_SUCCESS;
}

static distscan_status scan_by_schedule(const ds_worker *worker, const ds_params *params) {
  const distscan_status status = ds_cpu_scan_scheduled(worker, params);
  if (!status)
    ds_check_sums(worker->op, params, 0, params->out, params->count, params->seed, params->end);
  return status;
}

distscan_status ds_cpu_scan_forward(const ds_worker *worker, const ds_params *params) {
  const ds_operator *op = worker->op;
  const distscan_status status =
      (ds_is_scheduled(&worker->method) ? scan_by_schedule : scan_by_blocks)(worker, params);
  if (params->exclusive) op->carry->to_output(params->seed, params->out);
  if (params->append_end)
    op->carry->to_output(params->end, (char *)params->out + params->count * op->out_size);
  return status;
}

distscan_status ds_cpu_fixup_forward(const ds_worker *worker, const ds_params *params) {
  const ds_operator *op = worker->op;
  ds_carry before = *params->seed;
  for (walk at = walk_over(worker, params); next_block(&at);) {
    at.loops->fixup(&at.block, params->seed);
    if (!ds_still_checking(params)) continue;
    const uint64_t next = at.first + at.block.count;
    const ds_carry last = op->carry->from_output((char *)params->out + (next - 1) * op->out_size);
    check_block(&at, &before, next == params->count ? params->end : &last);
    before = last;
  }
  return DISTSCAN_SUCCESS;
}
