#include "tests/device/hog.h"

static __global__ void hog(hog_flags *flags) {
  constexpr long long PATIENCE = 40000000000; // cycles
  const long long began = clock64();
  flags->running[blockIdx.x] = 1;
  while (!flags->released && clock64() - began < PATIENCE) __nanosleep(100000);
  if (!flags->released) flags->gave_up = 1;
}

cudaError_t launch_hog(int blocks, int shared_bytes, hog_flags *flags, cudaStream_t stream) {
  cudaFuncSetAttribute(hog, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  hog<<<blocks, 1, shared_bytes, stream>>>(flags);
  return cudaGetLastError();
}
