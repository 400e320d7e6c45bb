#include "app/formats/decode.h"

#include <math.h>
#include <strings.h>

#include "base/element.h"

enum { FILL_VALUE, MISSING_VALUE, SCALE_FACTOR, ADD_OFFSET, UNSIGNED, ATTRIBUTE_COUNT };

static const char *const attribute_names[ATTRIBUTE_COUNT] = {
    "_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned"};

static distscan_status check_attribute(const char *name, int id, const attribute *found) {
  const bool is_single = id == SCALE_FACTOR || id == ADD_OFFSET;
  if (!found->present || id == UNSIGNED ||
      (found->dtype && (is_single ? found->count == 1 : found->count <= MAX_ATTRIBUTE_VALUES)))
    return DISTSCAN_SUCCESS;
  return BAD_INPUT("%s: its %s is not %s; pass --no-decode to scan the values as they are stored",
                   name, attribute_names[id],
                   is_single ? "one number" : "a number, or a list of up to 16");
}

// Classic netCDF has only signed integers, and says so where they stand for unsigned ones.
static distscan_dtype with_declared_sign(distscan_dtype stored, const attribute *declared) {
  const bool is_signed = ds_is_signed_integer(stored);
  if (ds_is_float(stored) || strcasecmp(declared->text, is_signed ? "true" : "false") != 0)
    return stored;
  distscan_dtype other = DISTSCAN_INT32;
  while (ds_is_float(other) || other == DISTSCAN_BOOL || other == stored ||
         ds_size_of(other) != ds_size_of(stored))
    other++;
  return other;
}

static bool holds_integer(distscan_dtype dtype, long double value) {
  return value == floorl(value) && value <= (long double)ds_highest_of(dtype) &&
         -value <= (long double)ds_sign_bit_of(dtype);
}

// Leaves out a value that no element can have. NaN needs no replacing.
static void add_missing(decoding *how, distscan_dtype stored, long double value) {
  distscan_value *slot = &how->missing[how->missing_count];
  if (ds_is_float(stored)) {
    ds_put_real(stored, slot, 0, (double)value);
    how->missing_count += !isnan(value) && !isinf(ds_real_at(stored, slot, 0)) == !isinf(value);
  } else if (holds_integer(stored, value) || holds_integer(how->from, value)) {
    ds_put_bits(ds_size_of(stored), slot, 0, value < 0 ? 0 - (uint64_t)-value : (uint64_t)value);
    how->missing_count++;
  }
}

// Unlike xarray, this never narrows an element of 8 bytes to the type of its scale.
static distscan_dtype decoded_type(const decoding *how, const attribute found[ATTRIBUTE_COUNT]) {
  const size_t size = ds_size_of(how->from);
  if (how->scales || how->shifts) {
    const bool in_float32 = found[SCALE_FACTOR].dtype == DISTSCAN_FLOAT32 && size <= 4 &&
                            (!how->shifts || (found[ADD_OFFSET].dtype == DISTSCAN_FLOAT32 &&
                                              (size < 4 || ds_is_float(how->from))));
    return in_float32 ? DISTSCAN_FLOAT32 : DISTSCAN_FLOAT64;
  }
  if (how->missing_count == 0 || ds_is_float(how->from)) return how->from;
  return size <= 2 ? DISTSCAN_FLOAT32 : DISTSCAN_FLOAT64;
}

distscan_status find_decoding(const char *name, distscan_dtype stored, attribute_reader *read,
                              void *variable, decoding *how) {
  *how = (decoding){0};
  if (stored == DISTSCAN_BOOL || ds_is_complex(stored)) return DISTSCAN_SUCCESS;
  attribute found[ATTRIBUTE_COUNT] = {0};
  for (int id = 0; id < ATTRIBUTE_COUNT; id++) {
    distscan_status status = read(variable, attribute_names[id], &found[id]);
    if (!status) status = check_attribute(name, id, &found[id]);
    if (status) return status;
  }
  *how = (decoding){.from = with_declared_sign(stored, &found[UNSIGNED]),
                    .scales = found[SCALE_FACTOR].present,
                    .shifts = found[ADD_OFFSET].present,
                    .scale = (double)*found[SCALE_FACTOR].values,
                    .offset = (double)*found[ADD_OFFSET].values};
  for (int id = FILL_VALUE; id <= MISSING_VALUE; id++)
    for (uint64_t i = 0; i < found[id].count; i++) add_missing(how, stored, found[id].values[i]);
  if (how->from != stored || how->missing_count > 0 || how->scales || how->shifts)
    how->to = decoded_type(how, found);
  return DISTSCAN_SUCCESS;
}

// ---- The elements ----

DS_ALWAYS_INLINE double number_at(distscan_dtype dtype, const void *values, uint64_t i) {
  if (ds_is_float(dtype)) return ds_real_at(dtype, values, i);
  const uint64_t bits = ds_integer_at(dtype, values, i);
  return ds_is_signed_integer(dtype) ? (double)(int64_t)bits : (double)bits;
}

// Integers are compared before they are converted, which may round two of them alike.
DS_ALWAYS_INLINE bool is_marked(distscan_dtype from, const void *stored, uint64_t i,
                                const distscan_value *mark) {
  return ds_is_float(from) ? ds_real_at(from, stored, i) == ds_real_at(from, mark, 0)
                           : ds_integer_at(from, stored, i) == ds_integer_at(from, mark, 0);
}

// Each step is rounded to the decoded type. The loops are simple enough to be vectorised.
DS_ALWAYS_INLINE void decode_as(distscan_dtype from, distscan_dtype to, const decoding *how,
                                const void *restrict stored, uint64_t count,
                                void *restrict values) {
  for (uint64_t i = 0; i < count; i++) {
    double value = number_at(from, stored, i);
    if (how->scales)
      value = to == DISTSCAN_FLOAT32 ? (float)value * (float)how->scale : value * how->scale;
    if (how->shifts) value += how->offset;
    ds_put_real(to, values, i, value);
  }
  distscan_value gap;
  ds_put_real(to, &gap, 0, NAN);
  const size_t size = ds_size_of(to);
  for (int m = 0; m < how->missing_count; m++) {
    const distscan_value mark = how->missing[m];
    for (uint64_t i = 0; i < count; i++) {
      const uint64_t bits = ds_bits_at(size, values, i);
      ds_put_bits(size, values, i,
                  is_marked(from, stored, i, &mark) ? ds_bits_at(size, &gap, 0) : bits);
    }
  }
}

DS_ALWAYS_INLINE void decode_from(distscan_dtype from, const decoding *how, const void *stored,
                                  uint64_t count, void *values) {
  if (how->to == DISTSCAN_FLOAT32)
    decode_as(from, DISTSCAN_FLOAT32, how, stored, count, values);
  else if (how->to == DISTSCAN_FLOAT64)
    decode_as(from, DISTSCAN_FLOAT64, how, stored, count, values);
  else
    decode_as(from, how->to, how, stored, count, values);
}

#define DECODE_FROM(dtype)                                                                         \
  case dtype: decode_from(dtype, &own, stored, count, values); break;

static void decode_real(const decoding *how, const void *stored, uint64_t count, void *values) {
  const decoding own = *how; // stores cannot alias a copy
  switch (ds_is_float(how->to) ? how->from : DISTSCAN_DTYPE_DEFAULT) {
    DS_DTYPES(DECODE_FROM)
  default: memcpy(values, stored, count * ds_size_of(how->to)); // only the sign differs
  }
}

// Complex numbers are pairs of floats. Real ones become the first of each pair, from the last down.
void decode(const decoding *how, const void *stored, uint64_t count, void *values) {
  decoding of_parts = *how;
  of_parts.from = ds_part_of(how->from), of_parts.to = ds_part_of(how->to);
  decode_real(&of_parts, stored, ds_is_complex(how->from) ? 2 * count : count, values);
  for (uint64_t i = count; ds_is_complex(how->to) && !ds_is_complex(how->from) && i-- > 0;) {
    ds_copy_element(ds_size_of(of_parts.to), values, 2 * i, values, i);
    ds_put_real(of_parts.to, values, 2 * i + 1, 0);
  }
}
