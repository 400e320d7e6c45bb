// Scans device memory on the program's own stream, step after step, with one plan.
#include <distscan.h>

#include <cstdio>

constexpr int CELLS = 1 << 22, THREADS = 256, STEPS = 3;

static void die(const char *message) {
  std::fprintf(stderr, "device_stream: %s\n", message);
  MPI_Abort(MPI_COMM_WORLD, 1);
}
static void check(distscan_status status) {
  if (status) die(distscan_last_error());
}
static void check(cudaError_t error) {
  if (error) die(cudaGetErrorString(error));
}

__global__ void count_particles(int32_t *counts, int step) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  counts[cell] = step * (cell % 4);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  // The context makes this rank's GPU current, so it comes before the stream and the buffers.
  distscan_config config{};
  config.size = sizeof config;
  config.backend = DISTSCAN_BACKEND_CUDA;
  distscan_context *context = nullptr;
  check(distscan_context_create(MPI_COMM_WORLD, &config, &context));
  cudaStream_t stream;
  int32_t *counts = nullptr;
  int64_t *starts = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMalloc(&counts, CELLS * sizeof *counts));
  check(cudaMalloc(&starts, CELLS * sizeof *starts));

  distscan_options options{};
  options.size = sizeof options;
  options.dtype = DISTSCAN_INT32;
  options.out_dtype = DISTSCAN_INT64;
  options.form = DISTSCAN_EXCLUSIVE;
  options.stream = stream;
  distscan_plan *plan = nullptr;
  check(distscan_plan_create(context, counts, starts, CELLS, &options, &plan));

  for (int step = 1; step <= STEPS; step++) {
    count_particles<<<CELLS / THREADS, THREADS, 0, stream>>>(counts, step);
    check(cudaGetLastError());
    check(distscan_start(plan));
    // Work that is enqueued here sees the result.
    int64_t last = 0;
    check(cudaMemcpyAsync(&last, starts + CELLS - 1, sizeof last, cudaMemcpyDeviceToHost, stream));
    distscan_result result{};
    result.size = sizeof result;
    check(distscan_wait(plan, &result));
    std::printf("rank %d, step %d: the last cell starts at particle %lld of %lld\n", rank, step,
                static_cast<long long>(last), static_cast<long long>(result.total.i64));
  }

  distscan_plan_destroy(plan);
  check(cudaFree(counts));
  check(cudaFree(starts));
  check(cudaStreamDestroy(stream));
  distscan_context_destroy(context);
  MPI_Finalize();
  return 0;
}
