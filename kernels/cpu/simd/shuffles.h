// Moves between the lanes of a vector, which have `size` bytes each: 4 or 8.
#ifndef DS_KERNELS_CPU_SIMD_SHUFFLES_H
#define DS_KERNELS_CPU_SIMD_SHUFFLES_H

#include "kernels/cpu/simd/platform.h"

// Lane i of the result is lane index(i, lanes, half) of x and then y. Each index must be a
// constant.
// clang-format off
#define DS_2(f, i, ...)  f((i), __VA_ARGS__), f(((i) + 1), __VA_ARGS__)
#define DS_4(f, i, ...)  DS_2(f, i, __VA_ARGS__), DS_2(f, (i) + 2, __VA_ARGS__)
#define DS_8(f, i, ...)  DS_4(f, i, __VA_ARGS__), DS_4(f, (i) + 4, __VA_ARGS__)
#define DS_16(f, i, ...) DS_8(f, i, __VA_ARGS__), DS_8(f, (i) + 8, __VA_ARGS__)
#ifdef __clang__
#define DS_SHUFFLE(type, x, y, ...) (ds_vector)__builtin_shufflevector((type)(x), (type)(y), __VA_ARGS__)
#else
#define DS_SHUFFLE(type, x, y, ...) (ds_vector)__builtin_shuffle((type)(x), (type)(y), (type){__VA_ARGS__})
#endif
#define DS_SHUFFLE_AS(words, longs, size, x, y, index, half_bytes)                             \
  ((size) == 4 ? DS_SHUFFLE(ds_vector, x, y, DS_##words(index, 0, words, (half_bytes) / 4))    \
               : DS_SHUFFLE(ds_longs, x, y, DS_##longs(index, 0, longs, ((half_bytes) + 4) / 8)))
#if DS_VECTOR_BYTES == 64
#define DS_BY_SIZE(...) DS_SHUFFLE_AS(16, 8, __VA_ARGS__)
#elif DS_VECTOR_BYTES == 32
#define DS_BY_SIZE(...) DS_SHUFFLE_AS(8, 4, __VA_ARGS__)
#else
#define DS_BY_SIZE(...) DS_SHUFFLE_AS(4, 2, __VA_ARGS__)
#endif

#define DS_LAST(i, lanes, half)     ((lanes) - 1)
#define DS_MIRRORED(i, lanes, half) ((lanes) - 1 - (i))
#define DS_SHIFTED(i, lanes, half)  ((lanes) - 1 + (i))
#define DS_DELAYED(i, lanes, half)  (((lanes) - (half) + (i)) & (2 * (lanes) - 1))
#define DS_LEFT(i, lanes, half)     ((i) & (half) ? (lanes) + (i) / (half) * (half) - 1 : (i))
// clang-format on

DS_ALWAYS_INLINE ds_vector ds_spread(size_t size, const void *lane) {
  uint32_t word;
  uint64_t long_word;
  if (size == 4) return memcpy(&word, lane, 4), (ds_vector){0} + word;
  return memcpy(&long_word, lane, 8), (ds_vector)((ds_longs){0} + long_word);
}

DS_ALWAYS_INLINE ds_vector ds_word_places(void) {
  static const uint32_t places[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  ds_vector first;
  return memcpy(&first, places, sizeof first), first;
}

DS_ALWAYS_INLINE ds_vector ds_select(ds_vector mask, ds_vector yes, ds_vector no) {
  return (mask & yes) | (~mask & no);
}

DS_ALWAYS_INLINE ds_vector ds_spread_last(size_t size, ds_vector x) {
  return DS_BY_SIZE(size, x, x, DS_LAST, 0);
}

DS_ALWAYS_INLINE ds_vector ds_mirror(size_t size, ds_vector x) {
  return DS_BY_SIZE(size, x, x, DS_MIRRORED, 0);
}

// Each lane gets the one before it, and the first gets the last of `earlier`.
DS_ALWAYS_INLINE ds_vector ds_shift_in(size_t size, ds_vector earlier, ds_vector x) {
  return DS_BY_SIZE(size, earlier, x, DS_SHIFTED, 0);
}

// The same by 2 or 4 doubles.
DS_ALWAYS_INLINE ds_doubles ds_shift_doubles(int by, ds_doubles earlier, ds_doubles x) {
  return (ds_doubles)(by == 2 ? DS_BY_SIZE(8, earlier, x, DS_DELAYED, 16)
                              : DS_BY_SIZE(8, earlier, x, DS_DELAYED, 32));
}

// In each group of twice `half_bytes`, the upper half gets the lower half's last lane, and the
// lower half gets `none`.
// NOLINTNEXTLINE(readability-function-cognitive-complexity): of the constants in the macros
DS_ALWAYS_INLINE ds_vector ds_spread_left(size_t size, size_t half_bytes, ds_vector x,
                                          ds_vector none) {
  switch (half_bytes) {
  case 4: return DS_BY_SIZE(size, none, x, DS_LEFT, 4);
  case 8: return DS_BY_SIZE(size, none, x, DS_LEFT, 8);
  case 16: return DS_BY_SIZE(size, none, x, DS_LEFT, 16);
  default: return DS_BY_SIZE(size, none, x, DS_LEFT, 32);
  }
}

#endif
