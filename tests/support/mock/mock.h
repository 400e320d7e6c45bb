// What the files of the mock share.
#ifndef TESTS_SUPPORT_MOCK_MOCK_H
#define TESTS_SUPPORT_MOCK_MOCK_H

#include <cuda_runtime_api.h>

// The linker puts each in place of the real one. The name may itself be a macro.
#define SPELL(name) #name
#define MOCK(type, name, ...)                                                                      \
  type mock_##name(__VA_ARGS__) __asm__("__wrap_" SPELL(name));                                    \
  type mock_##name(__VA_ARGS__)
#define UNUSED __attribute__((unused))
#define DOES_NOTHING(name, ...)                                                                    \
  MOCK(cudaError_t, name, __VA_ARGS__) { return cudaSuccess; }

typedef void mock_function(void);

// As in the real runtime, work in a thread that has chosen no GPU starts the first.
cudaError_t mock_use_current(void);
// One of the driver's functions for kernels. It takes only the first arguments, which it needs.
mock_function *mock_kernel_function(const char *name);

#endif
