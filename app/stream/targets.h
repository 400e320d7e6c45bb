// The files that the job writes, and what they may not overwrite.
#ifndef APP_STREAM_TARGETS_H
#define APP_STREAM_TARGETS_H

#include "app/stream/job.h"

enum { OUTPUT_TARGET, LOG_TARGET, TRACE_TARGET, TARGET_COUNT };

// Collective. Opens those that can be opened before the inputs, tries the rest, and sets the job's
// `output`, `first_file` and `kept`.
distscan_status open_targets(job *j, target targets[TARGET_COUNT]);
// On rank 0. Opens the log and the trace, if they have waited.
distscan_status open_reports(const options *o, target targets[TARGET_COUNT]);
// Local. For one of several.
distscan_status open_output(const options *o, const char *name, target *t);

// Collective, once the inputs are open.
distscan_status check_replacements(const job *j, const target targets[TARGET_COUNT]);

// Collective. Gives every rank the temporary name, and has each remove that file on a signal:
// mpirun kills the others outright as soon as one rank has died.
void share_target(target *t);

#endif
