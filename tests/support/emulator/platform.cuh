// Takes the place of kernels/gpu/device/platform.cuh, and of what CUDA builds into the language, so
// that a host compiler can compile the kernels for scheduler.h. DS_ARCH is the GPU that it plays.
#define DS_KERNELS_GPU_DEVICE_PLATFORM_CUH

#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/emulator/scheduler.h"

#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __builtin_assume(condition)
#define __shared__ static thread_local

#define threadIdx emulated.thread
#define blockIdx emulated.block
#define blockDim emulated.threads
#define gridDim emulated.blocks

template <class A, class B> auto min(A left, B right) { return right < left ? right : left; }
template <class A, class B> auto max(A left, B right) { return left < right ? right : left; }
template <class T> T __ldg(const T *address) { return *address; }

// ---- Bits ----

inline float __uint_as_float(uint32_t bits) { return __builtin_bit_cast(float, bits); }
inline double __longlong_as_double(uint64_t bits) { return __builtin_bit_cast(double, bits); }
inline uint32_t __float_as_uint(float value) { return __builtin_bit_cast(uint32_t, value); }
inline int __double2loint(double value) { return __builtin_bit_cast(uint64_t, value); }
inline int __clz(uint32_t bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __ffs(uint32_t bits) { return __builtin_ffs(bits); }
inline int __ffsll(uint64_t bits) { return __builtin_ffsll(bits); }
inline uint32_t __umulhi(uint32_t left, uint32_t right) { return uint64_t{left} * right >> 32; }

inline uint64_t __brevll(uint64_t bits) {
  uint64_t turned = 0;
  for (int i = 0; i < 64; i++) turned |= (bits >> i & 1) << (63 - i);
  return turned;
}
inline uint32_t __funnelshift_l(uint32_t low, uint32_t high, uint32_t shift) {
  return (uint64_t{high} << 32 | low) << shift % 32 >> 32;
}
inline uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t shift) {
  return (uint64_t{high} << 32 | low) >> shift % 32;
}
inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
  uint32_t chosen = 0;
  for (int i = 0; i < 4; i++)
    chosen |= ((uint64_t{high} << 32 | low) >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return chosen;
}

inline float ds_quick_exp2(float value) { return exp2f(value); }

// ---- Directed rounding ----

inline double add_rounding(double left, double right, int direction) {
  volatile double operands[] = {left, right}; // or the sum might move past the change of mode
  fesetround(direction);
  volatile double sum = operands[0] + operands[1];
  fesetround(FE_TONEAREST);
  return sum;
}
inline double __dadd_rd(double left, double right) {
  return add_rounding(left, right, FE_DOWNWARD);
}
inline double __dadd_ru(double left, double right) { return add_rounding(left, right, FE_UPWARD); }

// ---- Warps and blocks ----

template <class T> void atomicMin(T *address, decltype(T{}) value) {
  *address = min(*address, value);
}
template <class T> void atomicMax(T *address, decltype(T{}) value) {
  *address = max(*address, value);
}

inline void __syncthreads() { emulator_sync(0, blockDim.x); }
inline void __syncwarp() { emulator_exchange(0); }

inline uint32_t __shfl_sync(unsigned, uint32_t word, int lane) {
  return emulator_exchange(word)[lane % EMULATED_LANES];
}
inline uint32_t __shfl_up_sync(unsigned, uint32_t word, int distance) {
  const int own = threadIdx.x % EMULATED_LANES;
  return emulator_exchange(word)[own >= distance ? own - distance : own];
}
inline uint32_t __ballot_sync(unsigned, bool vote) {
  const uint32_t *votes = emulator_exchange(vote);
  uint32_t mask = 0;
  for (int i = 0; i < EMULATED_LANES; i++) mask |= votes[i] << i;
  return mask;
}
inline bool __any_sync(unsigned lanes, bool vote) { return __ballot_sync(lanes, vote) != 0; }
inline bool __all_sync(unsigned lanes, bool vote) { return __ballot_sync(lanes, vote) == lanes; }

namespace ds {

constexpr int LANES = EMULATED_LANES;
constexpr unsigned ALL_LANES = 0xffffffffU;
constexpr bool HAS_ASYNC_COPIES = DS_ARCH >= 800, HAS_BULK_COPIES = DS_ARCH >= 900;

// Others may see one word of a pair without the other.
inline void store_relaxed(uint64_t *address, uint64_t word) { *address = word, emulator_yield(); }
inline void store_relaxed(uint64_t *address, uint64_t low, uint64_t high) {
  store_relaxed(address, low), store_relaxed(address + 1, high);
}
inline void load_relaxed(const uint64_t *address, uint64_t &word) { word = *address; }
inline void load_relaxed(const uint64_t *address, uint64_t &low, uint64_t &high) {
  low = address[0], high = address[1];
}
inline void store_for_system(uint64_t *address, uint64_t word) {
  __atomic_store_n(address, word, __ATOMIC_RELAXED), emulator_yield();
}
inline uint64_t load_from_system(const uint64_t *address) {
  return __atomic_load_n(address, __ATOMIC_RELAXED);
}
inline uint64_t nanoseconds() { return emulator_nanoseconds(); }
inline uint64_t increment_once(uint64_t *address, bool does) {
  if (!does || threadIdx.x % LANES != 0) return 0xABABABAB;
  emulator_yield();
  return (*address)++;
}

inline unsigned char *dynamic_shared_memory() { return emulated.shared; }
inline void sync_team(int team, int threads) { emulator_sync(team, threads); }

struct alignas(8) Barrier : emulated_barrier {};
inline void barrier_init(Barrier &barrier, int arrivals) { barrier = {0, uint16_t(arrivals)}; }
inline void barrier_arrive(Barrier &barrier) { emulator_arrive(&barrier); }
inline void barrier_wait(Barrier &barrier, uint32_t parity) { emulator_wait(&barrier, parity); }

template <class T> void copy_async(T *shared, const T *global) {
  if constexpr (!HAS_ASYNC_COPIES || sizeof(T) < 4)
    *shared = *global;
  else
    emulator_copy(shared, global, sizeof(T));
}
inline void tie_own_copies(Barrier &barrier) { emulator_tie_copies(&barrier); }

inline void check_bulk(const void *to, const void *from, uint32_t bytes) {
  if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from) | bytes) % 16) abort();
}
inline void fence_for_bulk_copies() {}
inline void bulk_load(void *shared, const void *global, uint32_t bytes, Barrier &barrier) {
  check_bulk(shared, global, bytes);
  emulator_copy(shared, global, bytes);
  emulator_tie_copies(&barrier);
}
inline void bulk_store(void *global, const void *shared, uint32_t bytes) {
  check_bulk(global, shared, bytes);
  emulator_store(global, shared, bytes);
}
inline void bulk_prefetch(const void *global, uint32_t bytes) { check_bulk(global, global, bytes); }
inline void await_bulk_stores() { emulator_await_stores(); }

} // namespace ds

template <class Argument> void call_kernel(void (*kernel)(Argument), const void *argument) {
  kernel(*static_cast<const Argument *>(argument));
}
