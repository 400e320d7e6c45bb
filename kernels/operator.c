// Generates the host's table of operators from the lists in operators.h.
#include "kernels/operator.h"

#include "base/error.h"
#include "base/names.h"
#include "kernels/cpu/avx2.h"
#include "kernels/operators.h"

#define DEFINE_HOST_CODE(name, ...)                                                                \
  DS_DEFINE_CARRY_FUNCTIONS(name)                                                                  \
  DS_DEFINE_PORTABLE_LOOPS(name)                                                                   \
  ds_cuda_kernels ds_##name##_cuda_kernels(void);
DS_OPERATORS(DEFINE_HOST_CODE)

#define IS_FLOAT(type) (DISTSCAN_##type == DISTSCAN_FLOAT32 || DISTSCAN_##type == DISTSCAN_FLOAT64)

#define ROW(name, op, in, acc, out, avx2)                                                          \
  {DS_PUBLIC_OP(op),                                                                               \
   DS_SKIPS_NAN(op),                                                                               \
   DISTSCAN_##in,                                                                                  \
   DISTSCAN_##out,                                                                                 \
   {.in_size = sizeof(name##_in),                                                                  \
    .out_size = sizeof(name##_out),                                                                \
    .can_tag = !IS_FLOAT(in),                                                                      \
    .can_overflow = DS_PUBLIC_OP(op) == DISTSCAN_SUM && !IS_FLOAT(in),                             \
    .rounds = DS_PUBLIC_OP(op) == DISTSCAN_SUM && IS_FLOAT(in),                                    \
    .has_schedules = DS_HAS_SCHEDULES(op),                                                         \
    .carry = &name##_carry_functions,                                                              \
    .portable_loops = &name##_portable_loops,                                                      \
    .avx2_loops = (avx2),                                                                          \
    .cuda_kernels = DS_CUDA_KERNELS_OF(name)}},

#define PORTABLE_ROW(name, op, in, acc, out, ...) ROW(name, op, in, acc, out, NULL)
#if DS_HAVE_AVX2
#define VECTOR_ROW(name, op, in, acc, out, ...) ROW(name, op, in, acc, out, &ds_##name##_avx2_loops)
#else
#define VECTOR_ROW PORTABLE_ROW
#endif

static const struct {
  distscan_op op;
  bool skips_nan;
  distscan_dtype dtype, out_dtype;
  ds_operator functions;
} rows[] = {DS_SUM_OPERATORS(VECTOR_ROW) DS_MIN_OPERATORS(PORTABLE_ROW) DS_MAX_OPERATORS(
    PORTABLE_ROW) DS_BITWISE_OPERATORS(PORTABLE_ROW) DS_SKIPPING_OPERATORS(PORTABLE_ROW)};

uint64_t ds_integer_of(const ds_operator *op, const ds_carry *carry) {
  distscan_value value;
  op->carry->to_output(carry, &value);
  return op->out_size == sizeof value.u32 ? value.u32 : value.u64;
}

ds_carry ds_carry_of_integer(const ds_operator *op, uint64_t number) {
  const uint32_t narrow = (uint32_t)number;
  return op->carry->from_output(op->out_size == sizeof narrow ? (const void *)&narrow : &number);
}

static distscan_dtype without_sign(distscan_dtype dtype) {
  if (dtype == DISTSCAN_INT32) return DISTSCAN_UINT32;
  return dtype == DISTSCAN_INT64 ? DISTSCAN_UINT64 : dtype;
}

// Whether every value of `from` is one of `to`, and of the same kind.
static bool widens(distscan_dtype from, distscan_dtype to) {
  return distscan_dtype_size(from) < distscan_dtype_size(to) &&
         ds_is_float(from) == ds_is_float(to) &&
         (ds_is_signed_integer(to) || !ds_is_signed_integer(from));
}

static distscan_status check_meaning(distscan_op op, distscan_dtype dtype,
                                     distscan_dtype out_dtype) {
  const char *name = distscan_op_name(op), *in = distscan_dtype_name(dtype),
             *out = distscan_dtype_name(out_dtype);
  if (!name) return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "%d is no operator", (int)op);
  if (!in)
    return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "dtype must be set to a type, not %d", (int)dtype);
  if (!out) return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "out_dtype %d is no type", (int)out_dtype);
  if (ds_is_bitwise(op) && ds_is_float(dtype))
    return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "'%s' works on the bits of integers, not on %s", name,
                   in);
  if (op == DISTSCAN_FILL && !ds_is_float(dtype))
    return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "'fill' replaces NaN, which %s does not have", in);
  if (dtype != out_dtype && !widens(dtype, out_dtype))
    return DS_FAIL(
        DISTSCAN_ERROR_ARGUMENT,
        "cannot scan %s into %s: the output type must be the same, or a wider one of the "
        "same kind that holds every input value",
        in, out);
  return DISTSCAN_SUCCESS;
}

distscan_status ds_find_operator(distscan_op op, bool skip_nan, distscan_dtype dtype,
                                 distscan_dtype out_dtype, const ds_operator **found) {
  const distscan_status status = check_meaning(op, dtype, out_dtype);
  if (status) return status;
  const bool skips = skip_nan && ds_is_float(dtype) && op != DISTSCAN_FILL; // else there is no need
  const bool signless = op == DISTSCAN_SUM || ds_is_bitwise(op);
  const distscan_dtype row_out = signless ? without_sign(out_dtype) : out_dtype;
  const distscan_dtype row_in = dtype == out_dtype ? row_out : dtype;
  for (size_t i = 0; i < DS_LENGTH(rows); i++) {
    if (rows[i].op != op || rows[i].skips_nan != skips) continue;
    if (rows[i].dtype != row_in || rows[i].out_dtype != row_out) continue;
    *found = &rows[i].functions;
    return DISTSCAN_SUCCESS;
  }
  return DS_FAIL(DISTSCAN_ERROR_ARGUMENT,
                 "'%s'%s keeps its input's type, and cannot widen %s to %s", distscan_op_name(op),
                 skips ? ", skipping NaN," : "", distscan_dtype_name(dtype),
                 distscan_dtype_name(out_dtype));
}
