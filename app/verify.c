#include "app/verify.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "app/number.h"
#include "app/serial.h"
#include "app/threads.h"

// Where the i-th of `count` values in the order of the scan lies.
DS_ALWAYS_INLINE uint64_t place_of(const claim *scan, uint64_t i, uint64_t count) {
  return scan->options->reverse ? count - 1 - i : i;
}

typedef struct float_range {
  double roundoff, least, most; // relative; the sizes of its numbers, subnormal ones included
} float_range;

DS_ALWAYS_INLINE float_range range_of(distscan_dtype dtype) {
  switch (dtype) {
  case DISTSCAN_FLOAT16: return (float_range){0x1p-11, 0x1p-24, 0x1.FFCp15};
  case DISTSCAN_BFLOAT16: return (float_range){0x1p-8, 0x1p-133, 0x1.FEp127};
  case DISTSCAN_FLOAT32: return (float_range){0x1p-24, FLT_TRUE_MIN, FLT_MAX};
  default: return (float_range){0x1p-53, DBL_TRUE_MIN, DBL_MAX};
  }
}

// The bounds that docs/usage.md states, before the output is rounded.
DS_ALWAYS_INLINE long double error_bound(const claim *scan, int ranks, const tally *expected,
                                         long double wanted) {
  const distscan_options *options = scan->options;
  const double of_output = range_of(options->out_dtype).roundoff;
  const double of_carry = scan->no_wider_carry ? of_output : 0x1p-53;
  const double steps = (double)(int64_t)expected->count + ranks;
  if (options->op == DISTSCAN_PROD) return steps * of_carry * fabsl(wanted);
  if (options->op == DISTSCAN_LOGSUMEXP) {
    const double of_terms = options->out_dtype == DISTSCAN_FLOAT64 ? 0x1p-53 : 0x1p-24;
    const int doublings = 64 - __builtin_clzll(expected->count + 1);
    return of_terms * (32 * doublings + fabsl(wanted)) + 4 * steps * of_carry;
  }
  const double additions = 4096 + ranks + (double)(int64_t)(expected->count >> 8);
  const bool twice = scan->rounded_twice && options->out_dtype != DISTSCAN_FLOAT64;
  return (additions * of_carry + (twice ? of_output : 0)) * expected->magnitude;
}

DS_ALWAYS_INLINE bool is_close(const claim *scan, int ranks, const tally *expected,
                               long double wanted, long double got) {
  const float_range out = range_of(scan->options->out_dtype);
  if (fabsl(got - wanted) < out.roundoff * fabsl(wanted)) return true; // spares most the rest
  long double bound = error_bound(scan, ranks, expected, wanted);
  const bool is_sum = scan->options->op == DISTSCAN_SUM;
  const bool is_carry = is_sum && scan->options->out_dtype == DISTSCAN_FLOAT64; // so not rounded
  if (!is_carry) bound += out.roundoff * (fabsl(wanted) + bound);
  if (!is_sum) bound += out.least; // a sum does not underflow
  if (isfinite(got)) return isfinite(wanted) && fabsl(got - wanted) <= bound;

  const bool narrow_parts = scan->rounded_twice || scan->no_wider_carry;
  if (is_sum && expected->magnitude > (narrow_parts ? out.most : DBL_MAX))
    return true; // a part may overflow
  return !is_carry && got * wanted > 0 && fabsl(wanted) + bound > out.most;
}

DS_ALWAYS_INLINE bool matches(const claim *scan, int ranks, const tally *expected,
                              const void *values, uint64_t i) {
  const distscan_options *options = scan->options;
  const distscan_dtype type = options->out_dtype;
  if (type == DISTSCAN_BOOL) return ((const uint8_t *)values)[i] == expected->integer;
  if (!ds_is_float(type)) {
    const wide_integer got = integer_at(type, values, i);
    if (options->check_overflow) return got == expected->integer;
    return (uint64_t)(got ^ expected->integer) << (64 - 8 * ds_size_of(type)) == 0;
  }
  const long double got = ds_real_at(type, values, i), wanted = real_of(options->op, expected);
  if (isnan(wanted)) return isnan(got);
  const bool rounds =
      options->op == DISTSCAN_SUM
          ? expected->magnitude > 0
          : options->op == DISTSCAN_LOGSUMEXP || (options->op == DISTSCAN_PROD && wanted != 0);
  if (rounds) return got == wanted || is_close(scan, ranks, expected, wanted, got);
  return got == wanted && !signbit(got) == !signbit(wanted);
}

static distscan_status report_mismatch(distscan_op op, distscan_dtype dtype, tally expected,
                                       const char *what, const void *values, uint64_t i) {
  const distscan_value wanted = ds_is_float(dtype)
                                    ? (distscan_value){.f64 = (double)real_of(op, &expected)}
                                    : (distscan_value){.u64 = (uint64_t)expected.integer};
  const distscan_dtype integer = ds_is_signed_integer(dtype) ? DISTSCAN_INT64 : DISTSCAN_UINT64;
  return RUN_FAILED(
      "verification failed: %s is %s, but a serial loop gives %s", what,
      format_number(dtype, (const char *)values + i * distscan_dtype_size(dtype)).text,
      format_number(ds_is_float(dtype) ? DISTSCAN_FLOAT64 : integer, &wanted).text);
}

// Advances `state` over the shard, checking the output as it goes.
DS_ALWAYS_INLINE distscan_status check_elements(const claim *scan, int ranks, tally *state) {
  const distscan_options *options = scan->options;
  const uint64_t outputs = scan->out ? scan->count + (options->form == DISTSCAN_OFFSETS) : 0;
  const bool inclusive = options->form == DISTSCAN_INCLUSIVE;
  tally sofar = *state;
  // Step i starts with i elements tallied, which an inclusive scan shows one place earlier.
  for (uint64_t i = 0;; i++) {
    const uint64_t shown = i - inclusive, place = place_of(scan, shown, outputs);
    if (shown < outputs && !matches(scan, ranks, &sofar, scan->out, place)) {
      char what[40];
      snprintf(what, sizeof what, "element %" PRIu64, scan->first + place);
      return report_mismatch(options->op, options->out_dtype, sofar, what, scan->out, place);
    }
    if (i == scan->count) break;
    append_element(options, &sofar, scan->in, place_of(scan, i, scan->count));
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
  tally own, state;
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
  tally state = p->state;
  p->status = check_shard(&p->scan, p->ranks, &state);
  if (!p->status && p->scan.total && !matches(&p->scan, p->ranks, &state, p->scan.total, 0))
    p->status = report_mismatch(p->scan.options->op, p->scan.options->out_dtype, state, "the total",
                                p->scan.total, 0);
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
  MPI_Recv(&sofar, (int)sizeof sofar, MPI_BYTE, previous, 0, comm, MPI_STATUS_IGNORE);
  for (piece *p = pieces; p < pieces + count; p++) {
    p->state = sofar;
    if (p->own.filled) append(options, &sofar, &p->own);
  }
  MPI_Send(&sofar, (int)sizeof sofar, MPI_BYTE, next, 0, comm);
}

distscan_status verify(MPI_Comm comm, const claim *scan) {
  int rank = 0, ranks = 1;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  const int below = rank > 0 ? rank - 1 : MPI_PROC_NULL,
            above = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  const int next = scan->options->reverse ? below : above;
  const int count = scan->threads > 1 ? scan->threads : 1, is_last = next == MPI_PROC_NULL;
  piece pieces[MOST_THREADS];
  cut_into_pieces(scan, ranks, pieces, (uint64_t)count);
  if (is_last) pieces[count - 1].scan.total = scan->total;
  run_together(tally_piece, pieces, sizeof *pieces, count - is_last);
  hand_over(comm, scan->options->reverse ? above : below, next, pieces, count);
  run_together(check_piece, pieces, sizeof *pieces, count);

  piece *failed = pieces;
  while (!failed->status && failed < pieces + count - 1) failed++;
  if (failed->status) check_piece(failed); // its message stayed with its thread
  return ds_agree(comm, failed->status);
}
