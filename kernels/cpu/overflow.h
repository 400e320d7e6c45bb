// Finds the first overflow of an integer sum from its finished, wrapped values alone.
#ifndef DS_KERNELS_CPU_OVERFLOW_H
#define DS_KERNELS_CPU_OVERFLOW_H

#include "kernels/operator.h"

static inline bool ds_still_checking(const ds_job *job) {
  return job->check != DS_CHECK_NONE && *job->overflow == UINT64_MAX;
}

// Checks the steps from `before`, through `count` outputs of which the first has index `first`, to
// `after`. Sets the job's overflow unless it has one already.
void ds_check_outputs(const ds_operator *op, const ds_job *job, uint64_t first, const void *outputs,
                      size_t count, const ds_carry *before, const ds_carry *after);

#endif
