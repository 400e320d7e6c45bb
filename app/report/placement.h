// Where a rank runs, in a form that can be sent to rank 0 and printed there.
#ifndef APP_REPORT_PLACEMENT_H
#define APP_REPORT_PLACEMENT_H

#include "app/options/options.h"
#include "engine/private.h"

typedef struct placement {
  char host[256], device[256], path[16];
  char uuid[48]; // as nvidia-smi writes it; empty on the CPU
  distscan_backend backend;
  int gpu, ranks_on_gpu;
  int threads; // 0 on a GPU
  bool tuned;
} placement;

// Creates the context that the options ask for. Collective over `comm`. Standard error says if a
// rank falls back to the CPU, if GPUs are shared unevenly, or if a tuning file is ignored.
distscan_status open_context(MPI_Comm comm, const options *o, distscan_context **context);

// The same, on this rank alone, which must have a GPU.
distscan_status open_gpu_alone(distscan_context **context);

distscan_info info_of(const distscan_context *context);
placement placement_of(const distscan_context *context);

// As in "cuda:0 NVIDIA H100".
typedef struct device_label {
  char text[288];
} device_label;
device_label label_of(const placement *where);

// Collective. This rank included.
int ranks_on_node(void);

// Collective. On rank 0, `*all` becomes an array of every rank's record, to be freed.
distscan_status gather_records(const void *mine, size_t size, void **all);

#endif
