// distscan info: what this build can use, and where each rank would run.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/commands.h"
#include "app/files/gzip.h"
#include "app/formats/hdf5/h5.h"
#include "app/formats/netcdf/cdf.h"
#include "app/report/placement.h"
#include "base/escape.h"
#include "kernels/gpu/host/compiler.h"

static void print_compiler(void) {
  int version = 0;
  char folder[PATH_MAX];
  if (ds_compiler_version(&version))
    printf("NVRTC     none: %s\n", distscan_last_error());
  else
    printf("NVRTC     %d.%d\n", version / 100, version % 100);
  if (!DS_HAVE_NVRTC) return;
  if (ds_cache_folder(folder))
    printf("cache     none: %s\n", distscan_last_error());
  else
    printf("cache     %s\n", ds_escape(folder).text);
}

static void print_software(const distscan_context *context) {
  char mpi[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length = 0, nccl = 0;
  MPI_Get_library_version(mpi, &length);
  printf("distscan  %s\n", distscan_version());
  printf("MPI       %.*s\n", (int)strcspn(mpi, ",\n"), mpi);
  printf("CUDA      %s\n", DS_CUDA_BUILD);
  print_compiler();
  if (ds_nccl_version(&nccl))
    printf("NCCL      none: %s\n", distscan_last_error());
  else
    printf("NCCL      %d.%d.%d\n", nccl / 10000, nccl / 100 % 100, nccl % 100);
  printf("HDF5      %s\n", h5_version());
  printf("netCDF    %s\n", cdf_version());
  printf("zlib      %s\n", gzip_version());
  const distscan_info info = info_of(context);
  printf("exchange  %s%s%s\n", exchange_name(info.exchange), *info.why_mpi ? ": " : "",
         info.why_mpi);
  printf("tuning    %s\n", *info.tuning ? ds_escape(info.tuning).text : "built in");
}

static void print_rank(int rank, const placement *where) {
  printf("rank %-4d %s, %s, %s kernels", rank, ds_escape(where->host).text, label_of(where).text,
         where->path);
  if (where->threads) printf(", %d thread%s", where->threads, where->threads > 1 ? "s" : "");
  if (*where->uuid) printf(", %s", where->uuid);
  if (where->ranks_on_gpu > 1) printf(", shared by %d ranks", where->ranks_on_gpu);
  putchar('\n');
}

distscan_status run_info(const options *o) {
  distscan_context *context = NULL;
  distscan_status status = open_context(MPI_COMM_WORLD, o, &context);
  if (status) return status;
  const placement mine = placement_of(context);
  void *all = NULL;
  status = gather_records(&mine, sizeof mine, &all);
  if (!status && all) {
    print_software(context);
    for (int rank = 0; rank < world_size(); rank++) print_rank(rank, (placement *)all + rank);
  }
  free(all);
  distscan_context_destroy(context);
  return status;
}
