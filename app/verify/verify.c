#include "app/verify/verify.h"

#include "app/common/parts.h"
#include "app/common/threads.h"
#include "app/verify/generic.h"
#include "app/verify/match.h"

// Advances `state` over the shard, checking the output as it goes.
DS_ALWAYS_INLINE distscan_status check_elements(const claim *scan, int ranks, tally *state) {
  const distscan_options *options = scan->options;
  const uint64_t outputs = scan->out ? scan->count + (options->form == DISTSCAN_OFFSETS) : 0;
  const bool inclusive = options->form == DISTSCAN_INCLUSIVE;
  tally sofar = *state;
  // Step i starts with i elements tallied, which an inclusive scan shows one place earlier.
  for (uint64_t i = 0;; i++) {
    const uint64_t shown = i - inclusive, place = place_of(scan, shown, outputs);
    if (shown < outputs && !matches(scan, ranks, &sofar, scan->out, place))
      return report_element(options->op, options->out_dtype, sofar, scan->first + place, scan->out,
                            place);
    if (i == scan->count) break;
    const tally term = term_of(options, scan->in, place_of(scan, i, scan->count));
    append(options, &sofar, &term);
  }
  *state = sofar;
  return DISTSCAN_SUCCESS;
}

// Inlines the loop for one type, and for sums, so that no element has to ask which it is.
DS_ALWAYS_INLINE distscan_status check_as(distscan_dtype dtype, distscan_dtype out_dtype,
                                          claim scan, int ranks, tally *state) {
  distscan_options options = *scan.options;
  options.dtype = dtype, options.out_dtype = out_dtype;
  scan.options = &options;
  if (options.op != DISTSCAN_SUM || options.skip_nan) return check_elements(&scan, ranks, state);
  options.op = DISTSCAN_SUM, options.skip_nan = 0;
  return check_elements(&scan, ranks, state);
}

#define CHECK_AS(dtype)                                                                            \
  case dtype: return check_as(dtype, dtype, *scan, ranks, state);

static distscan_status check_shard(const claim *scan, int ranks, tally *state) {
  const distscan_dtype dtype = scan->options->dtype, out_dtype = scan->options->out_dtype;
  switch (dtype == out_dtype ? dtype : DISTSCAN_DTYPE_DEFAULT) {
    DS_DTYPES(CHECK_AS)
  default: return check_as(dtype, out_dtype, *scan, ranks, state);
  }
}

// A shard is checked in pieces, each of which is first tallied alone. So only the short hand-over
// from piece to piece, and from rank to rank, is serial.
typedef struct piece {
  tally own, state, end;
  claim scan;
  int ranks;
  distscan_status status;
} piece;

static void *tally_piece(void *argument) {
  piece *p = argument;
  claim input = p->scan;
  input.out = NULL;
  check_shard(&input, p->ranks, &p->own);
  return NULL;
}

static void *check_piece(void *argument) {
  piece *p = argument;
  p->end = p->state;
  p->status = check_shard(&p->scan, p->ranks, &p->end);
  if (!p->status && p->scan.total) p->status = check_total(&p->scan, p->ranks, &p->end);
  return NULL;
}

// Gives them in the order of the scan.
static void cut_into_pieces(const claim *scan, int ranks, piece *pieces, uint64_t count) {
  for (uint64_t i = 0; i < count; i++) {
    const uint64_t start = scan->count * i / count, end = scan->count * (i + 1) / count;
    claim part = *scan;
    part.in = (const char *)scan->in + start * ds_size_of(scan->options->dtype);
    if (scan->out)
      part.out = (const char *)scan->out + start * ds_size_of(scan->options->out_dtype);
    part.first += start;
    part.count = end - start;
    part.total = NULL;
    pieces[place_of(scan, i, count)] = (piece){.scan = part, .ranks = ranks};
  }
}

static void hand_over(MPI_Comm comm, int previous, int next, piece *pieces, int count) {
  const distscan_options *options = pieces->scan.options;
  tally sofar = options->init ? tally_of(options->out_dtype, options->init, 0) : start_of(options);
  if (continues_earlier(&pieces->scan)) sofar = *(tally *)pieces->scan.earlier->state;
  MPI_Recv(&sofar, (int)sizeof sofar, MPI_BYTE, previous, 0, comm, MPI_STATUS_IGNORE);
  for (piece *p = pieces; p < pieces + count; p++) {
    p->state = sofar;
    if (p->own.filled) append(options, &sofar, &p->own);
  }
  MPI_Send(&sofar, (int)sizeof sofar, MPI_BYTE, next, 0, comm);
}

static distscan_status verify_plain(MPI_Comm comm, const claim *scan) {
  const neighbours ranks = neighbours_in(comm, scan);
  const int count = scan->threads > 1 ? scan->threads : 1, is_last = ranks.next == MPI_PROC_NULL;
  piece pieces[MAX_THREADS];
  cut_into_pieces(scan, ranks.count, pieces, (uint64_t)count);
  if (is_last) pieces[count - 1].scan.total = scan->total;
  run_together(tally_piece, pieces, sizeof *pieces, count - is_last);
  hand_over(comm, ranks.previous, ranks.next, pieces, count);
  run_together(check_piece, pieces, sizeof *pieces, count);

  piece *failed = pieces;
  while (!failed->status && failed < pieces + count - 1) failed++;
  if (failed->status) check_piece(failed); // its message stayed with its thread
  if (scan->earlier) {
    *(tally *)scan->earlier->state = pieces[count - 1].end;
    MPI_Bcast(scan->earlier->state, (int)sizeof(tally), MPI_BYTE, ranks.last, comm);
  }
  return ds_mpi_agree(comm, failed->status);
}

distscan_status verify(MPI_Comm comm, const claim *scan) {
  const bool has_many = ds_has_many_offsets(scan->options);
  claim checked = *scan;
  checked.serial_sums =
      has_many || scan->options->op == DISTSCAN_LINEAR || is_generic(scan->options);
  if (has_many) checked.total = NULL;
  const distscan_status status =
      (checked.serial_sums || ds_sums_exactly(scan->options) ? verify_rows
                                                             : verify_plain)(comm, &checked);
  if (scan->earlier) scan->earlier->rounds++;
  return status;
}
