// For functions that both back ends compile, as C and as CUDA.
#ifndef DS_BASE_INLINE_H
#define DS_BASE_INLINE_H

#ifdef __CUDACC__
#define DS_INLINE static __device__ __forceinline__
#define DS_SELDOM inline __device__ __noinline__
#else
#define DS_INLINE static inline __attribute__((unused))
#define DS_SELDOM static __attribute__((unused, noinline))
#endif

#define DS_LIKELY(condition) __builtin_expect(condition, 1)

// Guards a short cut for the common case, which a CPU predicts. A GPU is better without.
#ifdef __CUDA_ARCH__
#define DS_LIKELY_ON_CPU(condition) false
#else
#define DS_LIKELY_ON_CPU(condition) DS_LIKELY(condition)
#endif

#endif
