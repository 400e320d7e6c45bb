// Float scans whose bits depend on how they are grouped, to be run in different circumstances.
#ifndef TESTS_DEVICE_SAME_BITS_H
#define TESTS_DEVICE_SAME_BITS_H

#include "tests/support/harness.h"

typedef struct repeated_scan {
  const fixture *f;
  uint64_t count, columns;
  void *in, *out, *stream;
  double *first, *latest; // on the host
  distscan_plan *plan;
} repeated_scan;

// Plans the `number`th kind of scan on a stream; false if there are not so many.
bool repeated_open(const fixture *f, size_t number, uint64_t count, void *stream, repeated_scan *s);
// Runs it. The first run of a scan, on any stream, sets what all later ones must give.
void repeated_run(repeated_scan *s);
void repeated_move(repeated_scan *s, void *stream);
void repeated_close(const repeated_scan *s);

#endif
