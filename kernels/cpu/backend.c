// The CPU back end. Its work is done by the time each call returns, so it has no use for streams.
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "kernels/backend.h"
#include "kernels/cpu/dispatch.h"
#include "kernels/cpu/finish.h"
#include "kernels/cpu/fold.h"
#include "kernels/cpu/simd/isa.h"

#define UNUSED __attribute__((unused))

static void *enter(UNUSED int ordinal) { return NULL; }
static void leave(UNUSED void *entered_from) {}

static uint64_t free_memory(void) { return UINT64_MAX; }

static distscan_status allocate(UNUSED ds_memory kind, size_t bytes, void **pointer) {
  *pointer = malloc(bytes);
  return *pointer ? DISTSCAN_SUCCESS
                  : DS_FAIL(DISTSCAN_ERROR_MEMORY, "cannot allocate %zu bytes of memory", bytes);
}

static void release(UNUSED ds_memory kind, void *pointer) { free(pointer); }

static distscan_status can_reach(UNUSED const ds_device *device, UNUSED const void *pointer,
                                 bool *reachable) {
  *reachable = true;
  return DISTSCAN_SUCCESS;
}

static distscan_status copy(void *to, const void *from, size_t bytes, UNUSED void *stream) {
  memcpy(to, from, bytes);
  return DISTSCAN_SUCCESS;
}

static distscan_status fill(void *to, int byte, size_t bytes, UNUSED void *stream) {
  memset(to, byte, bytes);
  return DISTSCAN_SUCCESS;
}

static distscan_status search(const ds_search *wanted, UNUSED void *stream) {
  for (uint64_t i = 0; i < wanted->limit_count; i++) ds_search_for(wanted, i);
  return DISTSCAN_SUCCESS;
}

static bool is_captured(UNUSED void *stream) { return false; }

static distscan_status finish(UNUSED void *stream) { return DISTSCAN_SUCCESS; }

static distscan_status record(ds_event *event, UNUSED void *stream) {
  event->seconds = ds_now();
  return DISTSCAN_SUCCESS;
}

static distscan_status elapsed(const ds_event *from, const ds_event *to, double *seconds) {
  *seconds = to->seconds - from->seconds;
  return DISTSCAN_SUCCESS;
}

static void forget(UNUSED ds_event *event) {}

static const ds_backend cpu_backend = {
    .enter = enter,
    .leave = leave,
    .free_memory = free_memory,
    .allocate = allocate,
    .release = release,
    .can_reach = can_reach,
    .copy = copy,
    .fill = fill,
    .search = search,
    .prepare = ds_cpu_prepare,
    .scratch_for = ds_cpu_scratch_for,
    .route = ds_cpu_route,
    .reduce = ds_cpu_reduce,
    .scan = ds_cpu_scan,
    .fixup = ds_cpu_fixup,
    .fold = ds_cpu_fold,
    .load = ds_cpu_load,
    .store = ds_cpu_store,
    .is_captured = is_captured,
    .finish = finish,
    .record = record,
    .elapsed = elapsed,
    .forget = forget,
};

// Leaves `name` alone where the system does not say.
static void read_model_name(char name[256]) {
  FILE *file = fopen("/proc/cpuinfo", "r");
  if (!file) return;
  char line[512];
  while (fgets(line, sizeof line, file) && sscanf(line, "model name : %255[^\n]", name) != 1) {
  }
  fclose(file);
}

void ds_cpu_open(const ds_isa *isa, ds_device *device) {
  *device = (ds_device){.backend = &cpu_backend,
                        .name = "CPU",
                        .path = isa->name,
                        .isa = isa,
                        .sm.lanes = 32,
                        .ordinal = -1};
  read_model_name(device->name);
}
