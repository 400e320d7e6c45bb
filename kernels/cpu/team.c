#include "kernels/cpu/team.h"

#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "distscan_core.h"

enum { HELPER_STACK_BYTES = 8 << 20 }; // what users' functions have on a main thread

// What a forked child must forget, since it has none of the threads.
typedef struct crew {
  pid_t process;
  pthread_mutex_t lock;
  pthread_cond_t called, finished;
  int started;
  int vacancies, working; // helpers that may yet join the job, and that are at it
  bool stops;
  ds_work *work;
  void *shared;
} crew;

struct ds_team {
  int chosen_threads, default_threads;
  ds_cores cores;
  bool binds;
  crew crew;
  pthread_t helpers[DISTSCAN_MAX_THREADS];
  char room[DS_TEAM_ROOM_BYTES + DS_CACHE_LINE];
};

// In all the teams of the process.
static atomic_int busy_threads;

static void forget_helpers(crew *c) {
  *c = (crew){.process = getpid()};
  pthread_mutex_init(&c->lock, NULL);
  pthread_cond_init(&c->called, NULL);
  pthread_cond_init(&c->finished, NULL);
}

distscan_status ds_open_team(int default_threads, const ds_cores *cores, bool binds,
                             ds_team **team) {
  ds_team *made = *team = malloc(sizeof *made);
  if (!made) return DS_OUT_OF_MEMORY();
  made->default_threads =
      default_threads < DISTSCAN_MAX_THREADS ? default_threads : DISTSCAN_MAX_THREADS;
  made->chosen_threads = 0, made->cores = *cores, made->binds = binds;
  forget_helpers(&made->crew);
  return DISTSCAN_SUCCESS;
}

void ds_close_team(ds_team *team) {
  if (team && team->crew.process == getpid()) {
    crew *c = &team->crew;
    pthread_mutex_lock(&c->lock);
    c->stops = true;
    pthread_cond_broadcast(&c->called);
    pthread_mutex_unlock(&c->lock);
    for (int i = 0; i < c->started; i++) pthread_join(team->helpers[i], NULL);
  }
  free(team);
}

void ds_set_team_size(ds_team *team, int threads) { team->chosen_threads = threads; }

int ds_team_size(const ds_team *team) {
  return team->chosen_threads ? team->chosen_threads : team->default_threads;
}

int ds_threads_for(const ds_team *team, uint64_t useful) {
  if (useful <= 1 || (!team->chosen_threads && ds_in_parallel_region())) return 1;
  return useful < (uint64_t)ds_team_size(team) ? (int)useful : ds_team_size(team);
}

void *ds_room_of_caller(ds_team *team) {
  return team->room + -(uintptr_t)team->room % DS_CACHE_LINE;
}

// ---- Helpers ----

static void *help(void *given) {
  crew *c = given;
  alignas(DS_CACHE_LINE) char room[DS_TEAM_ROOM_BYTES];
  pthread_mutex_lock(&c->lock);
  while (!c->stops) {
    if (c->vacancies == 0) {
      pthread_cond_wait(&c->called, &c->lock);
      continue;
    }
    c->vacancies--, c->working++;
    pthread_mutex_unlock(&c->lock);
    c->work(c->shared, room);
    pthread_mutex_lock(&c->lock);
    if (--c->working == 0) pthread_cond_signal(&c->finished);
  }
  pthread_mutex_unlock(&c->lock);
  return NULL;
}

// They inherit the library's floating-point mode, and leave all signals but faults to the
// program's own threads. If the system gives fewer, the job only takes longer.
static void start_helpers(ds_team *team, int wanted) {
  crew *c = &team->crew;
  sigset_t blocked, before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV), sigdelset(&blocked, SIGBUS);
  sigdelset(&blocked, SIGFPE), sigdelset(&blocked, SIGILL);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, HELPER_STACK_BYTES + DS_TEAM_ROOM_BYTES);
  if (team->binds)
    pthread_attr_setaffinity_np(&attributes, sizeof team->cores, (const cpu_set_t *)&team->cores);
  while (c->started < wanted && !pthread_create(&team->helpers[c->started], &attributes, help, c))
    c->started++;
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void work_with_helpers(ds_team *team, int helpers, ds_work *work, void *shared) {
  crew *c = &team->crew;
  if (c->process != getpid()) forget_helpers(c);
  if (c->started < helpers) start_helpers(team, helpers);
  pthread_mutex_lock(&c->lock);
  c->work = work, c->shared = shared, c->vacancies = helpers;
  pthread_mutex_unlock(&c->lock);
  pthread_cond_broadcast(&c->called);
  work(shared, ds_room_of_caller(team));
  pthread_mutex_lock(&c->lock);
  c->vacancies = 0;
  while (c->working > 0) pthread_cond_wait(&c->finished, &c->lock);
  pthread_mutex_unlock(&c->lock);
}

void ds_run_team(ds_team *team, int threads, ds_work *work, void *shared) {
  if (threads == 1) {
    work(shared, ds_room_of_caller(team));
    return;
  }
  // By default, a scan leaves alone the cores that other contexts of the process are using.
  const int idle = ds_count_cores(&team->cores) - atomic_fetch_add(&busy_threads, threads);
  const int allowed = team->chosen_threads || idle >= threads ? threads : idle;
  work_with_helpers(team, allowed > 1 ? allowed - 1 : 0, work, shared);
  atomic_fetch_sub(&busy_threads, threads);
}

// ---- Pieces that need nothing of each other ----

typedef struct pieces {
  _Atomic uint64_t next;
  uint64_t count, step;
  ds_piece_work *work;
  const void *shared;
} pieces;

static void take_pieces(void *shared, void *room) {
  pieces *p = shared;
  (void)room;
  for (uint64_t first; (first = atomic_fetch_add(&p->next, p->step)) < p->count;)
    p->work(p->shared, first, p->count - first < p->step ? p->count - first : p->step);
}

void ds_share_out(ds_team *team, int threads, uint64_t count, uint64_t step, ds_piece_work *work,
                  const void *shared) {
  ds_run_team(team, threads, take_pieces, &(pieces){0, count, step, work, shared});
}
