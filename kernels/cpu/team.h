// A context's threads: the caller's, and helpers that start at their first use and sleep between
// jobs. They are not OpenMP's, which hang in a forked child.
#ifndef DS_KERNELS_CPU_TEAM_H
#define DS_KERNELS_CPU_TEAM_H

#include <stddef.h>

#include "base/cores.h"
#include "distscan_types.h"

typedef struct ds_team ds_team;

// Each thread has a room of its own to work in, which starts on a line of the cache.
enum { DS_CACHE_LINE = 64, DS_TEAM_ROOM_BYTES = 1 << 20 };

// Helpers run on `cores` if `binds`, and else wherever the thread that starts them may.
distscan_status ds_open_team(int default_threads, const ds_cores *cores, bool binds,
                             ds_team **team);
void ds_close_team(ds_team *team); // NULL is ignored

// 0 goes back to the default.
void ds_set_team_size(ds_team *team, int threads);
int ds_team_size(const ds_team *team);

// For a job that could keep `useful` threads busy: at least 1.
int ds_threads_for(const ds_team *team, uint64_t useful);

void *ds_room_of_caller(ds_team *team);

// Calls `work` on this thread and on up to `threads` - 1 others, and waits for those. A helper may
// come late or never, so each call must go on until no work is left.
typedef void ds_work(void *shared, void *room);
void ds_run_team(ds_team *team, int threads, ds_work *work, void *shared);

// Covers 0 to `count` in pieces of `step`, on up to `threads`.
typedef void ds_piece_work(const void *shared, uint64_t first, uint64_t count);
void ds_share_out(ds_team *team, int threads, uint64_t count, uint64_t step, ds_piece_work *work,
                  const void *shared);

#endif
