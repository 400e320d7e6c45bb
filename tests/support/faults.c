// Linked into the second copy of the command, this makes one step go wrong on one rank.
//
// DISTSCAN_FAULT is "STEP RANK TURN HOW". From the TURN-th time that the rank begins the step, it
// fails if HOW is 0, comes up short if it is -1, loses a write's first byte if it is -2, and
// otherwise gets that signal.
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/plan.h"

#define WRAPPED(type, name, ...)                                                                   \
  type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                          \
  type faulty_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                        \
  type faulty_##name(__VA_ARGS__)

enum { FAILS = 0, COMES_UP_SHORT = -1, LOSES_A_BYTE = -2 };

static struct {
  char step[16];
  long turn, how;
  atomic_long turns;
} fault;

static _Thread_local const char *current_step = "";
static void *latest_output;

// MPI cannot be asked yet.
__attribute__((constructor)) static void read_fault(void) {
  char *text = getenv("DISTSCAN_FAULT");
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  if (!rank) rank = getenv("PMI_RANK");
  if (!text) return;
  const size_t length = strcspn(text, " ");
  char *next = text + length;
  if (strtol(next, &next, 10) != (rank ? strtol(rank, NULL, 10) : 0) || length >= sizeof fault.step)
    return;
  memcpy(fault.step, text, length);
  fault.turn = strtol(next, &next, 10), fault.how = strtol(next, &next, 10);
}

static bool is_due(const char *step) {
  return strcmp(step, fault.step) == 0 && fault.turns >= fault.turn;
}

static void begin(const char *step) {
  current_step = step;
  if (strcmp(step, fault.step) == 0) fault.turns++;
  if (is_due(step) && fault.how > 0) raise((int)fault.how);
}

static bool fails(const char *step, int error) {
  if (!is_due(step) || strcmp(step, current_step) != 0) return false;
  errno = error;
  return true;
}

WRAPPED(void, ds_push_range, const char *name) {
  real_ds_push_range(name);
  begin(name);
  if (fails("verify", 0)) *(char *)latest_output ^= 1;
}

// ---- The system's calls ----

WRAPPED(ssize_t, pread64, int descriptor, void *bytes, size_t size, off_t offset) {
  if (!fails("read", EIO)) return real_pread64(descriptor, bytes, size, offset);
  errno *= fault.how == FAILS;
  return fault.how == FAILS ? -1 : real_pread64(descriptor, bytes, size / 2, offset);
}

WRAPPED(ssize_t, pwrite64, int descriptor, const void *bytes, size_t size, off_t offset) {
  if (!fails("write", ENOSPC)) return real_pwrite64(descriptor, bytes, size, offset);
  if (fault.how == LOSES_A_BYTE)
    return 1 + real_pwrite64(descriptor, (const char *)bytes + 1, size - 1, offset + 1);
  return fault.how == FAILS || size == 1 ? -1 : real_pwrite64(descriptor, bytes, size / 2, offset);
}

WRAPPED(int, fsync, int descriptor) {
  begin("sync");
  return fails("sync", EIO) ? -1 : real_fsync(descriptor);
}

WRAPPED(int, rename, const char *from, const char *to) {
  begin("rename");
  return fails("rename", EIO) ? -1 : real_rename(from, to);
}

WRAPPED(void *, malloc, size_t size) { return fails("setup", ENOMEM) ? NULL : real_malloc(size); }

WRAPPED(void *, calloc, size_t count, size_t size) {
  return fails("setup", ENOMEM) ? NULL : real_calloc(count, size);
}

// ---- The device's phases, each of which starts by recording the time ----

static const ds_backend *real_backend;

static distscan_status record(ds_event *event, void *stream) {
  if (fails(current_step, 0))
    return DS_FAIL(DISTSCAN_ERROR_FAILED, "the %s has failed", current_step);
  return real_backend->record(event, stream);
}

WRAPPED(void, ds_plan_time_phases, distscan_plan *plan) {
  static ds_backend faulty;
  if (plan->backend != &faulty) real_backend = plan->backend;
  faulty = *real_backend;
  faulty.record = record;
  plan->backend = &faulty;
  latest_output = plan->arguments.buffers[DS_OUT].given;
  real_ds_plan_time_phases(plan);
}
