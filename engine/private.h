// What the command and the tests need beyond the public API. Not installed, and free to change.
// The functions that take a context or a plan expect its GPU to be the current one.
#ifndef DS_ENGINE_PRIVATE_H
#define DS_ENGINE_PRIVATE_H

#include <stdbool.h>

#include "base/error.h"
#include "base/gpus.h"
#include "base/names.h"
#include "base/span.h"
#include "comm/agree.h"
#include "distscan.h"

// Fails, with the reason, if the library has no such scan.
distscan_status ds_check_types(distscan_op op, distscan_dtype dtype, distscan_dtype out_dtype);

// ---- What ran, and how long it took ----

typedef enum ds_phase {
  DS_PHASE_UPLOAD,
  DS_PHASE_REDUCE,
  DS_PHASE_SCAN,
  DS_PHASE_EXCHANGE,
  DS_PHASE_FIXUP,
  DS_PHASE_DOWNLOAD,
  DS_PHASE_COUNT
} ds_phase;

const char *ds_phase_name(ds_phase phase);

// Holds no pointers, so that it can be sent to another rank.
typedef struct ds_kernel_report {
  char name[24], limiter[16];
  int threads, registers, shared_bytes, blocks_per_sm;
  double occupancy;
} ds_kernel_report;

enum { DS_MOST_KERNELS = 4 };

typedef struct ds_profile {
  ds_span phases[DS_PHASE_COUNT]; // when the device did them
  ds_kernel_report kernels[DS_MOST_KERNELS];
  int kernel_count;
} ds_profile;

// Times the phases of the plan's later scans; ds_plan_profile gives them after a wait.
void ds_plan_time_phases(distscan_plan *plan);
distscan_status ds_plan_profile(const distscan_plan *plan, ds_profile *profile);

// "avx2", "pipelined" or "portable".
const char *ds_kernel_path(const distscan_context *context);
// All zeros on the CPU.
ds_uuid ds_gpu_uuid(const distscan_context *context);

// As in 22809; fails with the reason if NCCL cannot be used.
distscan_status ds_nccl_version(int *version);

// ---- For benchmarks: the device's own memory, and single kernels, on the default stream ----

distscan_status ds_device_allocate(const distscan_context *context, size_t bytes, void **pointer);
void ds_device_release(const distscan_context *context, void *pointer);
distscan_status ds_device_fill(const distscan_context *context, void *to, int byte, size_t bytes);
// Enqueues a copy in any direction. One into pageable host memory is complete on return.
distscan_status ds_device_copy(const distscan_context *context, void *to, const void *from,
                               size_t bytes);

// The time that the device takes over what `enqueue` gives it.
distscan_status ds_device_time(const distscan_context *context, distscan_status (*enqueue)(void *),
                               void *argument, double *seconds);

// Each enqueues one kernel of a one-rank plan over device memory, with its init as the offset.
distscan_status ds_plan_reduce_alone(distscan_plan *plan);
distscan_status ds_plan_fixup_alone(distscan_plan *plan);
// What the latest such reduce came to.
distscan_status ds_plan_reduced_total(distscan_plan *plan, distscan_value *total);

#endif
