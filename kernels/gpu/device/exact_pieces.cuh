// The kernels of an exact scan in which each thread has a sum of its own. exact.h has the plan.
#pragma once

#include "kernels/gpu/device/platform.cuh"
#include "kernels/gpu/exact.h"
#include "kernels/operators/exact/steps.h"

namespace ds::exact {

constexpr int THREADS = DS_EXACT_THREADS;

// In shared memory, where threads that want different digits do not hold each other up.
__device__ inline ds_exact_sum own_sum() {
  __shared__ int64_t digits[DS_DIGITS * THREADS];
  return ds_empty_sum(digits + threadIdx.x, THREADS);
}

__device__ inline uint64_t scans_of(const ds_params &params) {
  return params.batch.outer * params.batch.inner;
}

// Whether the certified sum has done it all.
__device__ inline bool is_done(const ds_params &params) {
  return params.exact.doubt && !*params.exact.doubt;
}

// Calls `visit(index, scan)` for each of `count` things in every scan.
template <class Visit> __device__ void share_out(uint64_t count, uint64_t scans, Visit visit) {
  for (uint64_t item = uint64_t{blockIdx.x} * THREADS + threadIdx.x; item < count * scans;
       item += uint64_t{gridDim.x} * THREADS)
    visit(item / scans, item % scans);
}

// A few loads at a time, because a thread's next element is seldom still in the cache.
template <bool WRITES>
__device__ void walk(const ds_exact_launch &launch, uint64_t piece, uint64_t scan,
                     ds_exact_sum &sum) {
  constexpr int AT_ONCE = 8;
  const ds_params &params = launch.params;
  const uint64_t each = (params.count + launch.pieces - 1) / launch.pieces;
  const uint64_t first = min(piece * each, params.count), end = min(first + each, params.count);
  const ds_track track = ds_track_of(&params, scan);
  uint64_t rows_to_period = ds_rows_to_period(&params, first);
  for (uint64_t row = first; row < end; row += AT_ONCE) {
    const int rows = min(end - row, uint64_t{AT_ONCE});
    double terms[AT_ONCE];
    uint64_t keys[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      const uint64_t index = track.in + (row + min(i, rows - 1)) * track.step;
      terms[i] = ds_read_term(&params, params.exact.dtype, index);
      keys[i] = params.keys.values ? ds_key_at(&params.keys, index) : 0;
    }
    uint32_t heads = 0;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
      if (i < rows) heads |= ds_begins_segment(&sum.header, &params, keys[i], &rows_to_period) << i;
    uint64_t place = track.out + row * track.step;
#pragma unroll 1
    for (int left = rows; left > 0; left--, heads >>= 1, place += track.step) {
      if (heads & 1) ds_exact_restart(&sum, &params.init);
      if (!WRITES || !params.exclusive) ds_exact_add(&sum, terms[0]);
      if (WRITES)
        ds_write_result(params.out, params.exact.out_dtype, place, ds_result_of(&sum, &params));
      if (WRITES && params.exclusive) ds_exact_add(&sum, terms[0]);
#pragma unroll
      for (int i = 1; i < AT_ONCE; i++) terms[i - 1] = terms[i]; // indexing would spill them
    }
  }
}

template <class>
__global__
__launch_bounds__(THREADS) void total_pieces(const __grid_constant__ ds_exact_launch launch) {
  const uint64_t scans = scans_of(launch.params);
  if (is_done(launch.params)) return;
  share_out(launch.pieces, scans, [&](uint64_t piece, uint64_t scan) {
    ds_exact_sum sum = own_sum();
    walk<false>(launch, piece, scan, sum);
    ds_exact_save(&sum, launch.levels[0] + piece * scans + scan);
  });
}

// Scans each group of a level in place, and gives its total to the level above.
template <class>
__global__
__launch_bounds__(THREADS) void scan_level(const __grid_constant__ ds_exact_launch launch) {
  const uint64_t scans = scans_of(launch.params), entries = launch.entries[launch.level];
  if (is_done(launch.params)) return;
  share_out((entries + DS_FAN - 1) / DS_FAN, scans, [&](uint64_t group, uint64_t scan) {
    ds_exact_sum sum = own_sum();
    for (uint64_t entry = group * DS_FAN; entry < min((group + 1) * DS_FAN, entries); entry++) {
      ds_exact_total *total = launch.levels[launch.level] + entry * scans + scan;
      ds_exact_append(&sum, total, &launch.params.init);
      ds_exact_save(&sum, total);
    }
    if (launch.level + 1 < launch.level_count)
      ds_exact_save(&sum, launch.levels[launch.level + 1] + group * scans + scan);
  });
}

__device__ inline void append_earlier_pieces(const ds_exact_launch &launch, uint64_t piece,
                                             uint64_t scan, ds_exact_sum &sum) {
#pragma unroll 1
  for (int level = DS_MAX_LEVELS - 1, span = DS_MAX_PIECES / DS_FAN; level >= 0;
       level--, span /= DS_FAN) {
    const uint64_t entry = static_cast<uint32_t>(piece) / span;
    if (entry % DS_FAN > 0)
      ds_exact_append(&sum, launch.levels[level] + (entry - 1) * scans_of(launch.params) + scan,
                      &launch.params.init);
  }
}

template <class>
__global__
__launch_bounds__(THREADS) void scan_pieces(const __grid_constant__ ds_exact_launch launch) {
  const ds_params &params = launch.params;
  const uint64_t pieces = launch.pieces;
  if (is_done(params)) return;
  share_out(pieces, scans_of(params), [&](uint64_t piece, uint64_t scan) {
    if (params.exact.only_totals && piece < pieces - 1) return;
    ds_exact_sum sum = own_sum();
    ds_exact_seed(&sum, &params, scan);
    if (piece == 0) ds_exact_begin(&sum, &params, scan);
    append_earlier_pieces(launch, piece, scan, sum);
    if (params.exact.only_totals)
      walk<false>(launch, piece, scan, sum);
    else
      walk<true>(launch, piece, scan, sum);
    if (piece == pieces - 1) ds_exact_end(&sum, &params, scan);
  });
}

} // namespace ds::exact
