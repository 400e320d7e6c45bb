// For functions that both back ends compile, as C and as CUDA.
#ifndef DS_KERNELS_INLINE_H
#define DS_KERNELS_INLINE_H

#ifdef __CUDACC__
#define DS_INLINE static __host__ __device__ __forceinline__
#else
#define DS_INLINE static inline __attribute__((unused))
#endif

#endif
