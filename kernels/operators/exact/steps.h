// The steps of an exact scan that both back ends take. Compiles as C and as CUDA.
//
// A total is the sum since the last head of a segment, with the init that went before that. A seed
// has its init even if no segment has begun, so it is the whole state of its scan.
#ifndef DS_KERNELS_OPERATORS_EXACT_STEPS_H
#define DS_KERNELS_OPERATORS_EXACT_STEPS_H

#include "base/half.h"
#include "kernels/operators/exact/sum.h"
#include "kernels/operators/segments.h"

DS_INLINE ds_exact_sum ds_empty_sum(int64_t *digits, int stride) {
  ds_exact_sum sum;
  memset(&sum.header, 0, sizeof sum.header);
  sum.digits = digits, sum.stride = stride;
  return sum;
}

// `init` is a float sum's carry.
DS_INLINE void ds_exact_open(ds_exact_sum *sum, const ds_carry *init) {
  sum->header.present = 0, sum->header.seen = 0;
  if (init->filled) ds_exact_add(sum, ds_double_of_bits(init->accumulator[0]));
}

DS_INLINE void ds_exact_restart(ds_exact_sum *sum, const ds_carry *init) {
  ds_exact_open(sum, init);
  sum->header.restarts = 1;
}

DS_INLINE void ds_exact_append(ds_exact_sum *sum, const ds_exact_total *next,
                               const ds_carry *init) {
  const ds_exact_header header = next->header;
  if (header.restarts)
    sum->header.present = 0, sum->header.seen = 0, sum->header.restarts = 1;
  else if (sum->header.filled && header.filled && sum->header.closing != header.opening)
    ds_exact_restart(sum, init);
  for (uint64_t left = header.present; left;) {
    const int place = ds_bit_length(left) - 1;
    ds_add_digits(sum, place, next->digits[place], 0);
    left ^= UINT64_C(1) << place;
  }
  sum->header.seen |= header.seen;
  if (!header.filled) return;
  if (!sum->header.filled) sum->header.opening = header.opening;
  sum->header.filled = 1, sum->header.closing = header.closing;
}

// Makes an empty sum what precedes the shard in one scan of the batch.
DS_INLINE void ds_exact_seed(ds_exact_sum *sum, const ds_params *params, uint64_t scan) {
  ds_exact_append(sum, params->exact_seed + (params->batch.own_seeds ? scan : 0), &params->init);
}

// ---- Where the elements of one scan lie. Rows are counted in the order of the scan. ----

typedef struct ds_track {
  uint64_t in, out; // the indexes of row 0
  uint64_t step;    // wraps around in reverse
} ds_track;

DS_INLINE ds_track ds_track_of(const ds_params *params, uint64_t scan) {
  const uint64_t inner = params->batch.inner, outer = scan / inner;
  const uint64_t in =
      (outer * params->count + (params->reverse ? params->count - 1 : 0)) * inner + scan % inner;
  const ds_track track = {in, in + (params->batch.extra_row ? outer * inner : 0),
                          params->reverse ? 0 - inner : inner};
  return track;
}

DS_INLINE double ds_read_term(const ds_params *params, distscan_dtype dtype, uint64_t index) {
  double term;
  switch (dtype) {
  case DISTSCAN_FLOAT16: term = ds_from_float16(((const uint16_t *)params->in)[index]); break;
  case DISTSCAN_BFLOAT16: term = ds_from_bfloat16(((const uint16_t *)params->in)[index]); break;
  case DISTSCAN_FLOAT32: term = ((const float *)params->in)[index]; break;
  default: term = ((const double *)params->in)[index];
  }
  return params->conversion.skips_nan && isnan(term) ? 0 : term;
}

// Each device would make a NaN of its own.
DS_INLINE void ds_write_result(void *out, distscan_dtype dtype, uint64_t index, double value) {
  const bool is_nan = isnan(value);
  switch (dtype) {
  case DISTSCAN_FLOAT16: ((uint16_t *)out)[index] = is_nan ? 0x7E00 : ds_to_float16(value); break;
  case DISTSCAN_BFLOAT16: ((uint16_t *)out)[index] = is_nan ? 0x7FC0 : ds_to_bfloat16(value); break;
  case DISTSCAN_FLOAT32:
    ((float *)out)[index] = is_nan ? ds_float_of_bits(0x7FC00000) : (float)value;
    break;
  default: ((double *)out)[index] = value;
  }
}

DS_INLINE double ds_result_of(const ds_exact_sum *sum, const ds_params *params) {
  return ds_exact_round(sum, params->exact.out_dtype != DISTSCAN_FLOAT64);
}

// ---- Segments ----

// Passes over the next element, whose key or flag is `key`, and gives whether it begins a segment.
DS_INLINE bool ds_begins_segment(ds_exact_header *header, const ds_params *params, uint64_t key,
                                 uint64_t *rows_to_period) {
  const bool on_period = *rows_to_period == 0;
  *rows_to_period = (on_period ? params->batch.period : *rows_to_period) - 1;
  const uint64_t opening = params->keys.by_key || !params->reverse ? key : 0;
  const bool is_head = header->filled && header->closing != opening;
  if (!header->filled) header->opening = opening;
  header->filled = 1, header->closing = params->keys.by_key || params->reverse ? key : 0;
  return on_period || is_head;
}

// ---- The two ends of a shard ----

// The offsets form of a batch has a row more, which is the highest in memory.
DS_INLINE void ds_write_extra_row(const ds_params *params, uint64_t scan, double value) {
  const uint64_t inner = params->batch.inner;
  const uint64_t row = scan / inner * (params->count + 1) + params->count;
  ds_write_result(params->out, params->exact.out_dtype, row * inner + scan % inner, value);
}

DS_INLINE void ds_exact_begin(const ds_exact_sum *seed, const ds_params *params, uint64_t scan) {
  if (!params->exact.only_totals && params->batch.extra_row && params->reverse)
    ds_write_extra_row(params, scan, ds_result_of(seed, params));
}

DS_INLINE void ds_exact_end(const ds_exact_sum *sum, const ds_params *params, uint64_t scan) {
  if (params->exact_end) ds_exact_save(sum, params->exact_end + scan);
  if (!params->exact.only_totals && params->batch.extra_row && !params->reverse)
    ds_write_extra_row(params, scan, ds_result_of(sum, params));
}

// ---- A total as the carry between shards ----

DS_INLINE void ds_append_total(ds_exact_total *total, const ds_exact_total *next,
                               const ds_carry *init) {
  ds_exact_sum sum = {total->header, total->digits, 1};
  ds_exact_append(&sum, next, init);
  total->header = sum.header;
}

// `value` is a float sum's carry.
DS_INLINE void ds_open_total(ds_exact_total *total, const ds_carry *value) {
  ds_exact_sum sum = ds_empty_sum(total->digits, 1);
  ds_exact_open(&sum, value);
  total->header = sum.header;
}

DS_INLINE void ds_write_total(const ds_exact_total *total, distscan_dtype dtype, void *out) {
  const ds_exact_sum sum = {total->header, (int64_t *)total->digits, 1};
  ds_write_result(out, dtype, 0, ds_exact_round(&sum, dtype != DISTSCAN_FLOAT64));
}

#endif
