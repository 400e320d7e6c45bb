// Runs each of the job's passes, from the first that an earlier run has not finished.
#ifndef APP_STREAM_PASSES_H
#define APP_STREAM_PASSES_H

#include "app/stream/job.h"

// Collective. The last pass writes the output itself if it can; else each track gets its result.
distscan_status run_passes(job *j);

#endif
