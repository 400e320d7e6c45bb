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

// All but logsumexp, whose time goes on exp and log1p.
#define VECTOR_OPERATORS(X)                                                                    \
  DS_WIDE_SUM_OPERATORS(X) DS_PROD_OPERATORS(X) DS_MIN_OPERATORS(X) DS_MAX_OPERATORS(X)        \
  DS_BITWISE_OPERATORS(X) DS_SKIPPING_OPERATORS(X) DS_LINEAR_OPERATORS(X)
// clang-format on

#define IS_WIDE(name) (sizeof(name##_in) >= 4)
#define SPLIT(macro, ...) macro(__VA_ARGS__)

#define DEFINE_LOOPS_IN(name, in, acc, out, lane, join, with)                                      \
  static inline ds_lanes name##_join(ds_lanes left, ds_lanes right) {                              \
    LANES_OF(DS_C_TYPE(lane)) earlier = {left}, x = {right};                                       \
    DS_EACH_LANE (i, sizeof *x.value) {                                                            \
      join(i, with);                                                                               \
    }                                                                                              \
    return x.all;                                                                                  \
  }                                                                                                \
  DS_ALWAYS_INLINE ds_algebra name##_algebra(void) {                                               \
    const DS_C_TYPE(lane) one = 1, identity = (DS_C_TYPE(lane))DS_NUMBER(acc, name##_identity());  \
    return (ds_algebra){name##_traits,                                                             \
                        DISTSCAN_##in,                                                             \
                        DISTSCAN_##out,                                                            \
                        DISTSCAN_##lane,                                                           \
                        {ds_spread(sizeof one, &one), ds_spread(sizeof one, &identity)},           \
                        name##_join};                                                              \
  }                                                                                                \
  __attribute__((flatten)) static bool name##_line(const ds_vector_block *block) {                 \
    return IS_WIDE(name) ? ds_scan_line(name##_algebra(), block) : false;                          \
  }                                                                                                \
  __attribute__((flatten)) static bool name##_columns(const ds_vector_block *block) {              \
    return IS_WIDE(name) ? ds_scan_across(name##_algebra(), block) : false;                        \
  }
#define DEFINE_LOOPS(name, op, in, acc, out, ...)                                                  \
  SPLIT(DEFINE_LOOPS_IN, name, in, acc, out, IN_##acc(name))
VECTOR_OPERATORS(DEFINE_LOOPS)

#define LIST_LOOPS_IN(name, in, out, lane, ...)                                                    \
  [DS_ROW_##name] = {IS_WIDE(name) ? name##_line : NULL, IS_WIDE(name) ? name##_columns : NULL,    \
                     DISTSCAN_##in, DISTSCAN_##out, DISTSCAN_##lane},
#define LIST_LOOPS(name, op, in, acc, out, ...) SPLIT(LIST_LOOPS_IN, name, in, out, IN_##acc(name))
static const ds_vector_loops loops[DS_ROW_COUNT] = {VECTOR_OPERATORS(LIST_LOOPS)};

#define QUOTE(word) #word
const ds_isa DS_OF_ISA(ds_isa) = {.name = SPLIT(QUOTE, DS_ISA),
                                  .vector_bytes = DS_VECTOR_BYTES,
                                  .loops = loops,
                                  .cast = DS_OF_ISA(ds_cast),
                                  .compare_keys = DS_OF_ISA(ds_compare_keys),
                                  .sum_exactly = DS_OF_ISA(ds_sum_exactly)};
