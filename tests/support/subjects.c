#include "tests/support/subjects.h"

#include <math.h>

#include "tests/support/elements.h"

// ---- Users' operators ----

// The first word is an odd scale, and each other a shift. The last is the right operand's own, so
// there is no identity. A join with anything but a value of the scan ruins all after it.
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define CHAIN(name, word, length)                                                                  \
  typedef struct name { word words[length]; } name;                                                \
  static name join_##name(name left, name right) {                                                 \
    name both = right;                                                                             \
    both.words[0] = (word)(left.words[0] * right.words[0]);                                        \
    for (int i = 1; i < ((length) > 2 ? (length) - 1 : 2); i++)                                    \
      both.words[i] = (word)(left.words[i] * right.words[0] + right.words[i]);                     \
    return both;                                                                                   \
  }
#define BACKWARDS(name, type)                                                                      \
  static type load_##name(const arrays *given, uint64_t i) {                                       \
    return ((const type *)given->in)[given->last - i];                                             \
  }                                                                                                \
  static void store_##name(const arrays *given, uint64_t i, type prefix) {                         \
    ((type *)given->out)[given->last - i] = prefix;                                                \
  }
#define IN_PLACE(name, type, echoes)                                                               \
  static type read_##name(const arrays *given, uint64_t i) { return ((const type *)given->in)[i]; }\
  static void write_##name(const arrays *given, uint64_t i, type prefix) {                         \
    if (echoes) given->echo[i] = mix(given->other[i], given->small[i], *(const uint8_t *)&prefix); \
    ((type *)given->out)[i] = prefix;                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define EXPANDED_SOURCE(...) DISTSCAN_SOURCE(__VA_ARGS__)

EXPANDED_SOURCE(source,
  typedef struct arrays {
    const void *in; void *out; uint64_t last; const int32_t *other; const uint8_t *small; uint16_t *echo;
  } arrays;
  static uint16_t mix(int32_t other, uint8_t small, uint8_t prefix) {
    return (uint16_t)((uint32_t)other + 3U * small + 256U * prefix);
  }
  CHAIN(chain3, uint8_t, 3)    CHAIN(chain4, uint8_t, 4)     CHAIN(chain8, uint32_t, 2)
  CHAIN(chain12, uint32_t, 3)  CHAIN(chain16, uint64_t, 2)   CHAIN(chain44, uint32_t, 11)
  CHAIN(chain128, uint64_t, 16)
  BACKWARDS(int32, int32_t)    BACKWARDS(chain12, chain12)
  IN_PLACE(chain8, chain8, 1)  IN_PLACE(int32, int32_t, 1)   IN_PLACE(chain4, chain4, 0)
);
// clang-format on

#define DEFINE_JOIN(name) DISTSCAN_JOIN(name##_join, join_##name, name)
DEFINE_JOIN(chain3);
DEFINE_JOIN(chain4);
DISTSCAN_EXACT_JOIN(chain8_join, join_chain8, chain8);
DEFINE_JOIN(chain12);
DEFINE_JOIN(chain16);
DEFINE_JOIN(chain44);
DEFINE_JOIN(chain128);
DISTSCAN_LOAD(int32_load, load_int32, int32_t, arrays);
DISTSCAN_STORE(int32_store, store_int32, int32_t, arrays);
DISTSCAN_LOAD(chain12_load, load_chain12, chain12, arrays);
DISTSCAN_STORE(chain12_store, store_chain12, chain12, arrays);

#define DEFINE_IN_PLACE(name, type)                                                                \
  DISTSCAN_LOAD(name##_reading, read_##name, type, arrays);                                        \
  DISTSCAN_STORE(name##_writing, write_##name, type, arrays)
DEFINE_IN_PLACE(chain8, chain8);
DEFINE_IN_PLACE(int32, int32_t);
DEFINE_IN_PLACE(chain4, chain4);

#define OPERAND(access, member) DISTSCAN_OPERAND(DISTSCAN_##access, arrays, member)
#define UNTYPED(access, member, size)                                                              \
  { DISTSCAN_##access, offsetof(arrays, member), size }
static const distscan_operand chain8_operands[] = {OPERAND(READ_NEXT, other),
                                                   UNTYPED(WRITE, out, 8), UNTYPED(READ, in, 8),
                                                   OPERAND(READ, small), OPERAND(WRITE, echo)},
                              int32_operands[] = {OPERAND(WRITE, echo), UNTYPED(READ, in, 4),
                                                  OPERAND(READ, small), OPERAND(READ, other),
                                                  UNTYPED(WRITE, out, 4)},
                              chain4_operands[] = {UNTYPED(READ, in, 4), UNTYPED(WRITE, out, 4)};
#define WITH_OPERANDS(name)                                                                        \
  .load = &name##_reading, .store = &name##_writing, .operands = name##_operands,                  \
  .operand_count = DS_LENGTH(name##_operands)

uint16_t echo_of(int32_t other, uint8_t small, const void *prefix) {
  return mix(other, small, *(const uint8_t *)prefix);
}

static void draw_bytes(const subject *s, void *value) {
  for (size_t at = 0; at < s->size; at += sizeof(uint64_t))
    memcpy((char *)value + at, &(uint64_t){random_bits() | (at == 0)},
           s->size - at < sizeof(uint64_t) ? s->size - at : sizeof(uint64_t));
}

static void begin_bytes(const subject *s, state *sofar, const void *init) {
  *sofar = (state){.has_value = init};
  if (init) memcpy(&sofar->bytes, init, s->size);
}

static void show_bytes(const subject *s, const state *sofar, void *value) {
  memcpy(value, &sofar->bytes, s->size);
}

#define DEFINE_STEP(name)                                                                          \
  static void step_##name(const subject *s, state *sofar, const void *term, const void *coeff,     \
                          uint64_t row) {                                                          \
    name both[2];                                                                                  \
    (void)coeff, (void)row, memcpy(&both[0], &sofar->bytes, s->size),                              \
        memcpy(&both[1], term, s->size);                                                           \
    if (sofar->has_value) both[1] = join_##name(both[0], both[1]);                                 \
    begin_bytes(s, sofar, &both[1]);                                                               \
  }
DEFINE_STEP(chain3)
DEFINE_STEP(chain4)
DEFINE_STEP(chain8)
DEFINE_STEP(chain12)
DEFINE_STEP(chain16)
DEFINE_STEP(chain44)
DEFINE_STEP(chain128)

#define JOINED(type, ...)                                                                          \
  (subject) {                                                                                      \
#type, {.source = source, .join = &type##_join, __VA_ARGS__ },                                 \
            sizeof(type),                                                                          \
            draw_bytes,                                                                            \
            begin_bytes,                                                                           \
            step_##type,                                                                           \
            show_bytes                                                                             \
  }

static void step_int32(const subject *s, state *sofar, const void *term, const void *coeff,
                       uint64_t row) {
  uint32_t next;
  (void)s, (void)coeff, (void)row, memcpy(&next, term, sizeof next);
  sofar->bytes.narrow.u32 += next;
}

#define SUMMED(name, ...)                                                                          \
  (subject) {                                                                                      \
    name, {.dtype = DISTSCAN_INT32, __VA_ARGS__}, sizeof(int32_t), draw_bytes, begin_bytes,        \
        step_int32, show_bytes                                                                     \
  }

// ---- Complex numbers: small whole ones to add, and powers of i to multiply by ----

static void draw_unit(distscan_dtype dtype, void *value) {
  const uint64_t turns = random_below(4);
  set_element(ds_part_of(dtype), value, turns % 2, turns < 2 ? 1 : -1);
  set_element(ds_part_of(dtype), value, 1 - turns % 2, 0);
}

static void draw_complex(const subject *s, void *value) {
  const distscan_description *d = &s->description;
  for (uint64_t part = 0; part < 2; part++)
    set_element(ds_part_of(d->dtype), value, part, (int)random_below(7) - 3);
  if (d->op == DISTSCAN_PROD) draw_unit(d->dtype, value);
}

void draw_coeff(const subject *s, void *value) {
  draw_unit(s->description.coeff_dtype, value);
  if (one_in(1000)) memset(value, 0, ds_size_of(s->description.coeff_dtype));
}

static void read_complex(distscan_dtype dtype, const void *value, long double parts[2]) {
  for (uint64_t part = 0; part < 2; part++)
    parts[part] = element_at(ds_part_of(dtype), value, part);
}

static void begin_complex(const subject *s, state *sofar, const void *init) {
  *sofar = (state){.value = {s->description.op == DISTSCAN_PROD, 0}};
  if (init) read_complex(s->description.dtype, init, sofar->value);
}

static void step_complex(const subject *s, state *sofar, const void *term, const void *coeff,
                         uint64_t row) {
  const distscan_description *d = &s->description;
  long double a[2] = {1, 0}, x[2] = {0, 0};
  const long double y[2] = {sofar->value[0], sofar->value[1]};
  (void)row, read_complex(d->dtype, term, d->op == DISTSCAN_PROD ? a : x);
  if (coeff) read_complex(d->coeff_dtype, coeff, a);
  sofar->value[0] = a[0] * y[0] - a[1] * y[1] + x[0];
  sofar->value[1] = a[0] * y[1] + a[1] * y[0] + x[1];
}

static void show_complex(const subject *s, const state *sofar, void *value) {
  for (uint64_t part = 0; part < 2; part++)
    set_element(ds_part_of(s->description.dtype), value, part, sofar->value[part]);
}

static subject of_complex(distscan_op op, distscan_dtype dtype, distscan_dtype coeff_dtype) {
  return (subject){distscan_op_name(op), {.dtype = dtype, .op = op, .coeff_dtype = coeff_dtype},
                   ds_size_of(dtype),    draw_complex,
                   begin_complex,        step_complex,
                   show_complex};
}

// ---- Indexes of extremes, among values that often tie and seldom set a record ----

static void draw_ranked(const subject *s, void *value) {
  const distscan_dtype dtype = s->description.dtype;
  const int size = __builtin_ctzll(random_bits() | 1 << 20), sign = one_in(2) ? 1 : -1;
  long double number = sign * size;
  if (ds_is_float(dtype))
    number = one_in(30000)   ? NAN
             : one_in(20000) ? (long double)sign * INFINITY
                             : sign * (size / 4.0L);
  else if (dtype == DISTSCAN_BOOL)
    number = (size > 5) == (s->description.op == DISTSCAN_ARGMAX);
  else if (!ds_is_signed_integer(dtype))
    number += (long double)(ds_highest_of(dtype) >> 1);
  set_element(dtype, value, 0, number);
}

static void begin_ranked(const subject *s, state *sofar, const void *init) {
  (void)s, (void)init;
  *sofar = (state){.index = -1};
}

static void step_ranked(const subject *s, state *sofar, const void *term, const void *coeff,
                        uint64_t row) {
  const distscan_description *d = &s->description;
  const long double next = element_at(d->dtype, term, 0), best = sofar->value[0];
  const bool beats = isnan(next) || (d->op == DISTSCAN_ARGMAX ? next > best : next < best);
  (void)coeff;
  if ((isnan(next) && d->skip_nan) || (sofar->has_value && (isnan(best) || !beats))) return;
  *sofar = (state){.has_value = true, .value = {next}, .index = (int64_t)row};
}

static void show_ranked(const subject *s, const state *sofar, void *value) {
  (void)s, memcpy(value, &sofar->index, sizeof sofar->index);
}

static subject of_indexes(distscan_op op) {
  const distscan_dtype dtype = (distscan_dtype)(1 + random_below(DISTSCAN_BFLOAT16));
  return (subject){distscan_op_name(op), {.dtype = dtype, .op = op, .skip_nan = one_in(2)},
                   ds_size_of(dtype),    draw_ranked,
                   begin_ranked,         step_ranked,
                   show_ranked};
}

subject draw_subject(int number) {
  const distscan_dtype complex_type = one_in(2) ? DISTSCAN_COMPLEX64 : DISTSCAN_COMPLEX128;
  switch (number) {
  case 0: return JOINED(chain8, );
  case 1: return SUMMED("fused sum", .source = source, .load = &int32_load, .store = &int32_store);
  case 2: return JOINED(chain128, );
  case 3: return of_indexes(DISTSCAN_ARGMAX);
  case 4: return JOINED(chain4, );
  case 5: return of_complex(DISTSCAN_LINEAR, complex_type, complex_type);
  case 6: return JOINED(chain12, .load = &chain12_load);
  case 7: return JOINED(chain44, );
  case 8: return JOINED(chain3, );
  case 9: return JOINED(chain12, .store = &chain12_store);
  case 10: return JOINED(chain16, );
  case 11: return of_indexes(DISTSCAN_ARGMIN);
  case 12: return of_complex(DISTSCAN_SUM, complex_type, 0);
  case 13: return of_complex(DISTSCAN_PROD, complex_type, 0);
  case 14: return of_complex(DISTSCAN_LINEAR, DISTSCAN_COMPLEX64, DISTSCAN_COMPLEX128);
  case SUBJECT_COUNT: return JOINED(chain8, WITH_OPERANDS(chain8));
  case SUBJECT_COUNT + 1: return SUMMED("sum of operands", .source = source, WITH_OPERANDS(int32));
  case SUBJECT_COUNT + 2: return JOINED(chain4, WITH_OPERANDS(chain4));
  default: return SUMMED("sum", );
  }
}
