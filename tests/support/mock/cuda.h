// A CUDA runtime that plays two GPUs, whose memory is the host's.
//
//   DISTSCAN_MOCK_GPU      an architecture, as in 90
//   DISTSCAN_MOCK_MEMORY   the free bytes
//   DISTSCAN_MOCK_NCCL     the library to load for NCCL
//   DISTSCAN_MOCK_COMPILE  if set, kernels are found or compiled as they are for a real GPU
//   DISTSCAN_EMULATOR      if set, kernels run in the emulator, on 4 SMs; otherwise they do nothing
#ifndef TESTS_SUPPORT_MOCK_CUDA_H
#define TESTS_SUPPORT_MOCK_CUDA_H

#include <stdbool.h>

int mock_architecture(void);
bool mock_has_context_on(int gpu);
bool mock_was_asked_for_nccl(void);
// Counted from 1, and from now; 0 for none.
void mock_fail_launch(int nth);
// The most shared memory that a block may have.
int mock_block_shared_bytes(void);

#endif
