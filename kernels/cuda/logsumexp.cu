// The kernels of every `logsumexp`.
#include "kernels/cuda/table.cuh"

DS_LOGSUMEXP_OPERATORS(DS_DEFINE_CUDA_ROW)
