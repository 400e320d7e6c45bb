// Compiles a kernel for the emulator, with the host's C++ compiler. The folder DISTSCAN_EMULATOR
// keeps what has been compiled, and must be emptied when a header changes.
#ifndef TESTS_SUPPORT_EMULATOR_BUILD_H
#define TESTS_SUPPORT_EMULATOR_BUILD_H

#include "tests/support/emulator/scheduler.h"

// The kernel that `expression` names in `source`, for an architecture as in 90. Aborts if it does
// not compile.
emulated_kernel *emulator_build(const char *source, const char *expression, int architecture);

#endif
