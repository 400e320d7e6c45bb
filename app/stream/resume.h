// What --resume keeps in a folder beside the output: the finished rounds, and a state that says how
// far they go. docs/resuming.md gives the state's format.
#ifndef APP_STREAM_RESUME_H
#define APP_STREAM_RESUME_H

#include "app/files/target.h"
#include "app/stream/rounds.h"

// It is stored as it is.
typedef struct checkpoint {
  uint64_t pass;
  headway done; // in that pass
  uint64_t overflow_index;
  uint64_t may_be_rounded, writes_output; // 0 or 1
} checkpoint;

// Starts as zeros.
typedef struct resume {
  char folder[PATH_MAX];
  turn turn;
  char *job; // on rank 0: its options and its inputs' stamps, a line each
  bool has_state;
  checkpoint found; // all zeros if there was none
  void *carry;
  uint64_t carry_bytes;
} resume;

// Collective. Makes the folder for `output`, and waits until no other job is using it.
distscan_status resume_open(const char *output, resume *r);

// Of a file in the folder. With a `pass`, counted from 0, it is that one's.
typedef struct kept_path {
  char text[PATH_MAX + 32];
} kept_path;
kept_path path_of_output(const resume *r);
kept_path path_of_pass(const resume *r, uint64_t pass);

// Collective, once `job` is set. Fails if there is a state, and it is of another job.
distscan_status resume_load(resume *r);

// Collective. All that it describes must be synced.
distscan_status resume_save(resume *r, const checkpoint *reached, const void *carry,
                            uint64_t carry_bytes);

// Removes the folder, unless it has a state and `may_go_on`.
void resume_close(resume *r, bool may_go_on);

#endif
