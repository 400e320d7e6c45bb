// CUB with the benchmark's own functions, and its compaction.
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "app/bench/functions.h"
#include "app/bench/peer.h"

// Named, since nvcc 12.0 would warn of the operators that its CUB does not call.
namespace peer_functions {

BENCH_FUNCTIONS(__host__ __device__)

struct Compose {
  __device__ map operator()(map left, map right) const { return compose(left, right); }
};

struct Weigh {
  ledger given;
  __host__ __device__ uint32_t operator()(int i) const { return weigh(&given, i); }
};

// An output iterator, and its own reference.
struct NotePage {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = uint32_t;
  using difference_type = ptrdiff_t;
  using pointer = void;
  using reference = NotePage;

  ledger given;
  ptrdiff_t index;
  __device__ NotePage operator+(ptrdiff_t more) const { return {given, index + more}; }
  __device__ NotePage operator[](ptrdiff_t more) const { return *this + more; }
  __device__ NotePage operator*() const { return *this; }
  __device__ void operator=(uint32_t sum) const { note_page(&given, index, sum); }
};

cudaError_t run(peer_work work, peer_scan &scan) {
  const int count = static_cast<int>(scan.count);
  const auto *in = static_cast<const uint32_t *>(scan.in);
  auto *out = static_cast<uint32_t *>(scan.out);
  if (work == PEER_USER_OPERATOR)
    return cub::DeviceScan::InclusiveScan(scan.scratch, scan.scratch_bytes,
                                          static_cast<const map *>(scan.in),
                                          static_cast<map *>(scan.out), Compose{}, count);
  if (work == PEER_COMPACT)
    return cub::DeviceSelect::Flagged(scan.scratch, scan.scratch_bytes, in,
                                      static_cast<const bool *>(scan.flags), out, out + count,
                                      count);
  const ledger given = {in, static_cast<const uint32_t *>(scan.coeffs), out};
  return cub::DeviceScan::InclusiveSum(
      scan.scratch, scan.scratch_bytes,
      thrust::make_transform_iterator(thrust::counting_iterator<int>(0), Weigh{given}),
      NotePage{given, 0}, count);
}

} // namespace peer_functions

const char *peer_run(peer_work work, peer_scan *scan) {
  const cudaError_t error = peer_functions::run(work, *scan);
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
