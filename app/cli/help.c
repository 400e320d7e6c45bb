#include <stdio.h>

#include "app/cli/commands.h"
#include "app/formats/formats.h"

// In parts, since C promises no longer string than 4095 bytes.
static const char scan_help[] =
    "usage: distscan [INPUT...] [-o OUTPUT] [options]\n"
    "       distscan bench | compile | info | occupancy | tiles | tune [options]\n"
    "\n"
    "A prefix scan over all the ranks of an MPI job, on their GPUs or else their CPUs.\n"
    "Run it under mpirun or srun, or alone. With no input it scans random numbers and\n"
    "verifies them.\n"
    "\n"
    "Input and output\n"
    "  INPUT                  a file in one of the formats below; - is text on standard input.\n"
    "                         Several are one array, joined along their first dimension\n"
    "  -o, --output FILE      likewise; text input goes to standard output by default.\n"
    "                         With {} for an input's name, each gets an output of its own\n"
    "  --format F             the input's format, whatever its extension\n"
    "  --out-format F         the same, for the output\n"
    "  --column C             a column of a table to scan: its name, or its place from 1; may "
    "repeat\n"
    "  --append               write the whole table, with the results as new columns\n"
    "  --separator S          , ; | tab or space (default: found from the text)\n"
    "  --decimal D            point or comma (default: found from the text)\n"
    "  --keep-blank           read a blank row of text as a missing value\n"
    "  --no-comments          read a line that starts with # as a row\n"
    "  --no-decode            scan HDF5 or netCDF as stored, ignoring _FillValue and scale_factor\n"
    "  --generate P           make the input: random, ones or iota\n"
    "  --count N              how many to make: 1000000, 1e9, 2^30 (default 2^24)\n"
    "  --seed S               for random (default 0)\n"
    "  --dtype T              bool, int8 ... int64, uint8 ... uint64, float16 ... float64, "
    "bfloat16,\n"
    "                         complex64, complex128; decimal sums text exactly, and is the\n"
    "                         default of --append\n"
    "  --out-dtype T          the same or wider (default: integer sum and prod widen to 64 bits)\n"
    "\n"
    "The scan\n"
    "  --op OP                one of the operators below (default sum); fill keeps the last\n"
    "                         value that is not NaN, linear is y = a y + x, and argmin and\n"
    "                         argmax give the index of the first extreme so far\n"
    "  --coeff FILE|NUMBER    the a of linear\n"
    "  --exclusive            each output leaves out its own element\n"
    "  --offsets              n + 1 values: the start, then the inclusive scan\n"
    "  --reverse              scan from the last element to the first\n"
    "  --skip-nan             a sum takes NaN as 0 and prod as 1; the others pass over it\n"
    "  --init V               a value that goes before the first element\n"
    "  --wrap                 let integers wrap instead of stopping at an overflow\n"
    "  --exact                round each float sum once: the same bits on any ranks or device\n"
    "  --group-by C           one scan for each distinct key in this column; may repeat\n"
    "  --by C                 the same, for rows that are sorted by the key\n"
    "  --groups FILE          one scan for each distinct key, wherever its elements lie\n"
    "  --keys FILE            start again at each change of key\n"
    "  --flags FILE           start again at each flag that is not zero\n"
    "  --segment N            start again every N elements\n"
    "  --axis K               scan along this axis or netCDF dimension, and keep the shape; may "
    "repeat\n";

static const char running_help[] =
    "How it runs\n"
    "  --memory SIZE          the most for a rank's buffers: 64M, 2G (default for a file: 512M)\n"
    "  --resume               keep finished rounds beside the output, and go on from them\n"
    "  --backend B            auto (default), cuda or cpu\n"
    "  --threads N            CPU threads of each rank (default: its share of the cores)\n"
    "  --exchange E           auto (default), mpi, nccl, tree or peer\n"
    "  --strategy S           fixup, seeded or, along an axis, pipelined (default: chosen)\n"
    "  --tile T               shuffle (default), hillis-steele, hillis-steele-inplace or blelloch\n"
    "  --chain C              lookback (default) or three-phase\n"
    "  --block-size N         threads in a block of the scan, in place of the tuned number\n"
    "\n"
    "Checks and reports\n"
    "  --verify               check every element against a serial loop, and read the file back\n"
    "  --log FILE             write each rank's shard, times and kernels as JSON\n"
    "  --trace FILE           write a timeline with a row for each rank, for Perfetto\n"
    "  --quiet                leave out the progress and the tables on standard error\n"
    "  -h, --help, --version\n";

static const char other_help[] =
    "Commands; all but compile and info take --json\n"
    "  bench                  time the kernels beside a copy and CUB, and scans over all ranks\n"
    "    --op, --dtype, --out-dtype, --count, --seed, --backend, --tile, --chain, --block-size\n"
    "    --threads N          on the CPU, for the scan and the copy alike\n"
    "    --only NAME,...      just the rows with these names\n"
    "    --exchange E         for the rows all_ranks, just this one\n"
    "    --exact              the exact sums of floats, on easy and hard input\n"
    "    --sizes              the scan at every power of two from 2^10 to --count\n"
    "  compile                fill the cache of GPU kernels ahead of a job; the ranks share the "
    "work\n"
    "    --op, --dtype, --out-dtype   only the kernels for these (default: all)\n"
    "    --tile, --chain      also those of the textbook scans\n"
    "    --exchange peer      also those of that exchange\n"
    "    --device D           an architecture such as sm_90 (default: the GPU present)\n"
    "  info                   list the build's parts and each rank's device\n"
    "  tiles                  count what each tile algorithm costs, and time it on a GPU\n"
    "    --size N, --lanes 32|64, --dtype T, --count N, --backend B\n"
    "  tune [--count N]       find the fastest shape of the scan on this GPU, and save it\n"
    "  occupancy              of distscan's own kernels, or of the one described:\n"
    "    --threads T, --registers R, --shared BYTES\n"
    "    --device D           sm_70 ... sm_100 or gfx90a (default: the GPU present); or a plain "
    "one:\n"
    "    --sm-threads N, --sm-blocks N, --sm-registers N, --sm-shared BYTES, --lanes 32|64\n"
    "    --sweep              draw the curve over block sizes\n"
    "    --want-blocks N      give the shared-memory budget for N resident blocks\n"
    "\n"
    "Exit status: 0 done, 1 the run failed, 2 bad usage or input (overflow included).\n";

static void print_operators(void) {
  char names[256] = "";
  for (distscan_op op = 0; distscan_op_name(op); op++)
    add_to_list(names, sizeof names, distscan_op_name(op));
  printf("Operators\n  %s\n\n", names);
}

static void print_formats(void) {
  const format *kind = NULL;
  puts("Formats");
  for (unsigned i = 0; (kind = format_at(i)); i++) {
    printf("  %-22s %s:", kind->name, kind->summary);
    for (const char *const *extension = kind->extensions; *extension; extension++)
      printf(" %s", *extension);
    putchar('\n');
  }
  puts("  All but hdf5 and netcdf may be compressed, with .gz at the end of the name.");
}

distscan_status run_help(const options *o) {
  (void)o;
  if (world_rank() != 0) return DISTSCAN_SUCCESS;
  printf("%s\n%s\n", scan_help, running_help);
  print_operators();
  print_formats();
  printf("\n%s", other_help);
  return DISTSCAN_SUCCESS;
}

distscan_status run_version(const options *o) {
  (void)o;
  if (world_rank() == 0) printf("distscan %s\n", distscan_version());
  return DISTSCAN_SUCCESS;
}
