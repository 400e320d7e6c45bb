// Particle compaction: drops those that have left the box, and numbers the rest across all ranks.
#include <distscan.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

enum { PER_RANK = 100000, BOX = 100 };

typedef struct particle {
  double position, velocity;
  int64_t id;
} particle;

static void check(distscan_status status) {
  if (status == DISTSCAN_SUCCESS) return;
  fprintf(stderr, "compact: %s\n", distscan_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  distscan_context *context = NULL;
  check(distscan_context_create(MPI_COMM_WORLD, NULL, &context));

  static particle particles[PER_RANK];
  static bool is_inside[PER_RANK];
  for (int i = 0; i < PER_RANK; i++)
    particles[i] = (particle){i % BOX, -(rank + 1), (int64_t)rank * PER_RANK + i};

  distscan_kept kept = {.size = sizeof kept, .own = PER_RANK};
  for (int step = 0; step < 10; step++) {
    for (uint64_t i = 0; i < kept.own; i++) {
      particles[i].position += particles[i].velocity;
      is_inside[i] = particles[i].position >= 0 && particles[i].position < BOX;
    }
    check(distscan_compact(context, particles, is_inside, particles, kept.own, sizeof(particle),
                           NULL, &kept));
  }
  if (kept.own > 0)
    printf("rank %d keeps %" PRIu64 " of %" PRIu64 "; particle %" PRId64 " is number %" PRIu64 "\n",
           rank, kept.own, kept.count, particles[0].id, kept.first);

  distscan_context_destroy(context);
  MPI_Finalize();
  return 0;
}
