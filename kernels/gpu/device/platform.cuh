// All that is particular to NVIDIA's GPUs: the width of a warp, and every PTX instruction, under a
// name that says what it is for. A port to other hardware starts here, as the tests' emulator does.
#ifndef DS_KERNELS_GPU_DEVICE_PLATFORM_CUH
#define DS_KERNELS_GPU_DEVICE_PLATFORM_CUH

#include <stdint.h>

#ifdef __CUDA_ARCH__
#define DS_ARCH __CUDA_ARCH__
#else
#define DS_ARCH 0
#endif

// ---- The conversions that half.h declares ----

__device__ inline float ds_from_float16(uint16_t bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
__device__ inline double ds_widen_float16(uint16_t bits) {
  double value;
  asm("cvt.f64.f16 %0, %1;" : "=d"(value) : "h"(bits));
  return value;
}
__device__ inline double ds_widen_bfloat16(uint16_t bits) {
#if DS_ARCH >= 900
  double value;
  asm("cvt.f64.bf16 %0, %1;" : "=d"(value) : "h"(bits));
  return value;
#else
  return __uint_as_float(uint32_t{bits} << 16);
#endif
}
__device__ inline uint16_t ds_to_float16(float value) {
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
__device__ inline uint16_t ds_to_float16(double value) {
  uint16_t bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  return bits;
}
__device__ inline uint16_t ds_to_bfloat16(float value) {
#if DS_ARCH >= 800
  uint16_t bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  const uint32_t bits = __float_as_uint(value);
  return value != value ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
#endif
}
__device__ inline uint16_t ds_to_bfloat16(double value) {
#if DS_ARCH >= 900
  uint16_t bits;
  asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  return bits;
#else
  const float cut = __double2float_rz(value); // made odd if inexact, so that it rounds only once
  return ds_to_bfloat16(__uint_as_float(__float_as_uint(cut) | (cut != value)));
#endif
}

// ---- One instruction each. They take subnormal operands and results as 0. ----

__device__ inline float ds_quick_exp2(float value) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}
__device__ inline float ds_quick_log2(float value) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}
// To 20 bits.
__device__ inline double ds_quick_inverse(double value) {
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(value));
  return value;
}

namespace ds {

constexpr int LANES = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;
constexpr bool HAS_BULK_COPIES = DS_ARCH >= 900;

// ---- Between blocks ----

// Relaxed accesses at GPU scope: they bypass L1, and each 8-byte word is read or written whole.
__device__ inline void store_relaxed(uint64_t *address, uint64_t word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
}
__device__ inline void store_relaxed(uint64_t *address, uint64_t low, uint64_t high) {
  asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(low), "l"(high)
               : "memory");
}
__device__ inline void load_relaxed(const uint64_t *address, uint64_t &word) {
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
}
__device__ inline void load_relaxed(const uint64_t *address, uint64_t &low, uint64_t &high) {
  asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(low), "=l"(high)
               : "l"(address)
               : "memory");
}
// For a whole warp. If it `does`, lane 0 adds 1 and gets the word as it was; others get anything.
// It waits only where it first uses that. The address depends on the lane, or ptxas would share the
// answer out, and wait for it at once.
__device__ inline uint64_t increment_once(uint64_t *address, bool does) {
  uint64_t word;
  asm volatile("{ .reg .pred first; .reg .u32 lane; .reg .u64 own;"
               "  mov.u32 lane, %%laneid;"
               "  setp.lt.u32 first, lane, %2;"
               "  mad.wide.u32 own, lane, 8, %1;"
               "  @first atom.relaxed.gpu.global.add.u64 %0, [own], 1; }"
               : "=l"(word)
               : "l"(address), "r"(uint32_t{does})
               : "memory");
  return word;
}

// ---- Between GPUs: the same at system scope ----

__device__ inline void store_for_system(uint64_t *address, uint64_t word) {
  asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
}
__device__ inline uint64_t load_from_system(const uint64_t *address) {
  uint64_t word;
  asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  return word;
}
__device__ inline uint64_t nanoseconds() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// ---- Within a block ----

// As much as the launch asked for.
__device__ inline unsigned char *dynamic_shared_memory() {
  extern __shared__ __align__(128) unsigned char bytes[];
  return bytes;
}

__device__ inline uint32_t shared_address(const void *pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// A barrier for so many of the block's threads. Team 0 is the one that __syncthreads uses.
__device__ inline void sync_team(int team, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(team), "r"(threads) : "memory");
}

// A barrier at which some threads arrive and others wait. It completes a phase once all its
// arrivals are in, and all the copies that were tied to it. A wait returns once the phase of that
// parity is complete; on a new barrier, parity 1 counts as such.
#if DS_ARCH >= 800

using Barrier = uint64_t;

__device__ inline void barrier_init(Barrier &barrier, int arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(&barrier)), "r"(arrivals)
               : "memory");
}
__device__ inline void barrier_arrive(Barrier &barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(&barrier)) : "memory");
}
#if DS_ARCH >= 900
#define DS_BARRIER_POLL "try_wait" // the hardware suspends the warp
#else
#define DS_BARRIER_POLL "test_wait"
#endif
__device__ inline void barrier_wait(Barrier &barrier, uint32_t parity) {
  for (uint32_t complete;;) {
    asm volatile("{ .reg .pred done;"
                 "  mbarrier." DS_BARRIER_POLL ".parity.shared.b64 done, [%1], %2;"
                 "  selp.u32 %0, 1, 0, done; }"
                 : "=r"(complete)
                 : "r"(shared_address(&barrier)), "r"(parity)
                 : "memory");
    if (complete) return;
    if (DS_ARCH < 900) __nanosleep(32);
  }
}

#else

struct alignas(8) Barrier {
  uint32_t arrived, in_a_phase; // the first counts through two phases
};

__device__ inline void barrier_init(Barrier &barrier, int arrivals) {
  barrier = {0, static_cast<uint32_t>(arrivals)};
}
__device__ inline void barrier_arrive(Barrier &barrier) {
  __threadfence_block();
  atomicInc(&barrier.arrived, 2 * barrier.in_a_phase - 1);
}
__device__ inline void barrier_wait(Barrier &barrier, uint32_t parity) {
  const volatile uint32_t &arrived = barrier.arrived;
  while ((arrived >= barrier.in_a_phase) == parity) __nanosleep(32);
  __threadfence_block();
}

#endif

// ---- A thread's copies into shared memory ----

// Before sm_80, and under 4 bytes, there is only the plain load.
template <class T> __device__ void copy_async(T *shared, const T *global) {
  if constexpr (DS_ARCH < 800 || sizeof(T) < 4)
    *shared = *global;
  else if constexpr (alignof(T) == 16) // which may bypass L1
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)),
                 "l"(global)
                 : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(shared)),
                 "l"(global), "n"(sizeof(T))
                 : "memory");
}
constexpr bool HAS_ASYNC_COPIES = DS_ARCH >= 800;

// Holds the barrier's current phase open until this thread's copies have landed.
__device__ inline void tie_own_copies([[maybe_unused]] Barrier &barrier) {
#if DS_ARCH >= 800
  asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(shared_address(&barrier))
               : "memory");
#endif
}

// ---- Bulk copies, from sm_90 on. Both addresses and the size are multiples of 16 bytes. ----

// Orders this thread's earlier shared-memory accesses before later ones by the copy engine.
__device__ inline void fence_for_bulk_copies() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// For sm_120, a copy into the cluster's memory would compile to a call into the driver.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define DS_BULK_TARGET "shared::cta"
#else
#define DS_BULK_TARGET "shared::cluster"
#endif

// Holds the barrier's current phase open until it has landed.
__device__ inline void bulk_load(void *shared, const void *global, uint32_t bytes,
                                 Barrier &barrier) {
  asm volatile("mbarrier.expect_tx.shared.b64 [%3], %2;"
               "cp.async.bulk." DS_BULK_TARGET ".global.mbarrier::complete_tx::bytes"
               " [%0], [%1], %2, [%3];" ::"r"(shared_address(shared)),
               "l"(global), "r"(bytes), "r"(shared_address(&barrier))
               : "memory");
}
__device__ inline void bulk_store(void *global, const void *shared, uint32_t bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
               "cp.async.bulk.commit_group;" ::"l"(global),
               "r"(shared_address(shared)), "r"(bytes)
               : "memory");
}
// Only as far as L2. It does nothing before sm_90.
__device__ inline void bulk_prefetch([[maybe_unused]] const void *global,
                                     [[maybe_unused]] uint32_t bytes) {
#if DS_ARCH >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes));
#endif
}
// Returns as soon as the sources of this thread's stores may be overwritten.
__device__ inline void await_bulk_stores() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

} // namespace ds

#endif
