// A kernel that keeps some SMs to itself.
#ifndef TESTS_DEVICE_HOG_H
#define TESTS_DEVICE_HOG_H

#include <cuda_runtime_api.h>

// In pinned memory.
typedef struct hog_flags {
  volatile int running[1024]; // one for each block
  volatile int released, gave_up;
} hog_flags;

// Each block takes all the shared memory of an SM until it is released, or for 20 seconds.
#ifdef __cplusplus
extern "C"
#endif
    cudaError_t
    launch_hog(int blocks, int shared_bytes, hog_flags *flags, cudaStream_t stream);

#endif
