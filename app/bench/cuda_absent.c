// Stands in for the benchmarks' own GPU code in a build without CUDA.
#include "app/bench/add_rate.h"
#include "app/bench/peer.h"

static const char reason[] = "distscan was built without CUDA";

const char *peer_inclusive_scan(peer_scan *scan) {
  (void)scan;
  return reason;
}

const char *peer_run(peer_work work, peer_scan *scan) {
  (void)work, (void)scan;
  return reason;
}

const char *enqueue_adds(distscan_dtype dtype, void *sink) {
  (void)dtype, (void)sink;
  return reason;
}
