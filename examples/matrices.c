// Your own operator: products of 2x2 matrices give the fractions that come closest to e.
#include <distscan.h>
#include <stdio.h>

// clang-format off
DISTSCAN_SOURCE(source,
  typedef struct matrix { double a, b, c, d; } matrix;
  static matrix times(matrix l, matrix r) {
    const matrix both = {l.a * r.a + l.b * r.c, l.a * r.b + l.b * r.d,
                         l.c * r.a + l.d * r.c, l.c * r.b + l.d * r.d};
    return both;
  }
);
// clang-format on
DISTSCAN_JOIN(product, times, matrix);

int main(int argc, char **argv) {
  int rank = 0;
  MPI_Init(&argc, &argv), MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  matrix terms[3] = {{1, 1, 1, 0}, {2.0 * rank, 1, 1, 0}, {1, 1, 1, 0}};
  const distscan_description scan = {.size = sizeof scan, .source = source, .join = &product};
  const uint64_t count = 3;
  const distscan_arguments shard = {sizeof shard, .shape = &count, .in = terms, .out = terms};
  distscan_context *context = NULL;
  if (distscan_context_create(MPI_COMM_WORLD, NULL, &context) ||
      distscan_run_once(context, &scan, &shard, NULL))
    fprintf(stderr, "matrices: %s\n", distscan_last_error()), MPI_Abort(MPI_COMM_WORLD, 1);
  printf("rank %d has e near %.0f/%.0f\n", rank, terms[2].a, terms[2].c);
  distscan_context_destroy(context);
  return MPI_Finalize();
}
