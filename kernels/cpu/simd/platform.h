// A vector, and all that differs between instruction sets. The build defines DS_VECTOR_BYTES: 64
// for AVX-512, 32 for AVX2, and 16 for NEON and for the portable code.
#ifndef DS_KERNELS_CPU_SIMD_PLATFORM_H
#define DS_KERNELS_CPU_SIMD_PLATFORM_H

#include "base/element.h"

#define DS_VECTOR_OF(type) type __attribute__((vector_size(DS_VECTOR_BYTES)))

// Lanes of any type. As a mask, each lane is all ones or all zeros.
typedef DS_VECTOR_OF(uint32_t) ds_vector;
typedef DS_VECTOR_OF(uint64_t) ds_longs;
typedef DS_VECTOR_OF(double) ds_doubles;
typedef DS_VECTOR_OF(float) ds_floats;

// The compiler turns such a loop into one vector's instructions, if it has not unrolled it first.
#define DS_EACH_LANE(i, size)                                                                      \
  _Pragma("omp simd") for (size_t i = 0; i < DS_VECTOR_BYTES / (size); i++) // NOLINT

#if DS_VECTOR_BYTES > 16
#include <immintrin.h>

#if DS_VECTOR_BYTES == 64
#define DS_X86(name) _mm512_##name
typedef __m512i ds_whole;
typedef __m256i ds_half;
typedef __m256 ds_half_floats;

DS_ALWAYS_INLINE bool ds_any(ds_vector x) {
  return _mm512_test_epi32_mask((ds_whole)x, (ds_whole)x);
}
DS_ALWAYS_INLINE ds_half ds_low_half(ds_vector x) { return _mm512_castsi512_si256((ds_whole)x); }
DS_ALWAYS_INLINE ds_vector ds_from_half(ds_half x) { return (ds_vector)_mm512_castsi256_si512(x); }
DS_ALWAYS_INLINE __mmask16 ds_first_words(size_t bytes) {
  return (__mmask16)((1U << bytes / 4) - 1);
}
// These two take the first `bytes` of a vector. A load makes the rest zeros.
DS_ALWAYS_INLINE ds_vector ds_load_some(const void *from, size_t bytes) {
  return (ds_vector)_mm512_maskz_loadu_epi32(ds_first_words(bytes), from);
}
DS_ALWAYS_INLINE void ds_store_some(void *to, ds_vector x, size_t bytes) {
  _mm512_mask_storeu_epi32(to, ds_first_words(bytes), (ds_whole)x);
}
// Word i of the result is word places[i] of x, modulo their number.
DS_ALWAYS_INLINE ds_vector ds_permute(ds_vector x, ds_vector places) {
  return (ds_vector)_mm512_permutexvar_epi32((ds_whole)places, (ds_whole)x);
}
#define DS_QUARTER(x, i) _mm512_extracti32x4_epi32((ds_whole)(x), i)
#else
#define DS_X86(name) _mm256_##name
typedef __m256i ds_whole;
typedef __m128i ds_half;
typedef __m128 ds_half_floats;

DS_ALWAYS_INLINE bool ds_any(ds_vector x) { return !_mm256_testz_si256((ds_whole)x, (ds_whole)x); }
DS_ALWAYS_INLINE ds_half ds_low_half(ds_vector x) { return _mm256_castsi256_si128((ds_whole)x); }
DS_ALWAYS_INLINE ds_vector ds_from_half(ds_half x) { return (ds_vector)_mm256_castsi128_si256(x); }
DS_ALWAYS_INLINE ds_whole ds_first_words(size_t bytes) {
  return (ds_whole)((ds_vector){0, 4, 8, 12, 16, 20, 24, 28} < (uint32_t)bytes);
}
DS_ALWAYS_INLINE ds_vector ds_load_some(const void *from, size_t bytes) {
  return (ds_vector)_mm256_maskload_epi32(from, ds_first_words(bytes));
}
// In pieces, since AMD's processors take 20 cycles over a masked store.
DS_ALWAYS_INLINE void ds_store_some(void *to, ds_vector x, size_t bytes) {
  __m128i rest = ds_low_half(x);
  if (bytes & 16) _mm_storeu_si128(to, rest), rest = _mm256_extracti128_si256((ds_whole)x, 1);
  if (bytes & 8) _mm_storeu_si64((char *)to + (bytes & 16), rest), rest = _mm_srli_si128(rest, 8);
  if (bytes & 4) memcpy((char *)to + (bytes & 24), &(int){_mm_cvtsi128_si32(rest)}, 4);
}
DS_ALWAYS_INLINE ds_vector ds_permute(ds_vector x, ds_vector places) {
  return (ds_vector)_mm256_permutevar8x32_epi32((ds_whole)x, (ds_whole)places);
}
#define DS_QUARTER(x, i) _mm256_extracti128_si256((ds_whole)(x), (i) % 2)
#endif

DS_ALWAYS_INLINE ds_vector ds_load_half(const void *from) {
  ds_half half;
  memcpy(&half, from, sizeof half);
  return ds_from_half(half);
}

DS_ALWAYS_INLINE void ds_store_half(void *to, ds_vector x) {
  const ds_half half = ds_low_half(x);
  memcpy(to, &half, sizeof half);
}

// The low half's 4-byte lanes, as 8-byte ones.
DS_ALWAYS_INLINE ds_vector ds_widen(ds_vector x, distscan_dtype from) {
  if (from == DISTSCAN_INT32) return (ds_vector)DS_X86(cvtepi32_epi64)(ds_low_half(x));
  if (from == DISTSCAN_UINT32) return (ds_vector)DS_X86(cvtepu32_epi64)(ds_low_half(x));
  return (ds_vector)DS_X86(cvtps_pd)((ds_half_floats)ds_low_half(x));
}

// In one instruction, which AMD's processors run faster than a load and a conversion.
DS_ALWAYS_INLINE ds_vector ds_load_floats_as_doubles(const void *from) {
  ds_half_floats floats;
  memcpy(&floats, from, sizeof floats);
  return (ds_vector)DS_X86(cvtps_pd)(floats);
}

DS_ALWAYS_INLINE ds_vector ds_narrow_doubles(ds_vector x) {
  return ds_from_half((ds_half)DS_X86(cvtpd_ps)((ds_doubles)x));
}

// A mask for lanes of `size` bytes. It reads 16 flags, however many lanes there are.
DS_ALWAYS_INLINE ds_vector ds_load_flags(const bool *flags, size_t size) {
  const __m128i bytes = _mm_sub_epi8(_mm_setzero_si128(), _mm_loadu_si128((const void *)flags));
  return (ds_vector)(size == 4 ? DS_X86(cvtepi8_epi32)(bytes) : DS_X86(cvtepi8_epi64)(bytes));
}

// Exactly left + right, but on the multipliers, which conversions leave idle.
DS_ALWAYS_INLINE ds_doubles ds_add_elsewhere(ds_doubles left, ds_doubles right) {
  ds_doubles one = (ds_doubles){0} + 1;
  __asm__("" : "+v"(one)); // or the compiler turns it back into an add
  return DS_X86(fmadd_pd)(left, one, right);
}

// Past the cache, to a multiple of 16, which is all that malloc aligns to.
#define DS_CAN_STREAM 1
DS_ALWAYS_INLINE void ds_stream(void *to, ds_vector x, size_t bytes) {
  _mm_stream_si128((__m128i *)to, DS_QUARTER(x, 0));
  if (bytes > 16) _mm_stream_si128((__m128i *)to + 1, DS_QUARTER(x, 1));
  if (bytes > 32) _mm_stream_si128((__m128i *)to + 2, DS_QUARTER(x, 2));
  if (bytes > 32) _mm_stream_si128((__m128i *)to + 3, DS_QUARTER(x, 3));
}

// These two take whole vectors of floats.
DS_ALWAYS_INLINE void ds_read_float16(const uint16_t *from, float *to) {
  DS_X86(storeu_ps)(to, DS_X86(cvtph_ps)(ds_low_half(ds_load_half(from))));
}
DS_ALWAYS_INLINE void ds_write_float16(const float *from, uint16_t *to) {
  ds_store_half(to, ds_from_half(DS_X86(cvtps_ph)(DS_X86(loadu_ps)(from), 0)));
}

#else // the same in plain C, of which compilers make good code for 16 bytes

DS_ALWAYS_INLINE bool ds_any(ds_vector x) { return ((ds_longs)x)[0] | ((ds_longs)x)[1]; }

DS_ALWAYS_INLINE ds_vector ds_load_some(const void *from, size_t bytes) {
  uint32_t words[4] = {0};
  for (size_t i = 0; i < 4; i++)
    if (4 * i < bytes) memcpy(&words[i], (const char *)from + 4 * i, 4);
  return (ds_vector){words[0], words[1], words[2], words[3]};
}
DS_ALWAYS_INLINE void ds_store_some(void *to, ds_vector x, size_t bytes) {
  for (size_t i = 0; i < 4; i++)
    if (4 * i < bytes) memcpy((char *)to + 4 * i, &(uint32_t){x[i]}, 4);
}

DS_ALWAYS_INLINE ds_vector ds_permute(ds_vector x, ds_vector places) {
  return (ds_vector){x[places[0] % 4], x[places[1] % 4], x[places[2] % 4], x[places[3] % 4]};
}

DS_ALWAYS_INLINE ds_vector ds_load_half(const void *from) {
  uint64_t half;
  memcpy(&half, from, sizeof half);
  return (ds_vector)(ds_longs){half, 0};
}
DS_ALWAYS_INLINE void ds_store_half(void *to, ds_vector x) { memcpy(to, &x, sizeof x / 2); }

DS_ALWAYS_INLINE ds_vector ds_widen(ds_vector x, distscan_dtype from) {
  if (from == DISTSCAN_INT32)
    return (ds_vector)(ds_longs){(uint64_t)(int32_t)x[0], (uint64_t)(int32_t)x[1]};
  if (from == DISTSCAN_UINT32) return (ds_vector)(ds_longs){x[0], x[1]};
  return (ds_vector)(ds_doubles){((ds_floats)x)[0], ((ds_floats)x)[1]};
}

DS_ALWAYS_INLINE ds_vector ds_load_floats_as_doubles(const void *from) {
  return ds_widen(ds_load_half(from), DISTSCAN_FLOAT32);
}

DS_ALWAYS_INLINE ds_vector ds_narrow_doubles(ds_vector x) {
  return (ds_vector)(ds_floats){(float)((ds_doubles)x)[0], (float)((ds_doubles)x)[1], 0, 0};
}

DS_ALWAYS_INLINE ds_vector ds_load_flags(const bool *flags, size_t size) {
  if (size == 4) return -(ds_vector){flags[0], flags[1], flags[2], flags[3]};
  return (ds_vector) - (ds_longs){flags[0], flags[1]};
}

DS_ALWAYS_INLINE ds_doubles ds_add_elsewhere(ds_doubles left, ds_doubles right) {
  return left + right;
}

#define DS_CAN_STREAM 0
DS_ALWAYS_INLINE void ds_stream(void *to, ds_vector x, size_t bytes) { memcpy(to, &x, bytes); }

#ifdef DS_NEON
#include <arm_neon.h>

DS_ALWAYS_INLINE void ds_read_float16(const uint16_t *from, float *to) {
  vst1q_f32(to, vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))));
}
DS_ALWAYS_INLINE void ds_write_float16(const float *from, uint16_t *to) {
  vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(vld1q_f32(from))));
}
#else
DS_ALWAYS_INLINE void ds_read_float16(const uint16_t *from, float *to) {
  for (int i = 0; i < 4; i++) to[i] = ds_from_float16(from[i]);
}
DS_ALWAYS_INLINE void ds_write_float16(const float *from, uint16_t *to) {
  for (int i = 0; i < 4; i++) to[i] = ds_to_float16(from[i]);
}
#endif

#endif

#endif
