// Writes the outputs from the tracks' results, where the last pass could not write them itself.
#ifndef APP_STREAM_RESULTS_H
#define APP_STREAM_RESULTS_H

#include "app/stream/job.h"

// The inputs that an output is made from.
provenance provenance_of(const job *j, int output);

// Collective. A lone output is left for rank 0 to commit. Each of several takes its name as soon as
// it is complete.
distscan_status write_results(job *j);

#endif
