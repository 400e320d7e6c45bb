// The serial loop for complex numbers, and for the indexes of extremes.
#ifndef APP_VERIFY_GENERIC_H
#define APP_VERIFY_GENERIC_H

#include "app/verify/claim.h"
#include "app/verify/serial.h"

static inline bool is_generic(const distscan_options *options) {
  return ds_locates(options->op) || ds_is_complex(options->dtype);
}

tally complex_at(distscan_dtype dtype, const void *values, uint64_t i);

// Advances `sofar` over element `i`, which lies in `row`; and `slope`, for a recurrence.
void take_generic(const claim *scan, uint64_t i, uint64_t row, tally *sofar, tally *slope);
// The same over a stretch that has been tallied alone.
void extend_generic(const distscan_options *options, tally *sofar, const tally *slope,
                    const tally *next);

// Of values[i], which has `index` in the whole output.
#define THE_TOTAL UINT64_MAX
distscan_status check_complex(const claim *scan, int ranks, const tally *expected,
                              const void *values, uint64_t i, uint64_t index);

#endif
