// Global numbering and stream compaction: keeps the primes, and gives each its number among all.
#include <distscan.h>
#include <inttypes.h>
#include <stdio.h>

enum { PER_RANK = 100000 };

static void check(distscan_status status) {
  if (status == DISTSCAN_SUCCESS) return;
  fprintf(stderr, "compact: %s\n", distscan_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static int32_t is_prime(int64_t value) {
  for (int64_t divisor = 2; divisor * divisor <= value; divisor++)
    if (value % divisor == 0) return 0;
  return value >= 2;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  static int32_t keep[PER_RANK];
  static int64_t number[PER_RANK], primes[PER_RANK];
  const int64_t first = (int64_t)rank * PER_RANK;
  for (int i = 0; i < PER_RANK; i++) keep[i] = is_prime(first + i);

  // The exclusive sum of the flags numbers the kept items from 0, across all ranks.
  const distscan_options options = {.size = sizeof options,
                                    .dtype = DISTSCAN_INT32,
                                    .out_dtype = DISTSCAN_INT64,
                                    .form = DISTSCAN_EXCLUSIVE};
  distscan_result result = {.size = sizeof result};
  distscan_context *context = NULL;
  check(distscan_context_create(MPI_COMM_WORLD, NULL, &context));
  check(distscan_scan(context, keep, number, PER_RANK, &options, &result));

  // Less this rank's offset, the number is the item's place in the rank's own packed array.
  for (int i = 0; i < PER_RANK; i++)
    if (keep[i]) primes[number[i] - result.offset.i64] = first + i;
  printf("rank %d starts at prime number %" PRId64 " of %" PRId64 ", which is %" PRId64 "\n", rank,
         result.offset.i64, result.total.i64, primes[0]);

  distscan_context_destroy(context);
  MPI_Finalize();
  return 0;
}
