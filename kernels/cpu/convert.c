#include "kernels/cpu/convert.h"

#include "base/element.h"

typedef struct stretch {
  const ds_operator *op;
  const void *restrict in;
  void *restrict out;
  size_t count;
} stretch;

DS_ALWAYS_INLINE void convert_integers(stretch s, distscan_dtype from, size_t size) {
  for (size_t i = 0; i < s.count; i++) ds_put_bits(size, s.out, i, ds_integer_at(from, s.in, i));
}

DS_ALWAYS_INLINE void convert_floats(stretch s, distscan_dtype from, distscan_dtype to) {
  distscan_value start;
  s.op->carry->to_output(&(ds_carry){0}, &start);
  const double for_nan = s.op->conversion.skips_nan ? ds_real_at(to, &start, 0) : NAN;
  for (size_t i = 0; i < s.count; i++) {
    const double value = ds_real_at(from, s.in, i);
    ds_put_real(to, s.out, i, isnan(value) ? for_nan : value);
  }
}

DS_ALWAYS_INLINE void convert_to(stretch s, distscan_dtype from, size_t size) {
  if (size < ds_size_of(from) || size != s.op->out_size) return;
  if (!ds_is_float(from))
    convert_integers(s, from, size);
  else if (size == ds_size_of(from))
    convert_floats(s, from, from);
  else
    convert_floats(s, from, size == sizeof(float) ? DISTSCAN_FLOAT32 : DISTSCAN_FLOAT64);
}

// Each pair of types gets a loop of its own, which the compiler can vectorise.
#define CONVERT_FROM(dtype)                                                                        \
  case dtype:                                                                                      \
    convert_to(s, dtype, 1), convert_to(s, dtype, 2), convert_to(s, dtype, 4),                     \
        convert_to(s, dtype, 8);                                                                   \
    return buffer;

const void *ds_cpu_convert(const ds_operator *op, const void *in, size_t count, void *buffer) {
  const stretch s = {op, in, buffer, count};
  switch (op->conversion.from) {
    DS_DTYPES(CONVERT_FROM)
  default: return in;
  }
}
