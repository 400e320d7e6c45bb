// The kernels of every `prod`.
#include "kernels/cuda/table.cuh"

DS_PROD_OPERATORS(DS_DEFINE_CUDA_ROW)
