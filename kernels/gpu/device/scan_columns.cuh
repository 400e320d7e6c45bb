// The scan for a batch, and for segments where the pipeline cannot serve. For any GPU.
//
// The batch is a matrix of outer x count rows, whose columns are scanned. A block goes down a strip
// of columns a tile at a time, and each thread takes one column of a run of the tile's rows. Tiles
// pass through shared memory, so loads and stores coalesce however narrow the strip is.
//
// Blocks never wait for each other. Where a scan is too long for one, a first launch totals its
// pieces. strips.c decides.
#pragma once

#include "kernels/gpu/device/convert.cuh"
#include "kernels/gpu/device/heads.cuh"
#include "kernels/gpu/device/segmented.cuh"
#include "kernels/gpu/kernels.h"

namespace ds::columns {

constexpr int THREADS = DS_COLUMN_THREADS;

template <class Op>
constexpr int RUN_ROWS = DS_COLUMN_RUN_ROWS(sizeof(Out<Op>) +
                                            (Op::RECURS ? sizeof(StagedCoeff<Op>) : 0));

template <class Op> using Total = Acc<Segmented<Op>>;

template <class Op> struct Tile {
  Total<Op> totals[THREADS];
  Out<Op> values[THREADS * RUN_ROWS<Op>]; // the output replaces the input
  StagedCoeff<Op> coeffs[Op::RECURS ? THREADS * RUN_ROWS<Op> : 1];
};

// The rows of one block's work. They lie in shared memory, since registers run short.
struct RowRange {
  uint64_t begin, end, inputs_end;
  uint64_t extra; // before these, in the offsets form
};

inline __device__ __noinline__ void find_rows(const ds_cuda_launch &launch, uint64_t item,
                                              uint32_t piece, RowRange &rows) {
  const ds_strips &strips = launch.strips;
  const ds_params &params = launch.params;
  const uint64_t band = item / strips.count / strips.pieces;
  const uint64_t band_begin = max(band * strips.band_rows, strips.skew) - strips.skew;
  const uint64_t band_end =
      min((band + 1) * strips.band_rows - strips.skew, params.batch.outer * ds_rows_of(&params));
  // The last of several pieces is one row, so that a reduce has little to do but fold the others.
  const uint64_t last_row = band_end - 1;
  const bool is_last = piece == strips.pieces - 1;
  const uint64_t begin =
      is_last && piece > 0 ? last_row : min(band_begin + piece * strips.piece_rows, last_row);
  const uint64_t end = is_last ? band_end : min(begin + strips.piece_rows, last_row);
  // With an extra row, a band is one scan.
  rows = params.batch.extra_row ? RowRange{begin, end, min(end, last_row), band}
                                : RowRange{begin, end, end, 0};
}

// One block's work, and this thread's column in it. Rows and columns are in the order of the scan,
// so a reverse scan is a forward one over the whole batch mirrored.
struct Piece {
  __device__ Piece(const ds_cuda_launch &launch, uint64_t item, RowRange &shared) : rows(shared) {
    const ds_strips &strips = launch.strips;
    const ds_params &params = launch.params;
    width = strips.width, runs = THREADS / width, run = threadIdx.x / width;
    column = item % strips.count * width + threadIdx.x % width;
    number = item / strips.count % strips.pieces;
    is_idle = run >= runs || column >= params.batch.inner;
    step = params.reverse ? -params.batch.inner : params.batch.inner;
    __syncthreads();
    if (threadIdx.x == 0) find_rows(launch, item, number, shared);
    __syncthreads();
  }

  // Where this thread's element of a row lies, in an array of so many.
  __device__ uint64_t index_of(const ds_params &params, uint64_t row, uint64_t count) const {
    return in_order(row * params.batch.inner + column, count * params.batch.inner, params.reverse);
  }
  __device__ uint64_t input_at(const ds_params &params, uint64_t row) const {
    return index_of(params, row - rows.extra, params.batch.outer * params.count);
  }

  // How many rows from `first` on, up to `most`, this thread finds before `limit`.
  __device__ int rows_before(uint64_t limit, uint64_t first, int most) const {
    return is_idle || first >= limit ? 0 : min(limit - first, static_cast<uint64_t>(most));
  }

  const RowRange &rows;
  int width, runs, run;
  uint32_t number;
  bool is_idle;
  uint64_t column;
  int64_t step; // from a row to the next
};

// The elements that a thread moves between memory and a tile: every `runs`th row of its column.
struct Share {
  __device__ Share(const Piece &piece, uint64_t first, uint64_t limit, int run_rows)
      : count((piece.rows_before(limit, first + piece.run, piece.runs * run_rows - piece.run) +
               piece.runs - 1) /
              piece.runs),
        stride(piece.runs * piece.width), step(piece.runs * piece.step) {}

  template <class T> __device__ void load(T *tile, const T *source) const {
    tile += threadIdx.x;
#pragma unroll 4
    for (int i = 0; i < count; i++, tile += stride, source += step) copy_async(tile, source);
  }

  template <class T, class Stored, class Convert>
  __device__ void load_converted(T *tile, const Stored *source, Convert convert) const {
    constexpr int AT_ONCE = 4;
#pragma unroll 1
    for (int start = 0; start < count; start += AT_ONCE) {
      Stored bits[AT_ONCE];
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++) bits[i] = source[min(start + i, count - 1) * step];
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++)
        tile[threadIdx.x + min(start + i, count - 1) * stride] = convert(bits[i]);
    }
  }

  template <class T> __device__ void store(const T *tile, T *target) const {
    tile += threadIdx.x;
#pragma unroll 4
    for (int i = 0; i < count; i++, tile += stride, target += step) *target = *tile;
  }

  const int count, stride;
  const int64_t step;
};

// A thread's consecutive rows of a tile. The masks also tell of the row after them.
struct ColumnRun {
  uint64_t first;
  int rows, inputs;       // they differ by an extra row
  uint32_t heads, starts; // of segments, and of scans

  // The number of the scan that its kth row is in.
  __device__ uint64_t scan_at(const ds_params &params, const Piece &piece, int k) const {
    return piece.index_of(params, (first + k) / ds_rows_of(&params), params.batch.outer);
  }
};

__device__ inline ColumnRun run_in(const ds_params &params, const Piece &piece, uint64_t tile,
                                   int run_rows) {
  const uint64_t first = tile + piece.run * run_rows, scan_rows = ds_rows_of(&params);
  ColumnRun run = {first, piece.rows_before(piece.rows.end, first, run_rows),
                   piece.rows_before(piece.rows.inputs_end, first, run_rows), 0, 0};
  if (run.rows == 0) return run;
  uint64_t row = params.batch.outer == 1 ? first : first % scan_rows;
#pragma unroll 1
  for (int k = 0, some; k <= run.rows; k += some, row = 0) {
    some = min(scan_rows - row, static_cast<uint64_t>(run.rows + 1 - k));
    run.starts |= uint32_t{row == 0} << k;
    run.heads |= periodic_heads(params.batch, row, some) << k;
  }
  if (params.keys.values) // those at a scan's first row are its seed's business
    run.heads |= heads_along(params.keys, piece.input_at(params, first), piece.step, run.starts & 1,
                             run.rows + !(run.starts >> run.rows & 1)) &
                 ~run.starts;
  return run;
}

// Gives what precedes this thread's run in its column, and advances `sofar` over them all.
template <class Op>
__device__ Total<Op> scan_runs(const Piece &piece, Total<Op> own, Total<Op> &sofar,
                               Total<Op> *totals) {
  using Whole = Segmented<Op>;
  const int self = threadIdx.x, threads = piece.runs * piece.width;
  if (piece.run == 0) own = Whole::combine(sofar, own);
#pragma unroll 1
  for (int distance = piece.width;; distance *= 2) {
    __syncthreads();
    totals[self] = own;
    __syncthreads();
    if (distance >= threads) break;
    if (self >= distance) own = Whole::combine(totals[self - distance], own);
  }
  const Total<Op> before = piece.run == 0 ? sofar : totals[self - piece.width];
  sofar = totals[threads - piece.width + self % piece.width];
  return before;
}

template <class Op> class Block {
public:
  __device__ Block(const ds_params &params, const Piece &piece, Tile<Op> &tile)
      : params(params), piece(piece), tile(tile),
        own(piece.run * RUN_ROWS<Op> * piece.width + threadIdx.x % piece.width) {}

  __device__ void start_loading(uint64_t first) const {
    const Share share(piece, first, piece.rows.inputs_end, RUN_ROWS<Op>);
    const uint64_t index = piece.input_at(params, first + piece.run);
    if constexpr (Op::DOUBLE_COEFFS)
      convert_coeffs(share, index);
    else if (Op::RECURS && params.coeffs)
      share.load(tile.coeffs, static_cast<const Out<Op> *>(params.coeffs) + index);
    if (!is_plain<Op>(params))
      with_stored_type<Op>(params, [&](auto stored) {
        share.load_converted(tile.values, static_cast<const decltype(stored) *>(params.in) + index,
                             [&](auto bits) { return convert<Op>(params, bits); });
      });
    else if constexpr (!IS_NARROW<Op>)
      share.load(tile.values, static_cast<const In<Op> *>(params.in) + index);
  }

  __device__ void store(uint64_t first) const {
    const uint64_t index =
        piece.index_of(params, first + piece.run, params.batch.outer * ds_rows_of(&params));
    Share(piece, first, piece.rows.end, RUN_ROWS<Op>)
        .store(tile.values, static_cast<Out<Op> *>(params.out) + index);
  }

  // Only what follows its last restart counts.
  __device__ Total<Op> reduce(const ColumnRun &run) const {
    const auto last_of = [&](uint32_t mask) {
      return 31 - __clz(mask & bits_between(0, run.rows));
    };
    const int head = last_of(run.heads), start = last_of(run.starts);
    Total<Op> total = {head < 0 ? Op::identity() : value_of<Op>(params.init),
                       head < 0 ? 0U : NEW_SEGMENT};
    if (start >= 0) total.restarts |= NEW_SCAN;
    if (start > head) {
      const ds_carry &seed = *ds_seed_of(&params, run.scan_at(params, piece, start));
      total = {value_of<Op>(seed.filled ? seed : params.init),
               seed.filled ? NEW_SCAN : NEW_SCAN | NEW_SEGMENT};
    }
#pragma unroll UNROLLED
    for (int k = max(max(head, start), 0); k < run.inputs; k++)
      total.value = Op::step(total.value, coeff(k), value(k), true);
    return total;
  }

  // Goes from one restart to the next, so that the inner loop has nothing else to ask.
  __device__ void scan(const ColumnRun &run, Total<Op> before) const {
    Walk<Op> walk(params, before.value);
    uint32_t restarts = before.restarts;
#pragma unroll 1
    for (int k = 0; k < run.rows;) {
      bool is_head = run.heads >> k & 1;
      if (run.starts >> k & 1) {
        const ds_carry &seed = *ds_seed_of(&params, run.scan_at(params, piece, k));
        walk.begin_scan(seed);
        is_head |= !seed.filled, restarts = 0;
      }
      walk.begin_segment(is_head);
      restarts |= is_head;

      const int stop = k + __ffs((run.heads | run.starts | 1U << run.rows) >> (k + 1));
      k = advance(run, walk, k, min(stop, run.inputs));
      if (k < stop) value(k++) = walk.shown; // the extra row
      if (params.end && run.starts >> k & 1) {
        const uint64_t scan = run.scan_at(params, piece, k - 1);
        write_scan_end<Op>(params, scan / params.batch.inner, scan % params.batch.inner,
                           {walk.running, restarts});
      }
    }
  }

private:
  static constexpr int UNROLLED = Op::HEAVY ? 1 : 4;

  __device__ Out<Op> &value(int k) const { return tile.values[own + k * piece.width]; }
  __device__ Coeff<Op> coeff(int k) const {
    return Op::RECURS && params.coeffs ? Op::to_coeff(tile.coeffs[own + k * piece.width])
                                       : constant_coeff<Op>(params);
  }

  __device__ void convert_coeffs(const Share &share, uint64_t index) const {
    if (params.coeff_dtype == DISTSCAN_FLOAT64)
      share.load(tile.coeffs, static_cast<const double *>(params.coeffs) + index);
    else if (params.coeff_dtype == DISTSCAN_FLOAT32)
      share.load_converted(tile.coeffs, static_cast<const float *>(params.coeffs) + index,
                           [](float value) { return value; });
    else
      share.load_converted(tile.coeffs, static_cast<const uint16_t *>(params.coeffs) + index,
                           [&](uint16_t bits) {
                             return params.coeff_dtype == DISTSCAN_FLOAT16 ? ds_from_float16(bits)
                                                                           : ds_from_bfloat16(bits);
                           });
  }

  __device__ int advance(const ColumnRun &run, Walk<Op> &walk, int k, int stop) const {
    if (!walk.is_checked()) {
#pragma unroll UNROLLED
      for (; k < stop; k++) value(k) = walk.step(coeff(k), value(k), true);
      return k;
    }
    uint32_t overflows = 0;
#pragma unroll 1
    for (; k < stop; k++) {
      overflows |= uint32_t{walk.overflows(walk.shown, coeff(k), value(k))} << k;
      value(k) = walk.step(coeff(k), value(k), true);
    }
    if (overflows) report(run, __ffs(overflows) - 1);
    return k;
  }

  // A step of an exclusive scan shows in the next row, unless a segment or a scan begins there.
  __device__ void report(const ColumnRun &run, int k) const {
    const ds_batch &batch = params.batch;
    const uint64_t outer = (run.first + k) / ds_rows_of(&params);
    const bool is_shown = run.starts >> (k + 1) & 1
                              ? ds_shows_end(&params, piece.index_of(params, outer, batch.outer))
                              : !(run.heads >> (k + 1) & 1);
    if (params.exclusive && !is_shown) return;
    const uint64_t row =
        run.first + k + outer * (batch.whole_rows - ds_rows_of(&params)) + batch.rows_before;
    atomic_min(params.overflow, (row + params.exclusive) * batch.inner + piece.column);
  }

  const ds_params &params;
  const Piece &piece;
  Tile<Op> &tile;
  const int own; // where its run starts in the tile
};

// This thread's share of the totals of the pieces before this one.
template <class Op>
__device__ Total<Op> fold_pieces(const ds_cuda_launch &launch, const Piece &piece, uint64_t item) {
  const Total<Op> *totals =
      static_cast<const Total<Op> *>(launch.scratch) + threadIdx.x % piece.width;
  const uint32_t each = (piece.number + piece.runs - 1) / piece.runs;
  Total<Op> total = Segmented<Op>::identity();
#pragma unroll 1
  for (uint32_t i = piece.run * each; i < min((piece.run + 1) * each, piece.number); i++)
    total = Segmented<Op>::combine(
        total, totals[(item - (piece.number - i) * launch.strips.count) * piece.width]);
  return total;
}

template <class Op>
__global__
__launch_bounds__(THREADS,
                  Op::HEAVY ? 2 : 4) void scan(const __grid_constant__ ds_cuda_launch launch) {
  __shared__ Tile<Op> tile;
  __shared__ RowRange rows;
  const ds_params &params = launch.params;
  const bool only_totals = launch.only_totals;
  for (uint64_t item = blockIdx.x; item < launch.strips.items; item += gridDim.x) {
    const Piece piece(launch, item, rows);
    const bool ends_scans = rows.begin < rows.end && rows.end % ds_rows_of(&params) == 0;
    if (!only_totals && !params.out && !ends_scans) continue;
    const Block<Op> block(params, piece, tile);
    Total<Op> sofar = Segmented<Op>::identity();
    // The earlier pieces count as a tile before the first.
    bool folds = !only_totals && piece.number > 0;
#pragma unroll 1
    for (uint64_t first = rows.begin; first < rows.end; folds = false) {
      ColumnRun run = {};
      if (!folds) {
        block.start_loading(first);
        run = run_in(params, piece, first, RUN_ROWS<Op>);
        await_own_copies();
        __syncthreads();
      }
      const Total<Op> own = folds ? fold_pieces<Op>(launch, piece, item) : block.reduce(run);
      const Total<Op> before = scan_runs<Op>(piece, own, sofar, tile.totals);
      if (folds) continue;
      if (!only_totals) block.scan(run, before);
      __syncthreads();
      if (!only_totals && params.out) block.store(first);
      first += piece.runs * RUN_ROWS<Op>;
    }
    if (only_totals && piece.run == 0)
      static_cast<Total<Op> *>(launch.scratch)[item * piece.width + threadIdx.x] = sofar;
  }
}

} // namespace ds::columns
