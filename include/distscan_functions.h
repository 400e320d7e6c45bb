/* Functions of your own in a scan: an operator, a load that makes the elements, and a store that
 * takes the prefixes. Programs include distscan.h, which includes this.
 *
 *     DISTSCAN_SOURCE(source,
 *       typedef struct { double slope, offset; } line;
 *       static line compose(line first, line then) { ... }
 *     );
 *     DISTSCAN_JOIN(composing, compose, line);
 *     distscan_description scan = {.size = sizeof scan, .source = source, .join = &composing};
 *
 * A GPU compiles the source text, and the CPU calls a loop around the same function. The macros
 * make both from one definition. */
#ifndef DISTSCAN_FUNCTIONS_H
#define DISTSCAN_FUNCTIONS_H

#include <stddef.h>
#include <stdint.h>

#define DISTSCAN_MAX_VALUE_SIZE 128
#define DISTSCAN_MAX_PARAMETER_SIZE 1024

/* What the CPU gives a loop at a time. For each i below `count`:
 *
 *   a join    *running = join(*running, in[i * step]); and out[i * step] = *running, if there is
 *             an `out`, which may be `in`
 *   a load    out[i] = load(parameters, first + i)
 *   a store   store(parameters, first + i, in[i]) */
typedef struct distscan_block {
  size_t count;
  const void *in;
  void *out;
  void *running;
  ptrdiff_t step;         /* in elements; may be negative, and is never 0 */
  const void *parameters; /* for a join, its closure */
  uint64_t first;
} distscan_block;

typedef struct distscan_function {
  size_t size;
  const char *name; /* in the description's source */
  void (*loop)(const distscan_block *block);
  size_t value_size;     /* of what it joins, makes or takes; at most DISTSCAN_MAX_VALUE_SIZE */
  size_t parameter_size; /* of what a load's or a store's first argument points to */
  void *closure;         /* NULL, or what a join's loop needs; must live as long as the plan */
  uint64_t is_exact;     /* nonzero for a join that never rounds */
} distscan_function;

/* An array that a load or a store indexes, through a pointer among its parameters. */
typedef enum distscan_access {
  DISTSCAN_READ = 1,
  DISTSCAN_READ_NEXT, /* at i is the element that the scan meets after that one in its line; after
                         the shard's last, zero bits */
  DISTSCAN_WRITE      /* by the store, which must write every element */
} distscan_access;

typedef struct distscan_operand {
  distscan_access access;
  uint32_t offset;       /* of its pointer */
  uint32_t element_size; /* 1, 2, 4 or 8 */
} distscan_operand;

#define DISTSCAN_MAX_OPERANDS 4 /* that are read; and as many that are written */
#define DISTSCAN_MAX_VALUE_SIZE_WITH_OPERANDS 32

/* An initializer for one. */
#define DISTSCAN_OPERAND(access, parameter_type, member)                                           \
  { access, offsetof(parameter_type, member), sizeof *((parameter_type *)0)->member }

/* Compiles the code here, and defines `variable` as its text. That text is one line, and the
 * program's macros are not expanded in it. */
#define DISTSCAN_SOURCE(variable, ...) __VA_ARGS__ static const char variable[] = #__VA_ARGS__

/* Each of these defines `variable`, a distscan_function. */

/* type function(type left, type right), where `left` is what the scan met first. It must be
 * associative. It need not commute, or have an identity. */
#define DISTSCAN_JOIN(variable, function, type) DISTSCAN_JOIN_(variable, function, type, 0)

/* The same for one that never rounds, as of integers. One thread then calls it half as often. */
#define DISTSCAN_EXACT_JOIN(variable, function, type) DISTSCAN_JOIN_(variable, function, type, 1)

/* type function(const parameter_type *parameters, uint64_t i) */
#define DISTSCAN_LOAD(variable, function, type, parameter_type)                                    \
  DISTSCAN_EACH_(variable, parameter_type,                                                         \
                 ((type *)distscan_own.out)[distscan_i] =                                          \
                     function(&distscan_parameters, distscan_own.first + distscan_i))              \
  DISTSCAN_FUNCTION_(variable, function, type, sizeof(parameter_type), 0)

/* void function(const parameter_type *parameters, uint64_t i, type prefix) */
#define DISTSCAN_STORE(variable, function, type, parameter_type)                                   \
  DISTSCAN_EACH_(variable, parameter_type,                                                         \
                 function(&distscan_parameters, distscan_own.first + distscan_i,                   \
                          ((const type *)distscan_own.in)[distscan_i]))                            \
  DISTSCAN_FUNCTION_(variable, function, type, sizeof(parameter_type), 0)

/* For the macros above. They work on copies, which no store can alias. */
#define DISTSCAN_JOIN_(variable, function, type, is_exact)                                         \
  static void variable##_loop(const distscan_block *distscan_given) {                              \
    const distscan_block distscan_own = *distscan_given;                                           \
    const ptrdiff_t distscan_end = (ptrdiff_t)distscan_own.count * distscan_own.step;              \
    type distscan_running = *(const type *)distscan_own.running;                                   \
    ptrdiff_t distscan_i = 0;                                                                      \
    if (!distscan_own.out && distscan_own.count >= 16) {                                           \
      DISTSCAN_TOTAL_(function, type)                                                              \
    }                                                                                              \
    for (; distscan_i != distscan_end; distscan_i += distscan_own.step) {                          \
      distscan_running = function(distscan_running, ((const type *)distscan_own.in)[distscan_i]);  \
      if (distscan_own.out) ((type *)distscan_own.out)[distscan_i] = distscan_running;             \
    }                                                                                              \
    *(type *)distscan_own.running = distscan_running;                                              \
  }                                                                                                \
  DISTSCAN_FUNCTION_(variable, function, type, 0, is_exact)
#define DISTSCAN_EACH_(variable, parameter_type, call)                                             \
  static void variable##_loop(const distscan_block *distscan_given) {                              \
    const distscan_block distscan_own = *distscan_given;                                           \
    const parameter_type distscan_parameters = *(const parameter_type *)distscan_own.parameters;   \
    for (size_t distscan_i = 0; distscan_i < distscan_own.count; distscan_i++) (call);             \
  }
/* A total takes three thirds side by side, so that no call waits for the one before it. */
#define DISTSCAN_TOTAL_(function, type)                                                            \
  const ptrdiff_t distscan_third = (ptrdiff_t)(distscan_own.count / 3) * distscan_own.step;        \
  const type *distscan_in = (const type *)distscan_own.in;                                         \
  type distscan_b = distscan_in[distscan_third], distscan_c = distscan_in[2 * distscan_third];     \
  distscan_running = function(distscan_running, *distscan_in);                                     \
  while ((distscan_i += distscan_own.step) != distscan_third) {                                    \
    distscan_running = function(distscan_running, distscan_in[distscan_i]);                        \
    distscan_b = function(distscan_b, distscan_in[distscan_third + distscan_i]);                   \
    distscan_c = function(distscan_c, distscan_in[2 * distscan_third + distscan_i]);               \
  }                                                                                                \
  distscan_running = function(distscan_running, function(distscan_b, distscan_c));                 \
  distscan_i *= 3;
#define DISTSCAN_FUNCTION_(variable, function, type, parameter_size, is_exact)                     \
  static const distscan_function variable = {sizeof(distscan_function),                            \
                                             #function,                                            \
                                             variable##_loop,                                      \
                                             sizeof(type),                                         \
                                             parameter_size,                                       \
                                             NULL,                                                 \
                                             is_exact}

#endif
