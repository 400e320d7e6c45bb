#include "app/verify/match.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "app/common/number.h"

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

distscan_status report_element(distscan_op op, distscan_dtype dtype, tally expected, uint64_t index,
                               const void *values, uint64_t place) {
  char what[40];
  snprintf(what, sizeof what, "element %" PRIu64, index);
  return report_mismatch(op, dtype, expected, what, values, place);
}

distscan_status check_total(const claim *scan, int ranks, const tally *expected) {
  if (matches(scan, ranks, expected, scan->total, 0)) return DISTSCAN_SUCCESS;
  return report_mismatch(scan->options->op, scan->options->out_dtype, *expected, "the total",
                         scan->total, 0);
}

neighbours neighbours_in(MPI_Comm comm, const claim *scan) {
  int rank = 0, ranks = 1;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  const int below = rank > 0 ? rank - 1 : MPI_PROC_NULL,
            above = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  const uint64_t shards = (uint64_t)ranks * (scan->earlier ? scan->earlier->rounds + 1 : 1);
  const int count = (int)ds_at_most(shards, INT_MAX / 2);
  return scan->options->reverse ? (neighbours){above, below, 0, count}
                                : (neighbours){below, above, ranks - 1, count};
}
