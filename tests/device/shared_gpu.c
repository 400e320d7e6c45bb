// A scan finishes, with the same bits, on whatever part of the GPU it is left.
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/device/hog.h"
#include "tests/device/same_bits.h"

enum { COUNT = 3000017 };

static void run_beside_hog(repeated_scan *s, int blocks, hog_flags *flags) {
  cudaStream_t other = NULL;
  memset((void *)flags, 0, sizeof *flags);
  EXPECT_CUDA(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  if (!EXPECT_CUDA(
          launch_hog(blocks, ds_device_of(s->f->context)->block_shared_bytes, flags, other)))
    return;
  for (int block = 0; block < blocks && !flags->gave_up;)
    flags->running[block] ? block++ : usleep(100);
  repeated_run(s);
  EXPECT(!flags->gave_up, "the scan waited for a kernel that holds %d SMs", blocks);
  flags->released = 1;
  EXPECT_CUDA(cudaStreamSynchronize(other));
  EXPECT_CUDA(cudaStreamDestroy(other));
}

#if CUDA_VERSION >= 12050

// The tests link no driver, so that they start on a host without one.
#define DRIVER(name, ...)                                                                          \
  (memcpy(&found.name, &(void *){dlsym(driver, #name)}, sizeof found.name),                        \
   EXPECT(found.name && found.name(__VA_ARGS__) == CUDA_SUCCESS, #name " failed"))
#define MEMBER(name) __typeof__(name) *(name);

static void *stream_on_few_sms(int gpu, unsigned sms) {
  struct {
    MEMBER(cuDeviceGetDevResource)
    MEMBER(cuDevSmResourceSplitByCount)
    MEMBER(cuDevResourceGenerateDesc)
    MEMBER(cuGreenCtxCreate)
    MEMBER(cuGreenCtxStreamCreate)
  } found;
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  CUdevResource whole, part;
  CUdevResourceDesc description = NULL;
  CUgreenCtx context = NULL;
  CUstream stream = NULL;
  if (DRIVER(cuDeviceGetDevResource, gpu, &whole, CU_DEV_RESOURCE_TYPE_SM) &&
      DRIVER(cuDevSmResourceSplitByCount, &part, &(unsigned){1}, &whole, NULL, 0, sms) &&
      DRIVER(cuDevResourceGenerateDesc, &description, &part, 1) &&
      DRIVER(cuGreenCtxCreate, &context, description, gpu, CU_GREEN_CTX_DEFAULT_STREAM))
    (void)DRIVER(cuGreenCtxStreamCreate, &stream, context, CU_STREAM_NON_BLOCKING, 0);
  return stream;
}

#else

static void *stream_on_few_sms(int gpu, unsigned sms) {
  printf("skipped: a green context of %u SMs on GPU %d, for want of CUDA 12.5\n", sms, gpu);
  return NULL;
}

#endif

void test_shared_gpu(const fixture *f) {
  const ds_device *gpu = ds_device_of(f->context);
  void *flags = NULL;
  cudaStream_t stream = NULL;
  if (!EXPECT_CUDA(cudaMallocHost(&flags, sizeof(hog_flags))) ||
      !EXPECT_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)))
    return;
  void *green = stream_on_few_sms(gpu->ordinal, 8);
  repeated_scan s;
  for (size_t number = 0; repeated_open(f, number, COUNT, stream, &s); number++) {
    repeated_run(&s);
    const int taken[] = {1, gpu->sm_count / 2, gpu->sm_count - 1};
    for (size_t i = 0; i < DS_LENGTH(taken); i++) run_beside_hog(&s, taken[i], flags);
    if (green) repeated_move(&s, green), repeated_run(&s);
    repeated_close(&s);
  }
  EXPECT_CUDA(cudaStreamDestroy(stream));
  EXPECT_CUDA(cudaFreeHost(flags));
}
