// Element by element: casts, and the comparison of keys. Each pair of types gets a loop of its own,
// which the compiler vectorises.
#include "kernels/cpu/simd/parts.h"
#include "kernels/cpu/simd/platform.h"

typedef struct stretch {
  const void *restrict in;
  void *restrict out;
  size_t count;
} stretch;

// ---- Integers ----

DS_ALWAYS_INLINE void cast_integers(stretch s, distscan_dtype from, size_t size) {
  for (size_t i = 0; i < s.count; i++) ds_put_bits(size, s.out, i, ds_integer_at(from, s.in, i));
}

DS_ALWAYS_INLINE void cast_integers_from(stretch s, distscan_dtype from, size_t size) {
  if (ds_is_float(from)) return;
  switch (size) {
  case 1: cast_integers(s, from, 1); break;
  case 2: cast_integers(s, from, 2); break;
  case 4: cast_integers(s, from, 4); break;
  default: cast_integers(s, from, 8);
  }
}

// ---- Floats. The 16-bit ones go by way of float32, a piece at a time. ----

enum { PIECE = 256, FLOAT_LANES = DS_VECTOR_BYTES / sizeof(float) };

static void read_halves(distscan_dtype from, const uint16_t *restrict in, float *restrict out,
                        size_t count) {
  size_t i = 0;
  if (from == DISTSCAN_BFLOAT16)
    for (; i < count; i++) out[i] = ds_from_bfloat16(in[i]);
  for (; i + FLOAT_LANES <= count; i += FLOAT_LANES) ds_read_float16(in + i, out + i);
  for (; i < count; i++) out[i] = ds_from_float16(in[i]);
}

static inline uint16_t round_to_bfloat16(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (uint16_t)((isnan(value) ? bits | 0x400000 : bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static void write_halves(distscan_dtype to, const float *restrict in, uint16_t *restrict out,
                         size_t count) {
  size_t i = 0;
  if (to == DISTSCAN_BFLOAT16)
    for (; i < count; i++) out[i] = round_to_bfloat16(in[i]);
  for (; i + FLOAT_LANES <= count; i += FLOAT_LANES) ds_write_float16(in + i, out + i);
  for (; i < count; i++) out[i] = ds_to_float16(in[i]);
}

// Keeps 13 bits, the last being 1 if any later one was. A float holds those, and a 16-bit float
// rounds from them as it would from the double.
static inline float round_to_odd(double value) {
  const uint64_t bits = ds_bits_of_double(value), dropped = (UINT64_C(1) << 40) - 1;
  return (float)ds_double_of_bits((bits | ((bits & dropped) + dropped)) & ~dropped);
}

DS_ALWAYS_INLINE void cast_wide_as(stretch s, distscan_dtype from, distscan_dtype to,
                                   const ds_cast *cast) {
  const double for_nan = cast->for_nan;
  if (!cast->replaces_nan)
    for (size_t i = 0; i < s.count; i++) ds_put_real(to, s.out, i, ds_real_at(from, s.in, i));
  for (size_t i = cast->replaces_nan ? 0 : s.count; i < s.count; i++) {
    const double value = ds_real_at(from, s.in, i);
    ds_put_real(to, s.out, i, isnan(value) ? for_nan : value);
  }
}

// Between float32 and float64.
static void cast_wide(stretch s, distscan_dtype from, distscan_dtype to, const ds_cast *cast) {
  if (from == DISTSCAN_FLOAT32 && to == DISTSCAN_FLOAT32)
    cast_wide_as(s, DISTSCAN_FLOAT32, DISTSCAN_FLOAT32, cast);
  else if (from == DISTSCAN_FLOAT32)
    cast_wide_as(s, DISTSCAN_FLOAT32, DISTSCAN_FLOAT64, cast);
  else if (to == DISTSCAN_FLOAT32)
    cast_wide_as(s, DISTSCAN_FLOAT64, DISTSCAN_FLOAT32, cast);
  else
    cast_wide_as(s, DISTSCAN_FLOAT64, DISTSCAN_FLOAT64, cast);
}

static void cast_piece(stretch s, const ds_cast *cast) {
  float read[PIECE], replaced[PIECE];
  const float *floats = cast->from == DISTSCAN_FLOAT32 ? s.in : read;
  if (cast->from == DISTSCAN_FLOAT64)
    for (size_t i = 0; i < s.count; i++) read[i] = round_to_odd(((const double *)s.in)[i]);
  else if (floats == read)
    read_halves(cast->from, s.in, read, s.count);
  if (ds_size_of(cast->to) > 2) {
    cast_wide((stretch){floats, s.out, s.count}, DISTSCAN_FLOAT32, cast->to, cast);
    return;
  }
  if (cast->replaces_nan)
    cast_wide((stretch){floats, replaced, s.count}, DISTSCAN_FLOAT32, DISTSCAN_FLOAT32, cast);
  write_halves(cast->to, cast->replaces_nan ? replaced : floats, s.out, s.count);
}

#define CAST_INTEGERS(dtype)                                                                       \
  case dtype: cast_integers_from(s, dtype, to_size); break;

void DS_OF_ISA(ds_cast)(const ds_cast *cast, const void *in, void *out, size_t count) {
  const stretch s = {in, out, count};
  const size_t from_size = ds_size_of(cast->from), to_size = ds_size_of(cast->to);
  if (!ds_is_float(cast->from)) {
    switch (cast->from) {
      DS_DTYPES(CAST_INTEGERS)
    default: break;
    }
  } else if (from_size > 2 && to_size > 2) {
    cast_wide(s, cast->from, cast->to, cast);
  } else {
    for (size_t at = 0; at < count; at += PIECE)
      cast_piece((stretch){(const char *)in + at * from_size, (char *)out + at * to_size,
                           count - at < PIECE ? count - at : PIECE},
                 cast);
  }
}

// ---- Keys ----

DS_ALWAYS_INLINE void compare_as(size_t size, const void *lower, const void *upper, size_t count,
                                 bool *restrict differ) {
  if (lower)
    for (size_t i = 0; i < count; i++)
      differ[i] = ds_bits_at(size, upper, i) != ds_bits_at(size, lower, i);
  else
    for (size_t i = 0; i < count; i++) differ[i] = ds_bits_at(size, upper, i) != 0;
}

void DS_OF_ISA(ds_compare_keys)(size_t size, const void *lower, const void *upper, size_t count,
                                bool *differ) {
  switch (size) {
  case 1: compare_as(1, lower, upper, count, differ); break;
  case 2: compare_as(2, lower, upper, count, differ); break;
  case 4: compare_as(4, lower, upper, count, differ); break;
  default: compare_as(8, lower, upper, count, differ);
  }
}
