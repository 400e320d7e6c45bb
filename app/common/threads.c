#include "app/common/threads.h"

#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/cores.h"

int count_cores(void) {
  const long cores = sysconf(_SC_NPROCESSORS_ONLN);
  if (cores < 1) return 1;
  return cores < MAX_THREADS ? (int)cores : MAX_THREADS;
}

int usable_cores(void) {
  ds_cores cores;
  ds_read_cores(&cores);
  return ds_count_cores(&cores);
}

void run_together(void *(*work)(void *), void *tasks, size_t task_bytes, int count) {
  pthread_t threads[MAX_THREADS];
  bool started[MAX_THREADS];
  for (int i = 0; i < count; i++) {
    void *task = (char *)tasks + (size_t)i * task_bytes;
    started[i] = i < count - 1 && pthread_create(&threads[i], NULL, work, task) == 0;
    if (!started[i]) work(task);
  }
  for (int i = 0; i < count; i++)
    if (started[i]) pthread_join(threads[i], NULL);
}
