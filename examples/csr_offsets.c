// The row offsets of a distributed CSR matrix: the five-point Laplacian on a square grid.
#include <distscan.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 1000, ROWS = SIDE * SIDE };

static void die(const char *message) {
  fprintf(stderr, "csr_offsets: %s\n", message);
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

static int32_t row_length(int64_t row) {
  const int64_t x = row % SIDE, y = row / SIDE;
  return 1 + (x > 0) + (x < SIDE - 1) + (y > 0) + (y < SIDE - 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const int64_t first = (int64_t)ROWS * rank / ranks;
  const size_t rows = (size_t)((int64_t)ROWS * (rank + 1) / ranks - first);
  int32_t *lengths = malloc(rows * sizeof *lengths);
  int64_t *offsets = malloc((rows + 1) * sizeof *offsets);
  if (!lengths || !offsets) die("out of memory");
  for (size_t i = 0; i < rows; i++) lengths[i] = row_length(first + (int64_t)i);

  // 32-bit lengths give 64-bit offsets, and each rank gets the end of its last row too.
  const distscan_options options = {.size = sizeof options,
                                    .dtype = DISTSCAN_INT32,
                                    .out_dtype = DISTSCAN_INT64,
                                    .form = DISTSCAN_OFFSETS};
  distscan_result result = {.size = sizeof result};
  distscan_context *context = NULL;
  if (distscan_context_create(MPI_COMM_WORLD, NULL, &context) ||
      distscan_scan(context, lengths, offsets, rows, &options, &result))
    die(distscan_last_error());
  printf("rank %d holds non-zeros %" PRId64 " to %" PRId64 " of %" PRId64 "\n", rank, offsets[0],
         offsets[rows], result.total.i64);

  distscan_context_destroy(context);
  free(lengths);
  free(offsets);
  MPI_Finalize();
  return 0;
}
