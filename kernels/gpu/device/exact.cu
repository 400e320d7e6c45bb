// The kernels of every exact sum.
#include "kernels/gpu/device/exact_pieces.cuh"
#include "kernels/gpu/device/table.cuh"

DS_DEFINE_CUDA_OPERATOR(sum_f16)
DS_DEFINE_CUDA_OPERATOR(sum_bf16)
DS_DEFINE_CUDA_OPERATOR(sum_f32)
DS_DEFINE_CUDA_OPERATOR(sum_f64)

namespace ds::exact {

template <class Kernel> static ds_cuda_kernel one_thread_each(const char *name, Kernel *kernel) {
  return describe(name, kernel, THREADS, THREADS);
}

template <class Sum, distscan_dtype DTYPE> static ds_exact_kernels kernels_for() {
  using Op = Windowed<Sum>;
  using Part = pipelined::Part<Op>;
  ds_cuda_kernel scan = describe("scan_window", pipelined::scan<Op>);
  scan.layout = {sizeof(pipelined::Header<Op>),
                 sizeof(Part),
                 Part::ITEMS,
                 0,
                 pipelined::HELPER_WARPS,
                 2,
                 pipelined::SHAPE<Op>,
                 1};
  return {scan,
          sizeof(PublishedTotal<Op>),
          one_thread_each("choose_window", choose_window),
          one_thread_each("total_pieces", total_pieces),
          one_thread_each("scan_level", scan_level),
          one_thread_each("scan_pieces", scan_pieces),
          carry_kernels<carries::Exact<Sum, DTYPE>>()};
}

} // namespace ds::exact

ds_exact_kernels ds_exact_kernels_for(distscan_dtype out_dtype) {
  switch (out_dtype) {
  case DISTSCAN_FLOAT16: return ds::exact::kernels_for<sum_f16, DISTSCAN_FLOAT16>();
  case DISTSCAN_BFLOAT16: return ds::exact::kernels_for<sum_bf16, DISTSCAN_BFLOAT16>();
  case DISTSCAN_FLOAT32: return ds::exact::kernels_for<sum_f32, DISTSCAN_FLOAT32>();
  default: return ds::exact::kernels_for<sum_f64, DISTSCAN_FLOAT64>();
  }
}
