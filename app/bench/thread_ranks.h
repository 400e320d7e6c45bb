// Ranks that are threads of this process, so that their streams run side by side on one GPU.
// Processes would take turns.
#ifndef APP_BENCH_THREAD_RANKS_H
#define APP_BENCH_THREAD_RANKS_H

#include "distscan_core.h"

enum { MAX_THREAD_RANKS = 8 };

// Collective over the context. It must fail on every rank or on none.
typedef distscan_status rank_work(distscan_context *context, void *state);

// Gives each a context on the GPU of `beside`, or on a share of its threads.
distscan_status run_thread_ranks(const distscan_context *beside, int ranks,
                                 distscan_exchange exchange, rank_work *work, void *state);

#endif
