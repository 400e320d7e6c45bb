// The job's inputs, as the arrays that it is to scan.
#ifndef APP_STREAM_INPUTS_H
#define APP_STREAM_INPUTS_H

#include "app/stream/job.h"

// Collective. Sets the job's parts, table, groups, tracks and operands. Close them whether or not
// this succeeds.
distscan_status open_inputs(job *j);
// Collective. With groups, brings the elements of each together.
distscan_status sort_inputs(job *j);
void close_inputs(job *j);

// Collective. Fails if one has changed, since the reads may have seen both. That is also the best
// account of any `status` that has failed.
distscan_status check_inputs(const job *j, distscan_status status);

// Collective. Sets the text by which --resume knows the job again.
distscan_status identify_job(job *j);

#endif
