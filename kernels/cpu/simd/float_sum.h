// A float32 sum along a line. It does a double's work on half the bytes, so with line.h's steps
// arithmetic would bound it, not memory. For L lanes this uses y[i] = y[i - L] + the sum of the L
// terms up to i, which needs few shuffles, since an unaligned load shifts for free.
//
// A block's total is summed apart, lane by lane, so that a thread that needs only that is quick.
#ifndef DS_KERNELS_CPU_SIMD_FLOAT_SUM_H
#define DS_KERNELS_CPU_SIMD_FLOAT_SUM_H

#include "kernels/cpu/simd/algebra.h"

enum { DS_DOUBLE_LANES = DS_VECTOR_BYTES / sizeof(double) };
enum { DS_STEP_VECTORS = DS_LINE_STEP / DS_DOUBLE_LANES };

// Unrolled before the compiler decides where the arrays live, or it keeps them on the stack.
#define DS_EACH_VECTOR(j)                                                                          \
  _Pragma("GCC unroll 8") for (size_t j = 0; j < DS_STEP_VECTORS; j++) // NOLINT

typedef struct ds_float_sum {
  ds_doubles pairs[DS_STEP_VECTORS], sums[DS_STEP_VECTORS]; // yet to be summed, and stored
  ds_doubles earlier_pairs, earlier_fours, running, offset, shown;
  ds_doubles totals[2]; // of the even vectors, and the odd
} ds_float_sum;

DS_ALWAYS_INLINE bool ds_is_float_sum(ds_algebra a, const ds_vector_block *block) {
  return DS_HAS(a.traits, DS_ADDS | DS_ROUNDS) && a.out == DISTSCAN_FLOAT32 && !block->heads &&
         !block->reverse;
}

DS_ALWAYS_INLINE ds_doubles ds_floats_at(ds_algebra a, const ds_vector_block *block, size_t at) {
  return (ds_doubles)ds_load(a, a.in, block->in, at, DS_DOUBLE_LANES);
}

// Vector j of the step at `at`.
DS_ALWAYS_INLINE void ds_take_pairs(ds_algebra a, const ds_vector_block *block, size_t at, size_t j,
                                    bool is_first, ds_float_sum *s) {
  const ds_doubles terms = ds_floats_at(a, block, at + j * DS_DOUBLE_LANES);
  const ds_doubles before =
      is_first ? (ds_doubles)ds_shift_in(sizeof(double), a.identity.value, (ds_vector)terms)
               : ds_floats_at(a, block, at + j * DS_DOUBLE_LANES - 1);
  s->pairs[j] = ds_add_elsewhere(before, terms);
  s->totals[j % 2] += terms;
}

DS_ALWAYS_INLINE double ds_end_of_sum(const ds_float_sum *s) {
  const ds_doubles totals = s->totals[0] + s->totals[1];
  double total = totals[0];
  for (size_t lane = 1; lane < DS_DOUBLE_LANES; lane++) total += totals[lane];
  return s->offset[0] + total;
}

DS_ALWAYS_INLINE void ds_total_floats(ds_algebra a, const ds_vector_block *block, ds_float_sum *s) {
  for (size_t at = 0; at < block->rows; at += DS_LINE_STEP) {
    ds_prefetch(block, at);
    DS_EACH_VECTOR (j) s->totals[j % 2] += ds_floats_at(a, block, at + j * DS_DOUBLE_LANES);
  }
}

DS_ALWAYS_INLINE void ds_sum_pairs(size_t j, ds_float_sum *s) {
  ds_doubles window = s->pairs[j];
  if (DS_DOUBLE_LANES > 2)
    window = ds_add_elsewhere(ds_shift_doubles(2, s->earlier_pairs, window), window);
  const ds_doubles fours = window;
  if (DS_DOUBLE_LANES > 4) window += ds_shift_doubles(4, s->earlier_fours, fours);
  s->earlier_pairs = s->pairs[j], s->earlier_fours = fours;
  s->running += window;
  s->sums[j] = ds_add_elsewhere(s->running, s->offset);
}

DS_ALWAYS_INLINE void ds_store_sums(ds_algebra a, const ds_vector_block *block, size_t at, size_t j,
                                    ds_float_sum *s) {
  ds_vector shown = (ds_vector)s->sums[j];
  if (block->exclusive) shown = ds_shift_in(sizeof(double), (ds_vector)s->shown, shown);
  s->shown = s->sums[j];
  ds_store(a, block->out, at + j * DS_DOUBLE_LANES, DS_DOUBLE_LANES, shown, block->streams);
}

// Its three stages are a step apart, so that none waits for the one before. Loads run ahead of
// stores, so it works in place.
DS_ALWAYS_INLINE void ds_run_float_sum(ds_algebra a, const ds_vector_block *block,
                                       ds_float_sum *s) {
  size_t at = DS_LINE_STEP;
  DS_EACH_VECTOR (j) ds_take_pairs(a, block, 0, j, j == 0, s);
  DS_EACH_VECTOR (j) ds_sum_pairs(j, s);
  if (at < block->rows) {
    DS_EACH_VECTOR (j) ds_take_pairs(a, block, at, j, false, s);
    for (; at + DS_LINE_STEP < block->rows; at += DS_LINE_STEP) {
      ds_prefetch(block, at);
      DS_EACH_VECTOR (j) {
        ds_store_sums(a, block, at - DS_LINE_STEP, j, s);
        ds_sum_pairs(j, s);
        ds_take_pairs(a, block, at + DS_LINE_STEP, j, false, s);
      }
    }
    DS_EACH_VECTOR (j) ds_store_sums(a, block, at - DS_LINE_STEP, j, s), ds_sum_pairs(j, s);
  }
  s->sums[DS_STEP_VECTORS - 1][DS_DOUBLE_LANES - 1] = ds_end_of_sum(s); // as the total will show
  DS_EACH_VECTOR (j) ds_store_sums(a, block, block->rows - DS_LINE_STEP, j, s);
}

DS_ALWAYS_INLINE void ds_sum_floats(ds_algebra a, const ds_vector_block *block) {
  const ds_doubles none = (ds_doubles)a.identity.value;
  const ds_doubles offset = (ds_doubles)ds_spread(sizeof(double), block->before->values);
  ds_float_sum s = {.earlier_pairs = none,
                    .earlier_fours = none,
                    .running = none,
                    .offset = offset,
                    .shown = offset,
                    .totals = {none, none}};
  // NOLINTBEGIN(bugprone-branch-clone): each copy is compiled for what its condition tells
  if (!block->out)
    ds_total_floats(a, block, &s);
  else if (block->streams && !block->exclusive)
    ds_run_float_sum(a, block, &s);
  else if (!block->exclusive)
    ds_run_float_sum(a, block, &s);
  else
    ds_run_float_sum(a, block, &s);
  // NOLINTEND(bugprone-branch-clone)
  ds_store_whole(block->after->values, ds_spread(sizeof(double), &(double){ds_end_of_sum(&s)}));
}

#endif
