// Stands in for the peer in a build without CUDA, which has no GPU back end to compare.
#include "bench/peer.h"

const char *peer_inclusive_scan(peer_scan *scan) {
  (void)scan;
  return "distscan was built without CUDA";
}
