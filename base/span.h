// Named stretches of time, for the reports and for profilers.
#ifndef DS_BASE_SPAN_H
#define DS_BASE_SPAN_H

#include "base/clock.h"

// NVTX ranges in the domain "distscan". They do nothing unless a profiler is attached.
void ds_push_range(const char *name);
void ds_pop_range(void);

// On ds_now's clock. All zero for something that did not happen.
typedef struct ds_span {
  double began, seconds;
} ds_span;

static inline void ds_begin_span(ds_span *span, const char *name) {
  ds_push_range(name);
  span->began = ds_now();
}

static inline void ds_end_span(ds_span *span) {
  span->seconds = ds_now() - span->began;
  ds_pop_range();
}

#endif
