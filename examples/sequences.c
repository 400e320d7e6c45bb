/* A recurrence over packed sequences whose steps are sharded. It reads one field of an array of
 * structs and writes another, and each sequence has a state in and out for every channel. */
#include <distscan.h>
#include <stdio.h>

enum { STEPS = 2, CHANNELS = 2, SEQUENCES = 2 };

typedef struct cell {
  float input, state;
} cell;

static void check(distscan_status status) {
  if (!status) return;
  fprintf(stderr, "sequences: %s\n", distscan_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  distscan_context *context = NULL;
  check(distscan_context_create(MPI_COMM_WORLD, NULL, &context));

  const distscan_description recurrence = {
      .size = sizeof recurrence, .dtype = DISTSCAN_FLOAT32, .op = DISTSCAN_LINEAR};
  distscan_plan *plan = NULL;
  check(distscan_prepare(context, &recurrence, &plan));

  cell cells[STEPS][CHANNELS] = {{{1, 0}, {1, 0}}, {{1, 0}, {1, 0}}};
  const float decays[CHANNELS] = {1, 0.5F};
  float states[SEQUENCES][CHANNELS] = {{0, 0}, {100, 66}};
  const uint64_t shape[] = {STEPS, CHANNELS};
  const uint64_t starts[SEQUENCES + 1] = {0, 1, (uint64_t)ranks * STEPS};
  const int64_t cell_strides[] = {sizeof cells[0], sizeof(cell)};
  const int64_t for_every_step[] = {0, sizeof(float)};
  const distscan_arguments arguments = {.size = sizeof arguments,
                                        .dimensions = 2,
                                        .shape = shape,
                                        .in = &cells[0][0].input,
                                        .in_strides = cell_strides,
                                        .out = &cells[0][0].state,
                                        .out_strides = cell_strides,
                                        .coeffs = decays,
                                        .coeff_strides = for_every_step,
                                        .starts = starts,
                                        .segments = SEQUENCES,
                                        .initials = states,
                                        .finals = states};
  check(distscan_run(plan, &arguments, NULL));
  printf("rank %d has reached %g and %g; the second sequence ends at %g and %g\n", rank,
         cells[STEPS - 1][0].state, cells[STEPS - 1][1].state, states[1][0], states[1][1]);

  distscan_plan_destroy(plan);
  distscan_context_destroy(context);
  MPI_Finalize();
  return 0;
}
