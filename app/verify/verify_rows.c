// As in verify.c, a shard is checked in pieces, each first tallied alone; here a piece has a tally
// for each column of a strip.
#include "app/verify/verify_rows.h"

#include <stdlib.h>

#include "app/common/threads.h"
#include "app/verify/generic.h"
#include "app/verify/long_sum.h"
#include "app/verify/match.h"

enum { STRIP_COLUMNS = 2048 };

__extension__ typedef unsigned __int128 wide_bits;

typedef struct column {
  tally sofar;
  tally slope;    // for `linear`: the product of the coefficients
  long_sum exact; // in place of those two, for an exact sum
  uint64_t first_key, last_key;
  bool begun, restarted;
} column;

typedef struct piece {
  const claim *scan;
  uint64_t first_row, rows;     // in the order of the scan
  uint64_t first_column, width; // of the strip
  column *own, *state;
  int ranks;
  distscan_status status;
} piece;

// A plain scan keeps its tally where a column's would be.
distscan_status history_allocate(history *earlier, uint64_t most_columns) {
  *earlier = (history){.state = calloc(most_columns, sizeof(column))};
  return earlier->state ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY();
}

static uint64_t inner_of(const claim *scan) {
  return scan->options->inner ? scan->options->inner : 1;
}

static void reopen(const distscan_options *options, column *c) {
  c->sofar = start_of(options);
  if (options->init)
    c->sofar = (is_generic(options) ? complex_at : tally_of)(options->out_dtype, options->init, 0);
  if (!ds_sums_exactly(options)) return;
  c->exact = (long_sum){0};
  if (options->init) long_sum_add(&c->exact, (double)c->sofar.real);
}

// An exact sum's tally has no magnitude, so nothing but its very bits matches it.
static const tally *expected_of(const distscan_options *options, column *c) {
  if (ds_sums_exactly(options))
    c->sofar = (tally){.real = long_sum_round(&c->exact, options->out_dtype)};
  return &c->sofar;
}

// Integers wrap at 128 bits, which keeps every value right up to the first that overflows.
static void scale_by(tally *sofar, const tally *slope) {
  const long double factor = real_of(DISTSCAN_PROD, slope);
  sofar->integer = (wide_integer)((wide_bits)sofar->integer * (wide_bits)slope->integer);
  sofar->real *= factor;
  if (!isnan(factor)) sofar->magnitude *= fabsl(factor);
}

static void extend(const distscan_options *options, tally *sofar, const tally *slope,
                   const tally *next) {
  if (is_generic(options)) {
    extend_generic(options, sofar, slope, next);
    return;
  }
  if (options->op != DISTSCAN_LINEAR) {
    append(options, sofar, next);
    return;
  }
  scale_by(sofar, slope);
  sofar->integer = (wide_integer)((wide_bits)sofar->integer + (wide_bits)next->integer);
  sofar->real += next->real;
  sofar->magnitude += next->magnitude + DBL_MIN; // a step may underflow
  sofar->count += next->count;
}

static void take_element(const claim *scan, column *c, uint64_t i, bool with_slope) {
  const distscan_options *options = scan->options;
  if (is_generic(options)) {
    take_generic(scan, i, scan->first + i / inner_of(scan), &c->sofar, &c->slope);
    return;
  }
  const tally term = term_of(options, scan->in, i);
  if (ds_sums_exactly(options)) {
    long_sum_add(&c->exact, (double)term.real);
    return;
  }
  tally coeff = {0};
  if (options->op == DISTSCAN_LINEAR)
    coeff = options->coeffs ? tally_of(ds_coeff_dtype_of(options), options->coeffs, i)
                            : tally_of(ds_coeff_dtype_of(options), options->constant_coeff, 0);
  extend(options, &c->sofar, &coeff, &term);
  if (!with_slope || options->op != DISTSCAN_LINEAR) return;
  c->slope.integer = (wide_integer)((wide_bits)c->slope.integer * (wide_bits)coeff.integer);
  multiply(&c->slope, &coeff);
}

static bool find_key_heads(const distscan_options *options, uint64_t earlier, uint64_t later) {
  if (options->key_dtype) return earlier != later;
  return options->flag_dtype && (options->reverse ? earlier : later) != 0;
}

static void enter_element(const claim *scan, column *c, uint64_t i, bool on_period) {
  const distscan_options *options = scan->options;
  uint64_t key = 0;
  if (options->key_dtype) key = ds_integer_at(options->key_dtype, options->keys, i);
  if (options->flag_dtype) key = ds_integer_at(options->flag_dtype, options->flags, i);
  if (on_period || (c->begun && find_key_heads(options, c->last_key, key)))
    reopen(options, c), c->restarted = true;
  if (!c->begun) c->first_key = key;
  c->last_key = key, c->begun = true;
}

static distscan_status check_output(const piece *p, column *c, uint64_t row, uint64_t at) {
  const claim *scan = p->scan;
  const uint64_t outputs = scan->count + (scan->options->form == DISTSCAN_OFFSETS);
  const uint64_t place = place_of(scan, row, outputs),
                 i = place * inner_of(scan) + p->first_column + at;
  const uint64_t row_start = (scan->first + place) * (inner_of(scan) + scan->columns_left_out);
  if (ds_is_complex(scan->options->dtype))
    return check_complex(scan, p->ranks, &c->sofar, scan->out, i,
                         row_start + scan->first_column + p->first_column + at);
  if (matches(scan, p->ranks, expected_of(scan->options, c), scan->out, i)) return DISTSCAN_SUCCESS;
  return report_element(scan->options->op, scan->options->out_dtype, c->sofar,
                        row_start + scan->first_column + p->first_column + at, scan->out, i);
}

// Advances `columns` over the piece.
static distscan_status walk(const piece *p, column *columns, bool checks) {
  const claim *scan = p->scan;
  const distscan_options *options = scan->options;
  const bool inclusive = options->form == DISTSCAN_INCLUSIVE;
  const uint64_t period = options->segment_length, end = p->first_row + p->rows;
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t row = p->first_row; row < end && !status; row++) {
    const uint64_t place = place_of(scan, row, scan->count);
    const bool on_period = period && (scan->first + place + (options->reverse != 0)) % period == 0;
    for (uint64_t at = 0; at < p->width && !status; at++) {
      const uint64_t i = place * inner_of(scan) + p->first_column + at;
      enter_element(scan, &columns[at], i, on_period);
      if (checks && !inclusive) status = check_output(p, &columns[at], row, at);
      take_element(scan, &columns[at], i, !checks);
      if (checks && inclusive) status = check_output(p, &columns[at], row, at);
    }
  }
  for (uint64_t at = 0; checks && options->form == DISTSCAN_OFFSETS && at < p->width && !status;
       at++)
    status = check_output(p, &columns[at], end, at);
  return status;
}

// On copies, so that no two threads share a line of cache, and a check can be run again.
static distscan_status walk_from(const piece *p, column *start, bool checks) {
  if (p->width == 0) return DISTSCAN_SUCCESS;
  column *columns = malloc(p->width * sizeof *columns);
  if (!columns) return DS_OUT_OF_MEMORY();
  memcpy(columns, start, p->width * sizeof *columns);
  const distscan_status status = walk(p, columns, checks);
  if (!status) memcpy(start, columns, p->width * sizeof *columns);
  free(columns);
  return status;
}

static void *tally_piece(void *argument) {
  piece *p = argument;
  for (uint64_t at = 0; at < p->width; at++)
    p->own[at] = (column){.slope = {.integer = 1, .real = 1}};
  p->status = walk_from(p, p->own, false);
  return NULL;
}

static void *check_piece(void *argument) {
  piece *p = argument;
  const distscan_status status = walk_from(p, p->state, true);
  if (status) p->status = status;
  return NULL;
}

static void follow(const distscan_options *options, column *sofar, const column *own) {
  if (!own->begun) return;
  if (sofar->begun && find_key_heads(options, sofar->last_key, own->first_key))
    reopen(options, sofar);
  if (own->restarted)
    sofar->sofar = own->sofar, sofar->exact = own->exact;
  else if (ds_sums_exactly(options))
    long_sum_join(&sofar->exact, &own->exact);
  else
    extend(options, &sofar->sofar, &own->slope, &own->sofar);
  sofar->last_key = own->last_key, sofar->begun = true;
}

// The `own` of each piece ends up as the state after it.
static void hand_over(MPI_Comm comm, neighbours ranks, piece *pieces, int count) {
  const distscan_options *options = pieces->scan->options;
  const int bytes = (int)(pieces->width * sizeof(column));
  const history *earlier = pieces->scan->earlier;
  column *kept = earlier ? (column *)earlier->state + pieces->first_column : NULL;
  memset(pieces->state, 0, (size_t)bytes);
  for (uint64_t at = 0; at < pieces->width; at++) reopen(options, &pieces->state[at]);
  if (kept && continues_earlier(pieces->scan)) memcpy(pieces->state, kept, (size_t)bytes);
  MPI_Recv(pieces->state, bytes, MPI_BYTE, ranks.previous, 0, comm, MPI_STATUS_IGNORE);
  for (piece *p = pieces; p < pieces + count; p++) {
    if (p > pieces) memcpy(p->state, p[-1].own, (size_t)bytes);
    for (uint64_t at = 0; at < p->width; at++) {
      const column own = p->own[at];
      p->own[at] = p->state[at];
      follow(options, &p->own[at], &own);
    }
  }
  MPI_Send(pieces[count - 1].own, bytes, MPI_BYTE, ranks.next, 0, comm);
  if (!kept) return;
  memcpy(kept, pieces[count - 1].own, (size_t)bytes);
  MPI_Bcast(kept, bytes, MPI_BYTE, ranks.last, comm);
}

static distscan_status check_strip(MPI_Comm comm, const claim *scan, uint64_t first_column,
                                   uint64_t width, column *room) {
  const neighbours ranks = neighbours_in(comm, scan);
  const uint64_t count = scan->threads > 1 ? (uint64_t)scan->threads : 1;
  piece pieces[MAX_THREADS];
  for (uint64_t i = 0; i < count; i++) {
    const uint64_t first_row = scan->count * i / count;
    pieces[i] = (piece){scan,
                        first_row,
                        scan->count * (i + 1) / count - first_row,
                        first_column,
                        width,
                        room + 2 * i * width,
                        room + (2 * i + 1) * width,
                        ranks.count,
                        DISTSCAN_SUCCESS};
  }
  run_together(tally_piece, pieces, sizeof *pieces, (int)count);
  hand_over(comm, ranks, pieces, (int)count);
  run_together(check_piece, pieces, sizeof *pieces, (int)count);
  for (piece *p = pieces; p < pieces + count; p++) {
    if (!p->status) continue;
    check_piece(p); // its message stayed with its thread
    return p->status;
  }
  if (!scan->total || ranks.next != MPI_PROC_NULL) return DISTSCAN_SUCCESS;
  if (ds_is_complex(scan->options->dtype))
    return check_complex(scan, ranks.count, &pieces[count - 1].state->sofar, scan->total, 0,
                         THE_TOTAL);
  return check_total(scan, ranks.count, expected_of(scan->options, pieces[count - 1].state));
}

distscan_status verify_rows(MPI_Comm comm, const claim *scan) {
  const uint64_t inner = inner_of(scan), most = inner < STRIP_COLUMNS ? inner : STRIP_COLUMNS;
  column *room = calloc(most * 2 * (scan->threads > 1 ? MAX_THREADS : 1), sizeof *room);
  distscan_status status = ds_mpi_agree(comm, room ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY());
  for (uint64_t first = 0; first < inner && !status; first += most)
    status = ds_mpi_agree(
        comm, check_strip(comm, scan, first, inner - first < most ? inner - first : most, room));
  free(room);
  return status;
}
