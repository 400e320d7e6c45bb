// What the library is to do in a pass.
#ifndef APP_STREAM_DESCRIBE_H
#define APP_STREAM_DESCRIBE_H

#include "app/stream/job.h"

// Collective. Sets the pass's view and scan, from its input. `axis` is NULL if there is none.
distscan_status describe_pass(job *j, const track *t, const char *axis);

// Of what the pass gives.
layout output_layout(const job *j);

#endif
