// The command runs on MPI_COMM_WORLD.
#ifndef APP_COMMON_WORLD_H
#define APP_COMMON_WORLD_H

#include "app/common/parts.h"
#include "base/error.h"
#include "base/names.h"
#include "base/options.h"
#include "base/span.h"
#include "comm/agree.h"
#include "comm/mpi/transport.h"

static inline int world_rank(void) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

static inline int world_size(void) {
  int size = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

// Where this rank's part of `whole_count` starts; with `ahead` 1, where the next rank's does.
static inline uint64_t shard_start(uint64_t whole_count, int ahead) {
  return part_start(whole_count, (uint64_t)world_size(), (uint64_t)world_rank() + (uint64_t)ahead);
}

static inline distscan_status agree(distscan_status status) {
  return ds_mpi_agree(MPI_COMM_WORLD, status);
}

static inline bool on_any_rank(bool holds) {
  int any = holds;
  MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  return any;
}

static inline void share_from_rank_0(void *bytes, size_t size) {
  MPI_Bcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

#endif
