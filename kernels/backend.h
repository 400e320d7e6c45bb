// A back end does one device's work. The engine knows it only through this table.
#ifndef DS_KERNELS_BACKEND_H
#define DS_KERNELS_BACKEND_H

#include "base/gpus.h"
#include "kernels/carry_type.h"
#include "kernels/gpu/catalog.h"
#include "kernels/gpu/host/occupancy.h"
#include "kernels/gpu/kernels.h"
#include "kernels/method.h"

typedef struct ds_backend ds_backend;

typedef struct ds_device {
  const ds_backend *backend;
  char name[256];
  const char *path;         // the CPU's instruction set, or a GPU's "pipelined" or "portable"
  const struct ds_isa *isa; // NULL on a GPU
  struct ds_team *team;     // the context's threads
  ds_sm sm;                 // on the CPU only `lanes` is set, for the schedules
  // The rest describes a GPU.
  int ordinal;    // -1 on the CPU
  bool fast_path; // it has bulk copies
  ds_uuid uuid;
  ds_target target;
  int sm_count, block_shared_bytes;
} ds_device;

typedef enum ds_kernel_id {
  DS_KERNEL_REDUCE,
  DS_KERNEL_SCAN,
  DS_KERNEL_ADD, // the last of three phases
  DS_KERNEL_FOLD,
  DS_KERNEL_FIXUP,
  DS_KERNEL_SEAMS,
  DS_KERNEL_LOAD,
  DS_KERNEL_STORE,
  DS_KERNEL_LAST_HEAD, // before the reduce of a line by keys
  DS_KERNEL_MEET,      // after a scan with peers
  // For an exact sum, whose scan is the certified one.
  DS_KERNEL_OPEN,
  DS_KERNEL_CLOSE,
  DS_KERNEL_PIECE_TOTALS,
  DS_KERNEL_LEVEL,
  DS_KERNEL_PIECES,
  DS_KERNEL_COUNT
} ds_kernel_id;

// A GPU kernel as fitted to a device. All zero on the CPU.
typedef struct ds_kernel {
  ds_kind kind;
  const char *name;
  const void *entry;
  bool is_compiled;        // on demand, so the entry is the driver's and not the runtime's
  int threads, tile_items; // of a block, and the elements that it takes at a time
  ds_ring ring;
  int dynamic_bytes, shared_bytes; // of shared memory: asked for at the launch, and in all
  int registers, local_bytes;      // of a thread; spilled registers are local memory
  ds_occupancy occupancy;
} ds_kernel;

// One operator, ready to run on one device, over arrays of any length. Its work happens in the
// order asked for, perhaps after the call returns.
typedef struct ds_worker {
  const ds_device *device;
  const ds_operator *op;
  const ds_carry_type *carry;
  void *stream;
  ds_method method;
  ds_kernel kernels[DS_KERNEL_COUNT];
  int tag_items; // in the stretch that one tag covers
  // Its caller provides these. The first starts zeroed, and nothing else may write there.
  void *look_back, *scratch;
} ds_worker;

typedef struct ds_scratch_bytes {
  size_t look_back, scratch;
} ds_scratch_bytes;

// A stream on which a plan can be set up at once, even while its own is being captured.
typedef struct ds_aside {
  void *stream;
  int capture_mode; // the thread's, to go back to
} ds_aside;

// Where one kernel serves the whole method. The last of three phases reads and writes again.
static inline int ds_passes_of(const ds_method *method) {
  if (method->closed_form) return 1;
  return method->chain == DISTSCAN_CHAIN_THREE_PHASE ? 4 : 2;
}

// Of a scan with peers. Ranks that share a GPU wait for each other, so each must leave room.
static inline int ds_share_of_blocks(const ds_worker *worker, int ranks_on_gpu) {
  const int share = worker->device->sm_count / ranks_on_gpu;
  return share > 1 ? share : 1;
}

// For a method that is scheduled.
static inline ds_tiling ds_tiling_of(const ds_worker *worker) {
  return (ds_tiling){worker->method.tile, ds_scheduled_tile_items(&worker->method),
                     worker->device->sm.lanes, ds_pad_shift(worker->op->acc_size)};
}

// The way that a scan takes through the code, so that a test can tell when a fast one is lost.
typedef struct ds_route {
  const char *kernel; // that writes the output
  int passes;         // over the shard: each read of it is one, and so is each write
} ds_route;

// A moment in a stream's work. Starts zeroed.
typedef union ds_event {
  double seconds;
  void *handle;
} ds_event;

typedef enum ds_memory { DS_DEVICE_MEMORY, DS_PINNED_MEMORY } ds_memory;

struct ds_backend {
  // Makes a GPU the thread's current one. `leave` takes the result, and undoes that.
  void *(*enter)(int ordinal);
  void (*leave)(void *entered_from);

  // Of the device's own memory, in bytes; UINT64_MAX if it has none but the host's.
  uint64_t (*free_memory)(void);
  distscan_status (*allocate)(ds_memory kind, size_t bytes, void **pointer);
  void (*release)(ds_memory kind, void *pointer);
  // Whether kernels can use `pointer` as it is; if not, it is host memory and needs staging.
  distscan_status (*can_reach)(const ds_device *device, const void *pointer, bool *reachable);
  distscan_status (*copy)(void *to, const void *from, size_t bytes, void *stream);
  distscan_status (*fill)(void *to, int byte, size_t bytes, void *stream);

  // NULL on the CPU; see ds_cpu_pack.
  distscan_status (*pack)(const ds_packing *packing, void *stream);
  distscan_status (*search)(const ds_search *search, void *stream);
  // Whether a method `in_columns` can read such a view of a batch where it lies. NULL for a back
  // end that reads none, and is no faster for seeing the whole batch.
  bool (*reads_in_place)(const ds_view *view, size_t size, const uint64_t extents[DS_AXES]);

  // Completes a worker whose device, op, carry and method are set.
  distscan_status (*prepare)(ds_worker *worker);
  // Enough for this scan or its reduce, and for the same with fewer rows.
  ds_scratch_bytes (*scratch_for)(const ds_worker *worker, const ds_params *params);
  ds_route (*route)(const ds_worker *worker, const ds_params *params); // of its `scan`
  distscan_status (*reduce)(const ds_worker *worker, const ds_params *params);
  distscan_status (*scan)(const ds_worker *worker, const ds_params *params);
  distscan_status (*fixup)(const ds_worker *worker, const ds_params *params);
  // Waits, on the device, for every peer to end its scan. NULL on the CPU.
  distscan_status (*meet)(const ds_worker *worker, const ds_waves *waves);

  distscan_status (*fold)(const ds_worker *worker, const ds_fold *fold);
  // From values of the output's type to carries, and back.
  distscan_status (*load)(const ds_worker *worker, void *carries, const void *values,
                          uint64_t count);
  distscan_status (*store)(const ds_worker *worker, const void *carries, void *values,
                           uint64_t count);

  bool (*is_captured)(void *stream);
  // Only for a stream that is. Between these two, the thread may allocate and wait.
  distscan_status (*step_aside)(ds_aside *aside);
  void (*step_back)(ds_aside *aside);

  distscan_status (*finish)(void *stream);
  // Creates the event at its first use.
  distscan_status (*record)(ds_event *event, void *stream);
  // Waits for `to`.
  distscan_status (*elapsed)(const ds_event *from, const ds_event *to, double *seconds);
  void (*forget)(ds_event *event);
};

void ds_cpu_open(const struct ds_isa *isa, ds_device *device);

// Both are for host memory, and serve a GPU's arrays there too.
void ds_cpu_pack(struct ds_team *team, const ds_packing *packing);
void ds_cpu_copy(struct ds_team *team, void *to, const void *from, size_t bytes);

// Both fail with the reason if there is no usable GPU. A negative ordinal means the current GPU.
// The GPU that is opened becomes the current one. With `portable`, it keeps to the code that runs
// on any GPU.
distscan_status ds_cuda_list(ds_gpu_list *visible);
distscan_status ds_cuda_open(int ordinal, bool portable, ds_device *device);

#endif
