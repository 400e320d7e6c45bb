#include "tests/support/emulator/scheduler.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/clock.h"

enum { MAX_RESIDENT = 4, MAX_THREADS = 1024, WARPS = MAX_THREADS / EMULATED_LANES };
enum { STACK_BYTES = 128 << 10, SHARED_BYTES = 256 << 10, GUARD_BYTES = 64 << 10 };
enum { STARVED_BY = 16, MAX_IDLE_STEPS = 1 << 22 };

typedef struct copy {
  struct copy *next;
  void *to;
  const void *from;
  size_t bytes;
  emulated_barrier *barrier;
} copy;

typedef struct lane {
  jmp_buf resume; // as swapcontext, without its system call
  bool exists, has_ended;
  const uint8_t *flag; // it waits while this is `unwanted`
  uint8_t unwanted;
  copy *copies, *stores;
} lane;

// Its generation changes when all have arrived.
typedef struct meeting {
  uint8_t generation;
  unsigned arrived, ended;
} meeting;

typedef struct block {
  sem_t turn;
  jmp_buf scheduler;
  unsigned index, starved_warp;
  unsigned char *shared_end; // before a page that faults
  lane lanes[MAX_THREADS];
  meeting warps[WARPS], barriers[3];
  uint32_t words[WARPS][2][EMULATED_LANES];
  copy *copies;
} block;

struct emulated_lane emulated;

static struct {
  emulated_kernel *kernel;
  const void *argument;
  size_t shared_bytes;
  unsigned idle_steps;
  sem_t turn;
  block *running;
} grid;

static void *must(void *pointer, const char *complaint) {
  if (pointer && pointer != MAP_FAILED) return pointer;
  fprintf(stderr, "emulator: %s\n", complaint);
  abort();
}

static unsigned random_below(unsigned limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U; // Knuth's
  return (unsigned)((state >> 32) * limit >> 32);
}

// Any of `count`, but seldom the starved one.
static unsigned choose(unsigned count, unsigned starved) {
  const unsigned chosen = random_below(count);
  return chosen == starved && random_below(STARVED_BY) ? random_below(count) : chosen;
}

// ---- In a lane ----

static lane *own_lane(void) { return &grid.running->lanes[emulated.thread.x]; }

static void wait_while(const uint8_t *flag, uint8_t unwanted) {
  lane *own = own_lane();
  own->flag = flag, own->unwanted = unwanted;
  if (!_setjmp(own->resume)) _longjmp(grid.running->scheduler, 1);
}

static void release_if_complete(meeting *m, unsigned members) {
  if (m->arrived > 0 && m->arrived + m->ended == members) m->arrived = 0, m->generation++;
}

static void meet(meeting *m, unsigned members) {
  const uint8_t generation = m->generation;
  m->arrived++;
  release_if_complete(m, members);
  wait_while(&m->generation, generation);
}

const uint32_t *emulator_exchange(uint32_t word) {
  const unsigned warp = emulated.thread.x / EMULATED_LANES;
  meeting *m = &grid.running->warps[warp];
  uint32_t *words = grid.running->words[warp][m->generation % 2];
  words[emulated.thread.x % EMULATED_LANES] = word;
  meet(m, EMULATED_LANES);
  return words;
}

void emulator_sync(int barrier, int threads) {
  meet(&grid.running->barriers[barrier], (unsigned)threads);
}

void emulator_yield(void) {
  grid.idle_steps = 0;
  wait_while(NULL, 0);
}

uint64_t emulator_nanoseconds(void) {
  grid.idle_steps = 0;
  if (emulated.thread.x % EMULATED_LANES == 0) sched_yield();
  return (uint64_t)(1e9 * ds_now());
}

static void complete_phase(emulated_barrier *barrier) {
  if (barrier->arrived == barrier->arrivals && barrier->copies == 0)
    barrier->arrived = 0, barrier->phase ^= 1;
}

void emulator_arrive(emulated_barrier *barrier) {
  if (++barrier->arrived > barrier->arrivals) must(NULL, "too many arrivals at a barrier");
  complete_phase(barrier);
  emulator_yield();
}

void emulator_wait(const emulated_barrier *barrier, uint32_t parity) {
  wait_while(&barrier->phase, (uint8_t)parity);
}

static void add_copy(copy **list, void *to, const void *from, size_t bytes) {
  copy *added = must(malloc(sizeof *added), "no memory");
  *added = (copy){*list, to, from, bytes, NULL};
  *list = added;
}

void emulator_copy(void *shared, const void *global, size_t bytes) {
  add_copy(&own_lane()->copies, shared, global, bytes);
  memset(shared, 0xAB, bytes); // for any who still read the old, or already the new
}

static void land(copy **list) {
  while (*list) {
    copy *first = *list;
    *list = first->next;
    memcpy(first->to, first->from, first->bytes);
    if (first->barrier) first->barrier->copies--, complete_phase(first->barrier);
    free(first);
  }
}

void emulator_store(void *global, const void *shared, size_t bytes) {
  add_copy(&own_lane()->stores, global, shared, bytes);
}

void emulator_await_stores(void) {
  emulator_yield();
  land(&own_lane()->stores);
}

void emulator_tie_copies(emulated_barrier *barrier) {
  for (lane *own = own_lane(); own->copies; barrier->copies++) {
    copy *first = own->copies;
    own->copies = first->next;
    first->barrier = barrier, first->next = grid.running->copies;
    grid.running->copies = first;
  }
}

// A fiber serves the same thread of one block after another.
static void run_lane(void) {
  for (;;) {
    grid.kernel(grid.argument);
    block *b = grid.running;
    meeting *warp = &b->warps[emulated.thread.x / EMULATED_LANES];
    own_lane()->has_ended = true;
    warp->ended++, b->barriers[0].ended++;
    release_if_complete(warp, EMULATED_LANES);
    release_if_complete(&b->barriers[0], emulated.threads.x);
    emulator_yield();
  }
}

// ---- In a block's host thread ----

static void *map(size_t bytes) {
  return must(
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
      "no memory");
}

static void start_fiber(void) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = map(STACK_BYTES), .ss_size = STACK_BYTES};
  makecontext(&context, run_lane, 0);
  setcontext(&context);
}

static __attribute__((noinline)) void resume(block *b, lane *l) {
  if (_setjmp(b->scheduler)) return;
  if (l->exists) _longjmp(l->resume, 1);
  l->exists = true;
  start_fiber();
}

// Runs each lane of one warp up to its next wait.
static void step(block *b) {
  if (++grid.idle_steps > MAX_IDLE_STEPS) must(NULL, "the grid makes no progress");
  if (random_below(64) == 0) land(&b->copies);
  const unsigned warp = choose(emulated.threads.x / EMULATED_LANES, b->starved_warp);
  const unsigned order = random_below(EMULATED_LANES);
  for (unsigned i = 0; i < EMULATED_LANES; i++) {
    emulated.thread.x = warp * EMULATED_LANES + (i ^ order);
    lane *l = &b->lanes[emulated.thread.x];
    if (!l->has_ended && (!l->flag || *l->flag != l->unwanted)) resume(b, l);
  }
}

static bool has_ended(const block *b) { return b->barriers[0].ended == emulated.threads.x; }

static void *take_turns(void *argument) {
  for (block *b = argument;; sem_post(&grid.turn)) {
    while (sem_wait(&b->turn) != 0) continue;
    for (unsigned steps = 1U << random_below(12); steps > 0 && !has_ended(b); steps--) step(b);
  }
  return NULL;
}

// ---- In the caller's thread ----

static block *new_block(void) {
  block *b = must(calloc(1, sizeof *b), "no memory");
  b->shared_end = (unsigned char *)map(SHARED_BYTES + GUARD_BYTES) + SHARED_BYTES;
  mprotect(b->shared_end, GUARD_BYTES, PROT_NONE);
  sem_init(&b->turn, 0, 0);
  if (pthread_create(&(pthread_t){0}, NULL, take_turns, b) != 0) must(NULL, "no thread");
  return b;
}

static unsigned char *shared_of(const block *b) {
  return b->shared_end - (grid.shared_bytes + 127) / 128 * 128;
}

static void start_block(block *b, unsigned index) {
  b->index = index, b->starved_warp = random_below(emulated.threads.x / EMULATED_LANES);
  for (unsigned i = 0; i < emulated.threads.x; i++)
    b->lanes[i].has_ended = false, b->lanes[i].flag = NULL;
  memset(b->warps, 0, sizeof b->warps);
  memset(b->barriers, 0, sizeof b->barriers);
  memset(shared_of(b), 0xCD, grid.shared_bytes);
}

static void give_turn(block *b) {
  grid.running = b, emulated.block.x = b->index, emulated.shared = shared_of(b);
  sem_post(&b->turn);
  while (sem_wait(&grid.turn) != 0) continue;
}

void emulator_launch(emulated_kernel *kernel, unsigned blocks, unsigned threads,
                     size_t shared_bytes, const void *argument) {
  static block *slots[MAX_RESIDENT]; // those that are resident come first
  if (blocks == 0 || threads % EMULATED_LANES || threads > MAX_THREADS ||
      shared_bytes > SHARED_BYTES)
    must(NULL, "no GPU would launch this");
  if (!slots[0]) {
    sem_init(&grid.turn, 0, 0);
    for (int i = 0; i < MAX_RESIDENT; i++) slots[i] = new_block();
  }
  grid.kernel = kernel, grid.argument = argument, grid.shared_bytes = shared_bytes;
  emulated.blocks.x = blocks, emulated.threads.x = threads;

  const unsigned room = 1 + random_below(MAX_RESIDENT), first = random_below(blocks);
  const unsigned direction = random_below(2) ? 1 : blocks - 1;
  for (unsigned started = 0, resident = 0; started < blocks || resident > 0;) {
    if (started < blocks && resident < room && (resident == 0 || random_below(4) == 0))
      start_block(slots[resident++],
                  (unsigned)((first + (uint64_t)direction * started++) % blocks));
    const unsigned chosen = choose(resident, 0);
    block *b = slots[chosen];
    give_turn(b);
    if (!has_ended(b)) continue;
    if (b->copies) must(NULL, "a block ended with copies in flight");
    slots[chosen] = slots[--resident], slots[resident] = b;
  }
}
