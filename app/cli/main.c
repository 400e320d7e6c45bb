#include <errno.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/bench/commands.h"
#include "app/cli/commands.h"
#include "app/cli/launch.h"
#include "app/files/path.h"
#include "app/stream/scan.h"

enum { EXIT_RUN_FAILED = 1, EXIT_BAD_INPUT = 2 };

static int exit_status(distscan_status status) {
  switch (status) {
  case DISTSCAN_SUCCESS: return EXIT_SUCCESS;
  case DISTSCAN_ERROR_ARGUMENT:
  case DISTSCAN_ERROR_MISMATCH:
  case DISTSCAN_ERROR_OVERFLOW: return EXIT_BAD_INPUT;
  default: return EXIT_RUN_FAILED;
  }
}

static distscan_status flush_standard_output(void) {
  if (fflush(stdout) == 0 && !ferror(stdout)) return DISTSCAN_SUCCESS;
  return RUN_FAILED("cannot write to standard output: %s", strerror(errno));
}

int main(int argc, char **argv) {
  static distscan_status (*const commands[])(const options *) = {
      [COMMAND_SCAN] = run_scan,       [COMMAND_BENCH] = run_bench,
      [COMMAND_INFO] = run_info,       [COMMAND_OCCUPANCY] = run_occupancy,
      [COMMAND_TILES] = run_tiles,     [COMMAND_TUNE] = run_tune,
      [COMMAND_HELP] = run_help,       [COMMAND_VERSION] = run_version,
      [COMMAND_COMPILE] = run_compile,
  };
  // Open MPI 5 may forward half a line of standard error into standard output.
  setvbuf(stderr, NULL, _IOLBF, 0);
  note_inherited_descriptors(); // before MPI opens its own
  const launch started = start_mpi(&argc, &argv);
  fesetenv(FE_DFL_ENV); // loading a library built with -ffast-math turns subnormals off

  options o;
  distscan_status status = parse_options(argc, argv, &o);
  if (!status && o.command != COMMAND_HELP && o.command != COMMAND_VERSION)
    status = check_launch(&started);
  if (!status) status = commands[o.command](&o);
  if (!status) status = agree(flush_standard_output());
  if (status && world_rank() == 0) say("%s", distscan_last_error());

  // The launcher ends the job at the first failing exit, so the message must be out by then.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return exit_status(status);
}
