// Makes each operator's vector loops from its one definition, by applying that in every lane.
// Narrow types have none: they are cast to those of a wider row that has the same accumulator.
#include "kernels/cpu/simd/across.h"
#include "kernels/cpu/simd/line.h"
#include "kernels/cpu/simd/parts.h"

#define LANES_OF(type)                                                                             \
  union {                                                                                          \
    ds_lanes all;                                                                                  \
    struct {                                                                                       \
      type slope[DS_VECTOR_BYTES / sizeof(type)], value[DS_VECTOR_BYTES / sizeof(type)];           \
    };                                                                                             \
  }

#define JOIN_VALUES(i, combine) x.value[i] = combine(earlier.value[i], x.value[i])
#define JOIN_MAPS(i, map)                                                                          \
  const ds_##map both = ds_##map##_compose((ds_##map){earlier.slope[i], earlier.value[i]},         \
                                           (ds_##map){x.slope[i], x.value[i]});                    \
  x.slope[i] = both.slope, x.value[i] = both.value

// For each kind of accumulator: its lanes, and how they join. The loops keep the scales apart.
DS_DEFINE_PLAIN_MAP(double_map, double)
// clang-format off
#define IN_INT32(name)     INT32,   JOIN_VALUES, name##_combine
#define IN_INT64(name)     INT64,   JOIN_VALUES, name##_combine
#define IN_UINT32(name)    UINT32,  JOIN_VALUES, name##_combine
#define IN_UINT64(name)    UINT64,  JOIN_VALUES, name##_combine
#define IN_FLOAT32(name)   FLOAT32, JOIN_VALUES, name##_combine
#define IN_FLOAT64(name)   FLOAT64, JOIN_VALUES, name##_combine
#define IN_SCALED32(name)  FLOAT64, JOIN_VALUES, DS_MULTIPLY
#define IN_SCALED64(name)  FLOAT64, JOIN_VALUES, DS_MULTIPLY
#define IN_MAP32(name)     UINT32,  JOIN_MAPS,   map32
#define IN_MAP64(name)     UINT64,  JOIN_MAPS,   map64
#define IN_FLOAT_MAP(name) FLOAT32, JOIN_MAPS,   float_map
#define IN_REAL32(name)    FLOAT64, JOIN_MAPS,   double_map
#define IN_REAL64(name)    FLOAT64, JOIN_MAPS,   double_map
// clang-format on

#define IS_WIDE(name) (sizeof(name##_in) >= 4)
#define SPLIT(macro, ...) macro(__VA_ARGS__)

#define DEFINE_ENTRIES(name, is_used)                                                              \
  __attribute__((flatten)) static bool name##_line(const ds_vector_block *block) {                 \
    return (is_used) ? ds_scan_line(name##_algebra(), block) : false;                              \
  }                                                                                                \
  __attribute__((flatten)) static bool name##_columns(const ds_vector_block *block) {              \
    return (is_used) ? ds_scan_across(name##_algebra(), block) : false;                            \
  }

#define DEFINE_LOOPS_IN(name, in, acc, out, lane, join, with)                                      \
  static inline ds_lanes name##_join(ds_lanes left, ds_lanes right) {                              \
    LANES_OF(DS_C_TYPE(lane)) earlier = {left}, x = {right};                                       \
    DS_EACH_LANE (i, sizeof *x.value) {                                                            \
      join(i, with);                                                                               \
    }                                                                                              \
    return x.all;                                                                                  \
  }                                                                                                \
  static inline void name##_join_one(void *left, const void *right) {                              \
    name##_acc both[2];                                                                            \
    memcpy(&both[0], left, sizeof *both), memcpy(&both[1], right, sizeof *both);                   \
    both[0] = name##_combine(both[0], both[1]);                                                    \
    memcpy(left, both, sizeof *both);                                                              \
  }                                                                                                \
  DS_ALWAYS_INLINE ds_algebra name##_algebra(void) {                                               \
    const DS_C_TYPE(lane) one = 1, identity = (DS_C_TYPE(lane))DS_NUMBER(acc, name##_identity());  \
    return (ds_algebra){name##_traits,                                                             \
                        DISTSCAN_##in,                                                             \
                        DISTSCAN_##out,                                                            \
                        DISTSCAN_##lane,                                                           \
                        {ds_spread(sizeof one, &one), ds_spread(sizeof one, &identity)},           \
                        name##_join,                                                               \
                        name##_join_one,                                                           \
                        NULL,                                                                      \
                        NULL};                                                                     \
  }                                                                                                \
  DEFINE_ENTRIES(name, IS_WIDE(name))
#define DEFINE_LOOPS(name, op, in, acc, out, ...)                                                  \
  SPLIT(DEFINE_LOOPS_IN, name, in, acc, out, IN_##acc(name))
DS_LANEWISE_OPERATORS(DEFINE_LOOPS)

// ---- Pairs: a logsumexp's top and rest, and a product's mantissa and twos ----

static inline ds_lanes logsumexp_f64_join_pairs(ds_lanes left, ds_lanes right) {
  LANES_OF(double) earlier = {left}, x = {right};
  DS_EACH_LANE (i, sizeof(double)) {
    const ds_logsum64 both = logsumexp_f64_combine(
        (ds_logsum64){earlier.slope[i], earlier.value[i]}, (ds_logsum64){x.slope[i], x.value[i]});
    x.value[i] = both.top, x.slope[i] = both.rest;
  }
  return x.all;
}

static inline ds_lanes logsumexp_f64_to_pairs(ds_vector numbers) {
  return (ds_lanes){{0}, numbers};
}

static inline ds_vector logsumexp_f64_from_pairs(ds_lanes pairs) {
  LANES_OF(double) x = {pairs};
  DS_EACH_LANE (i, sizeof(double)) {
    x.value[i] = logsumexp_f64_to_output((ds_logsum64){x.slope[i], x.value[i]});
  }
  return x.all.value;
}

static inline ds_lanes prod_f64_join_pairs(ds_lanes left, ds_lanes right) {
  return (ds_lanes){(ds_vector)((ds_exponents)left.slope + (ds_exponents)right.slope),
                    (ds_vector)((ds_doubles)left.value * (ds_doubles)right.value)};
}

static inline ds_lanes prod_f64_to_pairs(ds_vector numbers) {
  ds_exponents twos;
  const ds_vector mantissas = ds_split_factors(numbers, &twos);
  return (ds_lanes){(ds_vector)twos, mantissas};
}

static inline ds_vector prod_f64_from_pairs(ds_lanes pairs) {
  return ds_unsplit(pairs.value, (ds_exponents)pairs.slope);
}

#define DEFINE_PAIR_LOOPS(name, row, type)                                                         \
  DS_ALWAYS_INLINE ds_algebra name##_algebra(void) {                                               \
    const ds_lanes identity = {{0}, ds_spread(sizeof(double), &(double){row##_padding()})};        \
    return (ds_algebra){row##_traits,     type, type,           DISTSCAN_FLOAT64, identity,        \
                        row##_join_pairs, NULL, row##_to_pairs, row##_from_pairs};                 \
  }                                                                                                \
  DEFINE_ENTRIES(name, true)
DEFINE_PAIR_LOOPS(logsumexp_f32, logsumexp_f64, DISTSCAN_FLOAT32)
DEFINE_PAIR_LOOPS(logsumexp_f64, logsumexp_f64, DISTSCAN_FLOAT64)
DEFINE_PAIR_LOOPS(any_prod_f32, prod_f64, DISTSCAN_FLOAT32)
DEFINE_PAIR_LOOPS(any_prod_f64, prod_f64, DISTSCAN_FLOAT64)

// ---- The table ----

#define PAIR_LOOPS(name, type)                                                                     \
  { name##_line, name##_columns, type, type, DISTSCAN_FLOAT64, NULL }
static const ds_vector_loops any_prod_f32 = PAIR_LOOPS(any_prod_f32, DISTSCAN_FLOAT32),
                             any_prod_f64 = PAIR_LOOPS(any_prod_f64, DISTSCAN_FLOAT64);
#define CAREFUL(row)                                                                               \
  ((row) == DS_ROW_prod_f32 ? &any_prod_f32 : (row) == DS_ROW_prod_f64 ? &any_prod_f64 : NULL)

#define LIST_LOOPS_IN(name, in, out, lane, ...)                                                    \
  [DS_ROW_##name] = {IS_WIDE(name) ? name##_line : NULL,                                           \
                     IS_WIDE(name) ? name##_columns : NULL,                                        \
                     DISTSCAN_##in,                                                                \
                     DISTSCAN_##out,                                                               \
                     DISTSCAN_##lane,                                                              \
                     CAREFUL(DS_ROW_##name)},
#define LIST_LOOPS(name, op, in, acc, out, ...) SPLIT(LIST_LOOPS_IN, name, in, out, IN_##acc(name))
static const ds_vector_loops loops[DS_ROW_COUNT] = {
    [DS_ROW_logsumexp_f32] = PAIR_LOOPS(logsumexp_f32, DISTSCAN_FLOAT32),
    [DS_ROW_logsumexp_f64] = PAIR_LOOPS(logsumexp_f64, DISTSCAN_FLOAT64),
    DS_LANEWISE_OPERATORS(LIST_LOOPS)};

#define QUOTE(word) #word
const ds_isa DS_OF_ISA(ds_isa) = {.name = SPLIT(QUOTE, DS_ISA),
                                  .vector_bytes = DS_VECTOR_BYTES,
                                  .loops = loops,
                                  .cast = DS_OF_ISA(ds_cast),
                                  .compare_keys = DS_OF_ISA(ds_compare_keys),
                                  .sum_exactly = DS_OF_ISA(ds_sum_exactly)};
