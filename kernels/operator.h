// An operator as the host sees it: a table of functions, generated from a definition of the shape
// that operators.h describes.
#ifndef DS_KERNELS_OPERATOR_H
#define DS_KERNELS_OPERATOR_H

#include <string.h>

#include "distscan_types.h"
#include "kernels/cpu/generic.h"
#include "kernels/operators/operators.h"
#include "kernels/params.h"

typedef struct ds_carry_functions {
  ds_carry (*identity)(void); // filled, unlike the empty carry
  ds_carry (*from_input)(const void *value);
  ds_carry (*from_output)(const void *value);
  void (*to_output)(const ds_carry *carry, void *value);
  ds_carry (*join)(const ds_carry *left, const ds_carry *right);
} ds_carry_functions;

// A user's functions. One that is absent is all zeros.
typedef struct ds_user_code {
  const char *source;
  distscan_function join, load, store;
  size_t parameter_size;
  distscan_operand operands[2 * DISTSCAN_MAX_OPERANDS]; // those that are read come first
  int reads, writes;
  bool reads_next;
  uint64_t digest; // of all but the loops
} ds_user_code;

static inline char *ds_operand_in(const void *parameters, const distscan_operand *operand) {
  char *array;
  memcpy(&array, (const char *)parameters + operand->offset, sizeof array);
  return array;
}

typedef struct ds_operator {
  const char *name;                // of its row
  const char *source;              // that defines the row for a GPU; NULL for those of operators.h
  distscan_dtype dtype, out_dtype; // of that row
  size_t in_size, out_size;        // as they lie in the caller's memory
  size_t term_size, acc_size;
  uint32_t units; // if it selects: the elements that each mark keeps or drops
  int traits;
  ds_conversion conversion;            // into out_size bytes
  const ds_carry_functions *carry;     // an operator has either this
  const ds_generic_functions *generic; // or this
  const ds_user_code *user;            // NULL if it has none
  ds_row_loop *row_loop;
  ds_fixup_loop *fixup; // NULL if it needs a seed
  int vector_row;       // whose vector loops serve it; 0 for none
} ds_operator;

// Fails, with the reason, if no operator serves these. `variants` is a set of ds_variant.
distscan_status ds_find_operator(distscan_op op, int variants, distscan_dtype dtype,
                                 distscan_dtype out_dtype, ds_operator *found);
// The same, among those that the kernels for segments take: these all widen by conversion.
distscan_status ds_find_converting_operator(distscan_op op, int variants, distscan_dtype dtype,
                                            distscan_dtype out_dtype, ds_operator *found);

// Makes an operator of the user's join, if there is one; and fuses any load and store with it.
void ds_add_user_code(const ds_user_code *user, ds_operator *op);

static inline const distscan_function *ds_user_join(const ds_operator *op) {
  return op->user && op->user->join.size ? &op->user->join : NULL;
}
static inline bool ds_user_loads(const ds_operator *op) { return op->user && op->user->load.size; }
static inline bool ds_user_stores(const ds_operator *op) {
  return op->user && op->user->store.size;
}

static inline bool ds_has_operands(const ds_operator *op) { return op->traits & DS_OPERANDS; }

static inline bool ds_runs_generically(const ds_operator *op) {
  return op->traits & (DS_GENERIC | DS_FUSED);
}

// For integers: a carry as a number, of which only the output's bits count, and back.
uint64_t ds_integer_of(const ds_operator *op, const ds_carry *carry);
ds_carry ds_carry_of_integer(const ds_operator *op, uint64_t number);

// Inlined, a copy of its bytes has GCC keep a loop's accumulator in integer registers.
#define DS_NOT_INLINED static __attribute__((noinline))

// Defines NAME_carry_functions, and the NAME_value_of and NAME_carry_of that row_loop.h needs.
#define DS_DEFINE_CARRY_FUNCTIONS(name)                                                            \
  DS_NOT_INLINED name##_acc name##_value_of(const ds_carry *carry) {                               \
    _Static_assert(sizeof(name##_acc) <= sizeof carry->accumulator, "the carry is too narrow");    \
    name##_acc value = name##_identity();                                                          \
    if (carry->filled) memcpy(&value, carry->accumulator, sizeof value);                           \
    return value;                                                                                  \
  }                                                                                                \
  DS_NOT_INLINED ds_carry name##_carry_of(name##_acc value) {                                      \
    ds_carry carry = {.filled = 1};                                                                \
    memcpy(carry.accumulator, &value, sizeof value);                                               \
    return carry;                                                                                  \
  }                                                                                                \
  static ds_carry name##_identity_carry(void) { return name##_carry_of(name##_identity()); }       \
  static ds_carry name##_carry_from_input(const void *value) {                                     \
    name##_in input;                                                                               \
    memcpy(&input, value, sizeof input);                                                           \
    return name##_carry_of(name##_from_input(input));                                              \
  }                                                                                                \
  static ds_carry name##_carry_from_output(const void *value) {                                    \
    name##_out output;                                                                             \
    memcpy(&output, value, sizeof output);                                                         \
    return name##_carry_of(name##_from_output(output));                                            \
  }                                                                                                \
  static void name##_carry_to_output(const ds_carry *carry, void *value) {                         \
    const name##_out output =                                                                      \
        carry->filled ? name##_to_output(name##_value_of(carry)) : name##_start();                 \
    memcpy(value, &output, sizeof output);                                                         \
  }                                                                                                \
  static ds_carry name##_join(const ds_carry *left, const ds_carry *right) {                       \
    if (!right->filled) return *left;                                                              \
    return name##_carry_of(name##_combine(name##_value_of(left), name##_value_of(right)));         \
  }                                                                                                \
  static const ds_carry_functions name##_carry_functions = {                                       \
      name##_identity_carry, name##_carry_from_input, name##_carry_from_output,                    \
      name##_carry_to_output, name##_join};

#endif
