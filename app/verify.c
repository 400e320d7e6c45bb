#include "app/verify.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "app/number.h"

__extension__ typedef __int128 wide_integer;

// What the serial loop knows after some elements.
typedef struct tally {
  wide_integer integer;  // exact, so it never wraps
  long double real;      // for floats
  long double magnitude; // the sum of the sizes of the finite terms
  uint64_t count;        // elements, not counting init
  bool filled;
} tally;

#define INLINE static inline __attribute__((always_inline))

INLINE wide_integer integer_at(distscan_dtype dtype, const void *values, uint64_t i) {
  if (dtype == DISTSCAN_INT32) return ((const int32_t *)values)[i];
  if (dtype == DISTSCAN_UINT32) return ((const uint32_t *)values)[i];
  if (dtype == DISTSCAN_INT64) return ((const int64_t *)values)[i];
  return ((const uint64_t *)values)[i];
}

INLINE long double real_at(distscan_dtype dtype, const void *values, uint64_t i) {
  return dtype == DISTSCAN_FLOAT32 ? ((const float *)values)[i] : ((const double *)values)[i];
}

INLINE void add_integer(distscan_op op, tally *sofar, wide_integer term) {
  if (op == DISTSCAN_SUM)
    sofar->integer += term;
  else if (!sofar->filled || (op == DISTSCAN_MIN ? term < sofar->integer : term > sofar->integer))
    sofar->integer = term;
  sofar->filled = true;
}

INLINE void add_real(distscan_op op, tally *sofar, long double term) {
  if (sofar->filled && op == DISTSCAN_SUM)
    sofar->real += term;
  else if (!sofar->filled || isnan(term) ||
           (op == DISTSCAN_MIN ? term < sofar->real : term > sofar->real))
    sofar->real = term;
  sofar->filled = true;
}

INLINE void add_element(distscan_op op, tally *sofar, distscan_dtype dtype, const void *values,
                        uint64_t i) {
  if (!ds_is_float(dtype)) {
    add_integer(op, sofar, integer_at(dtype, values, i));
    return;
  }
  const long double term = real_at(dtype, values, i);
  add_real(op, sofar, term);
  if (isfinite(term)) sofar->magnitude += fabsl(term);
}

// What an exclusive scan writes before it has seen anything.
static tally start_of(const distscan_options *options) {
  if (options->op == DISTSCAN_SUM) return (tally){0};
  const int bits = 8 * (int)distscan_dtype_size(options->out_dtype);
  const bool is_signed = ds_is_signed_integer(options->out_dtype);
  const wide_integer limit = (wide_integer)1 << (bits - is_signed);
  if (options->op == DISTSCAN_MIN) return (tally){.integer = limit - 1, .real = INFINITY};
  return (tally){.integer = is_signed ? -limit : 0, .real = -INFINITY};
}

// The bound that docs/usage.md states.
INLINE bool sum_is_close(const claim *scan, int ranks, const tally *expected, long double got) {
  const bool narrow = scan->options->out_dtype == DISTSCAN_FLOAT32;
  const bool narrow_parts = narrow && (scan->rounded_twice || scan->summed_in_float32);
  const long double additions = 4096 + ranks + (int64_t)(expected->count >> 8);
  long double bound =
      additions * (scan->summed_in_float32 ? 0x1p-24L : 0x1p-53L) * expected->magnitude;
  if (narrow) bound += 0x1p-24L * (fabsl(expected->real) + bound);
  if (narrow_parts) bound += 0x1p-24L * expected->magnitude;
  if (isfinite(got)) return isfinite(expected->real) && fabsl(got - expected->real) <= bound;

  if (expected->magnitude > (narrow_parts ? FLT_MAX : DBL_MAX)) return true; // a part may overflow
  return narrow && got * expected->real > 0 && fabsl(expected->real) + bound > FLT_MAX;
}

INLINE bool matches(const claim *scan, int ranks, const tally *expected, const void *values,
                    uint64_t i) {
  const distscan_options *options = scan->options;
  if (!ds_is_float(options->out_dtype)) {
    const wide_integer error = integer_at(options->out_dtype, values, i) - expected->integer;
    if (options->check_overflow) return error == 0;
    const bool narrow =
        options->out_dtype == DISTSCAN_INT32 || options->out_dtype == DISTSCAN_UINT32;
    return narrow ? (uint32_t)error == 0 : (uint64_t)error == 0;
  }
  const long double got = real_at(options->out_dtype, values, i);
  if (isnan(expected->real)) return isnan(got);
  if (options->op == DISTSCAN_SUM && expected->magnitude > 0)
    return got == expected->real || sum_is_close(scan, ranks, expected, got);
  return got == expected->real && !signbit(got) == !signbit(expected->real);
}

static distscan_status report_mismatch(distscan_dtype dtype, tally expected, const char *what,
                                       const void *values, uint64_t i) {
  const distscan_value wanted = ds_is_float(dtype)
                                    ? (distscan_value){.f64 = (double)expected.real}
                                    : (distscan_value){.u64 = (uint64_t)expected.integer};
  const distscan_dtype integer = ds_is_signed_integer(dtype) ? DISTSCAN_INT64 : DISTSCAN_UINT64;
  return RUN_FAILED(
      "verification failed: %s is %s, but a serial loop gives %s", what,
      format_number(dtype, (const char *)values + i * distscan_dtype_size(dtype)).text,
      format_number(ds_is_float(dtype) ? DISTSCAN_FLOAT64 : integer, &wanted).text);
}

// Advances `state` over the shard, checking the output as it goes.
INLINE distscan_status check_elements(const claim *scan, int ranks, tally *state) {
  const distscan_options *options = scan->options;
  const uint64_t first = state->count;
  const uint64_t outputs = scan->out ? scan->count + (options->form == DISTSCAN_OFFSETS) : 0;
  const bool inclusive = options->form == DISTSCAN_INCLUSIVE;
  tally sofar = *state;
  for (uint64_t i = 0; i <= scan->count; i++) {
    if (inclusive && i < scan->count) add_element(options->op, &sofar, options->dtype, scan->in, i);
    if (i < outputs && !matches(scan, ranks, &sofar, scan->out, i)) {
      char what[40];
      snprintf(what, sizeof what, "element %" PRIu64, first + i);
      return report_mismatch(options->out_dtype, sofar, what, scan->out, i);
    }
    if (!inclusive && i < scan->count)
      add_element(options->op, &sofar, options->dtype, scan->in, i);
    sofar.count += i < scan->count;
  }
  *state = sofar;
  return DISTSCAN_SUCCESS;
}

// Inlines the loop for one pair of types, as constants, so that no element has to ask for its type.
INLINE distscan_status check_as(distscan_dtype dtype, distscan_dtype out_dtype, claim scan,
                                int ranks, tally *state) {
  distscan_options options = *scan.options;
  options.dtype = dtype;
  options.out_dtype = out_dtype;
  scan.options = &options;
  return check_elements(&scan, ranks, state);
}

static distscan_status check_shard(const claim *scan, int ranks, tally *state) {
  const distscan_dtype dtype = scan->options->dtype, out_dtype = scan->options->out_dtype;
#define IF_BOTH(type)                                                                              \
  if (dtype == (type) && out_dtype == (type)) return check_as(type, type, *scan, ranks, state)
  IF_BOTH(DISTSCAN_INT32);
  IF_BOTH(DISTSCAN_INT64);
  IF_BOTH(DISTSCAN_UINT32);
  IF_BOTH(DISTSCAN_UINT64);
  IF_BOTH(DISTSCAN_FLOAT32);
  IF_BOTH(DISTSCAN_FLOAT64);
  return check_as(dtype, out_dtype, *scan, ranks, state);
}

// Each rank first tallies its own shard, so only the short hand-over from rank to rank is serial.
static tally tally_before_shard(MPI_Comm comm, int rank, int ranks, const claim *scan) {
  const distscan_options *options = scan->options;
  tally before = start_of(options), own = {0};
  for (uint64_t i = 0; rank < ranks - 1 && i < scan->count; i++)
    add_element(options->op, &own, options->dtype, scan->in, i);
  if (rank > 0)
    MPI_Recv(&before, (int)sizeof before, MPI_BYTE, rank - 1, 0, comm, MPI_STATUS_IGNORE);
  else if (options->init)
    add_element(options->op, &before, options->out_dtype, options->init, 0);

  tally after = before;
  if (own.filled && ds_is_float(options->dtype)) add_real(options->op, &after, own.real);
  if (own.filled && !ds_is_float(options->dtype)) add_integer(options->op, &after, own.integer);
  after.magnitude += own.magnitude;
  after.count += scan->count;
  if (rank < ranks - 1) MPI_Send(&after, (int)sizeof after, MPI_BYTE, rank + 1, 0, comm);
  return before;
}

distscan_status verify(MPI_Comm comm, const claim *scan) {
  int rank = 0, ranks = 1;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  tally state = tally_before_shard(comm, rank, ranks, scan);
  distscan_status status = check_shard(scan, ranks, &state);
  if (!status && scan->total && rank == ranks - 1 && !matches(scan, ranks, &state, scan->total, 0))
    status = report_mismatch(scan->options->out_dtype, state, "the total", scan->total, 0);
  return ds_agree(comm, status);
}
