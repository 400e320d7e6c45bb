#include "app/files/cleanup.h"

#include <signal.h>
#include <unistd.h>

#include "base/names.h"

enum { MAX_FILES = 8 };

static const char *volatile unfinished[MAX_FILES];

// Some of the libraries that MPI loads handle these signals too, and still get their turn.
static struct sigaction earlier_actions[NSIG];

static void remove_unfinished(int signal_number) {
  for (int i = 0; i < MAX_FILES; i++)
    if (unfinished[i]) unlink(unfinished[i]);
  sigaction(signal_number, &earlier_actions[signal_number], NULL);
  raise(signal_number);
}

static void replace_unfinished(const char *old, const char *new) {
  for (int i = 0; i < MAX_FILES; i++) {
    if (unfinished[i] != old) continue;
    unfinished[i] = new;
    return;
  }
}

// A signal that is ignored, as under nohup, stays so.
static void catch_signal(int number, bool even_if_handled) {
  struct sigaction present;
  sigaction(number, NULL, &present);
  if (present.sa_handler == SIG_DFL ||
      (even_if_handled && present.sa_handler != SIG_IGN && present.sa_handler != remove_unfinished))
    sigaction(number, &(struct sigaction){.sa_handler = remove_unfinished},
              &earlier_actions[number]);
}

void remove_on_signals(const char *path) {
  static const int endings[] = {SIGABRT, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXCPU};
  // A scheduler's warnings, and timers. Whoever handles one of these means the run to go on.
  static const int notices[] = {SIGALRM, SIGIO, SIGPROF, SIGPWR, SIGUSR1, SIGUSR2, SIGVTALRM};
  replace_unfinished(NULL, path);
  for (size_t i = 0; i < DS_LENGTH(endings); i++) catch_signal(endings[i], true);
  for (size_t i = 0; i < DS_LENGTH(notices); i++) catch_signal(notices[i], false);
  for (int number = SIGRTMIN; number <= SIGRTMAX; number++) catch_signal(number, false);
}

void keep_on_signals(const char *path) { replace_unfinished(path, NULL); }
