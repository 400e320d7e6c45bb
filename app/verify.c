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

INLINE wide_integer next_integer(distscan_op op, wide_integer sofar, wide_integer term) {
  switch (op) {
  case DISTSCAN_SUM: return sofar + term;
  case DISTSCAN_MIN: return term < sofar ? term : sofar;
  case DISTSCAN_MAX: return term > sofar ? term : sofar;
  case DISTSCAN_AND: return sofar & term;
  case DISTSCAN_OR: return sofar | term;
  default: return sofar ^ term;
  }
}

INLINE long double next_real(const distscan_options *options, long double sofar, long double term) {
  const distscan_op op = options->op;
  if (op == DISTSCAN_SUM) return sofar + term;
  const bool skips = options->skip_nan || op == DISTSCAN_FILL;
  if (isnan(term)) return skips ? sofar : term;
  if (op == DISTSCAN_FILL || (skips && isnan(sofar))) return term;
  return (op == DISTSCAN_MIN ? term < sofar : term > sofar) ? term : sofar;
}

INLINE void add_integer(const distscan_options *options, tally *sofar, wide_integer term) {
  sofar->integer = sofar->filled ? next_integer(options->op, sofar->integer, term) : term;
  sofar->filled = true;
}

INLINE void add_real(const distscan_options *options, tally *sofar, long double term) {
  sofar->real = sofar->filled ? next_real(options, sofar->real, term) : term;
  if (isfinite(term)) sofar->magnitude += fabsl(term);
  sofar->filled = true;
}

// Where the i-th of `count` values in the order of the scan lies.
INLINE uint64_t place_of(const claim *scan, uint64_t i, uint64_t count) {
  return scan->options->reverse ? count - 1 - i : i;
}

INLINE void add_element(const claim *scan, tally *sofar, uint64_t i) {
  const distscan_options *options = scan->options;
  const uint64_t place = place_of(scan, i, scan->count);
  if (!ds_is_float(options->dtype)) {
    add_integer(options, sofar, integer_at(options->dtype, scan->in, place));
    return;
  }
  const long double term = real_at(options->dtype, scan->in, place);
  add_real(options, sofar,
           options->skip_nan && options->op == DISTSCAN_SUM && isnan(term) ? 0 : term);
}

// What an exclusive scan writes before it has seen anything.
static tally start_of(const distscan_options *options) {
  const int bits = 8 * (int)distscan_dtype_size(options->out_dtype);
  const bool is_signed = ds_is_signed_integer(options->out_dtype);
  const wide_integer limit = (wide_integer)1 << (bits - is_signed);
  switch (options->op) {
  case DISTSCAN_MIN: return (tally){.integer = limit - 1, .real = INFINITY};
  case DISTSCAN_MAX: return (tally){.integer = is_signed ? -limit : 0, .real = -INFINITY};
  case DISTSCAN_AND: return (tally){.integer = is_signed ? -1 : limit - 1};
  case DISTSCAN_FILL: return (tally){.real = NAN};
  default: return (tally){0};
  }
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
  const uint64_t outputs = scan->out ? scan->count + (options->form == DISTSCAN_OFFSETS) : 0;
  const bool inclusive = options->form == DISTSCAN_INCLUSIVE;
  tally sofar = *state;
  for (uint64_t i = 0; i <= scan->count; i++) {
    if (inclusive && i < scan->count) add_element(scan, &sofar, i);
    const uint64_t place = place_of(scan, i, outputs);
    if (i < outputs && !matches(scan, ranks, &sofar, scan->out, place)) {
      char what[40];
      snprintf(what, sizeof what, "element %" PRIu64, scan->first + place);
      return report_mismatch(options->out_dtype, sofar, what, scan->out, place);
    }
    if (!inclusive && i < scan->count) add_element(scan, &sofar, i);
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
static tally tally_before_shard(MPI_Comm comm, int previous, int next, const claim *scan) {
  const distscan_options *options = scan->options;
  const bool real = ds_is_float(options->dtype);
  tally before = start_of(options), own = {0};
  for (uint64_t i = 0; next != MPI_PROC_NULL && i < scan->count; i++) add_element(scan, &own, i);
  if (options->init && real)
    add_real(options, &before, real_at(options->out_dtype, options->init, 0));
  if (options->init && !real)
    add_integer(options, &before, integer_at(options->out_dtype, options->init, 0));
  MPI_Recv(&before, (int)sizeof before, MPI_BYTE, previous, 0, comm, MPI_STATUS_IGNORE);

  tally after = before;
  if (own.filled && real) add_real(options, &after, own.real);
  if (own.filled && !real) add_integer(options, &after, own.integer);
  after.magnitude = before.magnitude + own.magnitude;
  after.count += scan->count;
  MPI_Send(&after, (int)sizeof after, MPI_BYTE, next, 0, comm);
  return before;
}

distscan_status verify(MPI_Comm comm, const claim *scan) {
  int rank = 0, ranks = 1;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  const int below = rank > 0 ? rank - 1 : MPI_PROC_NULL,
            above = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  const int next = scan->options->reverse ? below : above;
  tally state = tally_before_shard(comm, scan->options->reverse ? above : below, next, scan);
  distscan_status status = check_shard(scan, ranks, &state);
  if (!status && scan->total && next == MPI_PROC_NULL &&
      !matches(scan, ranks, &state, scan->total, 0))
    status = report_mismatch(scan->options->out_dtype, state, "the total", scan->total, 0);
  return ds_agree(comm, status);
}
