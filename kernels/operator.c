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

#if DS_HAVE_AVX2
#define AVX2_LOOPS_SUM(name) (&ds_##name##_avx2_loops)
#else
#define AVX2_LOOPS_SUM(name) NULL
#endif
#define AVX2_LOOPS_MIN(name) NULL
#define AVX2_LOOPS_MAX(name) NULL

#define ROW(name, op, in, acc, out, ...)                                                           \
  {DISTSCAN_##op,                                                                                  \
   DISTSCAN_##in,                                                                                  \
   DISTSCAN_##out,                                                                                 \
   {.in_size = sizeof(name##_in),                                                                  \
    .out_size = sizeof(name##_out),                                                                \
    .can_tag = DISTSCAN_##in != DISTSCAN_FLOAT32 && DISTSCAN_##in != DISTSCAN_FLOAT64,             \
    .can_overflow = DISTSCAN_##op == DISTSCAN_SUM && DISTSCAN_##acc != DISTSCAN_FLOAT64,           \
    .rounds = DISTSCAN_##op == DISTSCAN_SUM && DISTSCAN_##acc == DISTSCAN_FLOAT64,                 \
    .carry = &name##_carry_functions,                                                              \
    .portable_loops = &name##_portable_loops,                                                      \
    .avx2_loops = AVX2_LOOPS_##op(name),                                                           \
    .cuda_kernels = DS_CUDA_KERNELS_OF(name)}},

static const struct {
  distscan_op op;
  distscan_dtype dtype, out_dtype;
  ds_operator functions;
} rows[] = {DS_OPERATORS(ROW)};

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

distscan_status ds_find_operator(distscan_op op, distscan_dtype dtype, distscan_dtype out_dtype,
                                 const ds_operator **found) {
  if (!distscan_op_name(op)) return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "%d is no operator", (int)op);
  if (!distscan_dtype_name(dtype))
    return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "dtype must be set to a type, not %d", (int)dtype);
  if (!distscan_dtype_name(out_dtype))
    return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "out_dtype %d is no type", (int)out_dtype);

  const bool same = dtype == out_dtype;
  const distscan_dtype row_out = op == DISTSCAN_SUM ? without_sign(out_dtype) : out_dtype;
  const distscan_dtype row_in = same ? row_out : dtype;
  if (same || widens(dtype, out_dtype)) {
    for (size_t i = 0; i < DS_LENGTH(rows); i++) {
      if (rows[i].op != op || rows[i].dtype != row_in || rows[i].out_dtype != row_out) continue;
      *found = &rows[i].functions;
      return DISTSCAN_SUCCESS;
    }
  }
  return DS_FAIL(DISTSCAN_ERROR_ARGUMENT,
                 "cannot scan %s into %s: the output type must be the same, or a wider one of the "
                 "same kind that holds every input value",
                 distscan_dtype_name(dtype), distscan_dtype_name(out_dtype));
}
