// The rounds of a pass: in each, a rank reads a chunk, scans it with the others, and writes it.
#ifndef APP_STREAM_STREAM_H
#define APP_STREAM_STREAM_H

#include "app/stream/job.h"

// Collective. Sets the pass's rounds.
distscan_status choose_rounds(job *j);

// Collective. Reads, scans, verifies and writes each chunk, and logs it.
distscan_status run_rounds(job *j);

#endif
