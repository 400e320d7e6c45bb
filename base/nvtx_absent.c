// Stands in for NVTX in a build without it.
#include "base/span.h"

void ds_push_range(const char *name) { (void)name; }
void ds_pop_range(void) {}
