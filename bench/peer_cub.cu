#include <cub/device/device_scan.cuh>

#include "bench/peer.h"

namespace {

struct Min {
  template <class T> __device__ T operator()(T left, T right) const {
    return right < left ? right : left;
  }
};

struct Max {
  template <class T> __device__ T operator()(T left, T right) const {
    return left < right ? right : left;
  }
};

// A 32-bit count, as most of its callers pass, gets CUB's 32-bit indexing.
template <class T> cudaError_t scan_as(peer_scan &scan) {
  const T *in = static_cast<const T *>(scan.in);
  T *out = static_cast<T *>(scan.out);
  const int count = static_cast<int>(scan.count);
  if (scan.op == DISTSCAN_SUM)
    return cub::DeviceScan::InclusiveSum(scan.scratch, scan.scratch_bytes, in, out, count);
  if (scan.op == DISTSCAN_MIN)
    return cub::DeviceScan::InclusiveScan(scan.scratch, scan.scratch_bytes, in, out, Min{}, count);
  return cub::DeviceScan::InclusiveScan(scan.scratch, scan.scratch_bytes, in, out, Max{}, count);
}

cudaError_t scan_any(peer_scan &scan) {
  switch (scan.dtype) {
  case DISTSCAN_INT32: return scan_as<int32_t>(scan);
  case DISTSCAN_INT64: return scan_as<int64_t>(scan);
  case DISTSCAN_UINT32: return scan_as<uint32_t>(scan);
  case DISTSCAN_UINT64: return scan_as<uint64_t>(scan);
  case DISTSCAN_FLOAT32: return scan_as<float>(scan);
  case DISTSCAN_FLOAT64: return scan_as<double>(scan);
  default: return cudaErrorInvalidValue;
  }
}

} // namespace

const char *peer_inclusive_scan(peer_scan *scan) {
  const cudaError_t error = scan_any(*scan);
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
