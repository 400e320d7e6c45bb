// Hides from LeakSanitizer what MPI allocates as it starts and stops, and on its own threads. To
// suppress those by name it must unwind code without frame pointers, and read its symbols, which
// makes each launch ten times as slow.
#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <sanitizer/lsan_interface.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

typedef struct task {
  void *(*run)(void *);
  void *argument;
} task;

static _Thread_local bool is_starting_mpi;

static void *run_unwatched(void *given) {
  const task own = *(task *)given;
  free(given);
  __lsan_disable();
  return own.run(own.argument);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each library has its own
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*run)(void *), void *argument) {
  __typeof__(pthread_create) *create = NULL;
  memcpy((void *)&create, &(void *){dlsym(RTLD_NEXT, "pthread_create")}, sizeof create);
  if (!is_starting_mpi) return create(thread, attributes, run, argument);
  task *own = malloc(sizeof *own);
  if (!own) return EAGAIN;
  *own = (task){run, argument};
  return create(thread, attributes, run_unwatched, own);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  __lsan_disable(), is_starting_mpi = true;
  const int code = PMPI_Init_thread(argc, argv, required, provided);
  __lsan_enable(), is_starting_mpi = false;
  return code;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// Its plug-ins stay loaded, so that leaks.supp can name those that leak later.
EXPORTED int dlclose(void *handle) {
  (void)handle;
  return 0;
}

int MPI_Finalize(void) {
  __lsan_disable();
  const int code = PMPI_Finalize();
  __lsan_enable();
  return code;
}
