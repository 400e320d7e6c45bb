// Runs the library's tree under SimGrid beside a chain, as Open MPI's MPI_Exscan is, and checks
// both. Prints the ranks, the carries, and the simulated microseconds of each.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "comm/mpi/transport.h"
#include "comm/tree.h"

// As large as a carry. It is the map x -> scale x + shift, so the order of operands shows.
typedef struct record {
  uint64_t scale, shift, unused[4];
} record;

static void compose(const void *left, void *right, const void *state) {
  record first, then;
  (void)state, memcpy(&first, left, sizeof first), memcpy(&then, right, sizeof then);
  memcpy(right, &(record){first.scale * then.scale, first.shift * then.scale + then.shift, {0}},
         sizeof then);
}

// Rank r's takes the map of r's prefix to that of the next, so each rank can check its own.
static record prefix_before(uint64_t rank, uint64_t carry) {
  return (record){2 * rank * (carry + 3) + 1, rank * rank * (carry + 7), {0}};
}

static record term_of(uint64_t rank, uint64_t carry) {
  const record before = prefix_before(rank, carry), after = prefix_before(rank + 1, carry);
  uint64_t inverse = before.scale; // Newton's steps double its 3 right bits
  for (int step = 0; step < 5; step++) inverse *= 2 - before.scale * inverse;
  return (record){inverse * after.scale, after.shift - before.shift * inverse * after.scale, {0}};
}

typedef distscan_status exscan(const ds_ranks *ranks, bool reverse, ds_joiner joiner,
                               const void *mine, void *before, uint64_t count);

// SimGrid's own MPI_Exscan is no chain, and takes operands out of order.
static distscan_status chain(const ds_ranks *ranks, bool reverse, ds_joiner joiner,
                             const void *mine, void *before, uint64_t count) {
  const size_t bytes = count * joiner.bytes;
  const distscan_status status =
      ds_shift(ranks, DS_NO_RANK, NULL, ds_neighbour_of(ranks, reverse, -1), before, bytes);
  char *through = memcpy(ranks->room, mine, bytes);
  for (size_t at = 0; at < bytes && ranks->rank > 0; at += joiner.bytes)
    joiner.join((const char *)before + at, through + at, NULL);
  return status ? status
                : ds_shift(ranks, ds_neighbour_of(ranks, reverse, 1), through, DS_NO_RANK, NULL,
                           bytes);
}

// Every rank starts at the same simulated moment.
static double time_exscan(const ds_ranks *ranks, exscan *run, uint64_t count, double start) {
  record *mine = calloc(2 * count, sizeof *mine), *before = mine + count;
  if (!mine) abort();
  for (uint64_t i = 0; i < count; i++) mine[i] = term_of((uint64_t)ranks->rank, i);
  usleep((useconds_t)(1e6 * (start - MPI_Wtime()))); // which SimGrid simulates
  const double began = MPI_Wtime();
  bool is_right = !run(ranks, false, (ds_joiner){sizeof *mine, compose, NULL}, mine, before, count);
  double seconds = MPI_Wtime() - began;
  for (uint64_t i = 0; i < count && ranks->rank > 0; i++) {
    const record wanted = prefix_before((uint64_t)ranks->rank, i);
    is_right &= before[i].scale == wanted.scale && before[i].shift == wanted.shift;
  }
  free(mine);
  if (!is_right) fprintf(stderr, "rank %d has a wrong prefix\n", ranks->rank), abort();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
  ds_ranks ranks;
  if (count == 0 || count * sizeof(record) > DS_SHIFT_BYTES || ds_open_mpi(MPI_COMM_WORLD, &ranks))
    abort();
  const double tree = time_exscan(&ranks, ds_tree_exscan, count, 100);
  const double chained = time_exscan(&ranks, chain, count, 200);
  if (ranks.rank == 0)
    printf("%d %d %.1f %.1f\n", ranks.count, (int)count, 1e6 * tree, 1e6 * chained);
  ds_close_link(&ranks);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
