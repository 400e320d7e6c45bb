// Runs a grid of GPU threads on the host, in hostile orders. Each lane is a fiber, and each
// resident block a host thread, which gives it its own static shared memory. Only one runs at a
// time, so a seed repeats a run.
//
// A launch has room for 1 to 4 blocks, which start in any order. One block, and one warp of each,
// is starved. Copies land late, and shared memory starts as garbage. A grid that stops making
// progress aborts. Memory is sequentially consistent, so a missing fence goes unnoticed.
#ifndef TESTS_SUPPORT_EMULATOR_SCHEDULER_H
#define TESTS_SUPPORT_EMULATOR_SCHEDULER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { EMULATED_LANES = 32 };

typedef void emulated_kernel(const void *argument);

// Returns when the grid has finished.
void emulator_launch(emulated_kernel *kernel, unsigned blocks, unsigned threads,
                     size_t shared_bytes, const void *argument);

// ---- For the lane that is running ----

typedef struct emulated_index {
  unsigned x;
} emulated_index;

extern struct emulated_lane {
  emulated_index thread, block, threads, blocks;
  unsigned char *shared; // dynamic
} emulated;

// Waits for the whole warp, and gives every lane's word.
const uint32_t *emulator_exchange(uint32_t word);
// Barrier 0 is for the whole block, less the threads that have ended.
void emulator_sync(int barrier, int threads);
// Lets others run, after something that they may be waiting for.
void emulator_yield(void);

// A lane that reads the clock waits for another process, which counts as progress.
uint64_t emulator_nanoseconds(void);

typedef struct emulated_barrier {
  uint8_t phase;
  uint16_t arrivals, arrived;
  uint16_t copies; // tied to it, and in flight
} emulated_barrier;

void emulator_arrive(emulated_barrier *barrier);
void emulator_wait(const emulated_barrier *barrier, uint32_t parity);

// A lane's copies land some time after it has tied them to a barrier.
void emulator_copy(void *shared, const void *global, size_t bytes);
void emulator_tie_copies(emulated_barrier *barrier);

// Its stores read their sources only when it awaits them, and never if it does not.
void emulator_store(void *global, const void *shared, size_t bytes);
void emulator_await_stores(void);

#ifdef __cplusplus
}
#endif

#endif
