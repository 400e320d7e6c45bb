// What benchmarks, diagnostics and tests need beyond the public API. Not installed, and free to
// change. The functions that take a context or a plan expect its GPU to be the current one.
#ifndef DS_ENGINE_PRIVATE_H
#define DS_ENGINE_PRIVATE_H

#include <stdbool.h>

#include "base/error.h"
#include "base/gpus.h"
#include "base/names.h"
#include "base/options.h"
#include "base/span.h"
#include "comm/agree.h"
#include "distscan_core.h"
#include "engine/phase.h"
#include "kernels/gpu/host/tuning.h"
#include "kernels/textbook/counts.h"

// The ds_trait set of the operator that serves a scan; empty if none does.
int ds_traits_of(const distscan_options *scan);

// ---- What ran, and how long it took ----

// Holds no pointers, so that it can be sent to another rank.
typedef struct ds_kernel_report {
  char name[24];
  int threads, registers, local_bytes, shared_bytes;
  int stages, loads; // 0 without a ring
  ds_occupancy occupancy;
} ds_kernel_report;

typedef struct ds_profile {
  ds_span phases[DS_PHASE_COUNT]; // when the device did them
  ds_kernel_report kernels[DS_KERNEL_COUNT];
  int kernel_count;
  uint64_t tagged_items[DS_TAG_COUNT]; // all 0 if nothing was tagged
} ds_profile;

// Times the phases of the plan's later scans; ds_plan_profile gives them after a wait.
void ds_plan_time_phases(distscan_plan *plan);
distscan_status ds_plan_profile(const distscan_plan *plan, ds_profile *profile);

// One of the plan's kernels, whether or not it will run. Its name is empty if there is none.
ds_kernel_report ds_plan_kernel(const distscan_plan *plan, ds_kernel_id id);

// With the passes of its strategy.
ds_route ds_plan_route(const distscan_plan *plan);

const ds_device *ds_device_of(const distscan_context *context);

// As in 22809; fails with the reason if NCCL cannot be used.
distscan_status ds_nccl_version(int *version);

// ---- For tuning, benchmarks and tests: these change the plans that a context makes next ----

ds_tuning *ds_tuning_of(distscan_context *context);
void ds_set_tagging(distscan_context *context, ds_tagging tagging);
// Holds back each total that a GPU pushes to its peers.
void ds_delay_peers(distscan_context *context, uint64_t nanoseconds);
// The width of the warps that the CPU steps through.
void ds_set_cpu_lanes(distscan_context *context, int lanes);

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
distscan_status ds_plan_scan_alone(distscan_plan *plan);     // with the tags of the latest reduce
distscan_status ds_plan_own_scan_alone(distscan_plan *plan); // of a deferred plan: without it
distscan_status ds_plan_fixup_alone(distscan_plan *plan);
// What the latest such reduce came to.
distscan_status ds_plan_reduced_total(distscan_plan *plan, distscan_value *total);

#endif
