// The product's own kernel templates, over the test operators.
#include "kernels/cuda/table.cuh"
#include "tests/affine.h"

DS_DEFINE_CUDA_KERNELS(affine32)
DS_DEFINE_CUDA_KERNELS(affine64)
