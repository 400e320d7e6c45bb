// Generates the host's table of operators from the lists in operators.h, and chooses among them.
#include "kernels/operator.h"

#include "base/element.h"
#include "base/error.h"
#include "kernels/cpu/simd/isa.h"

#define DEFINE_HOST_CODE(name, ...)                                                                \
  DS_DEFINE_CARRY_FUNCTIONS(name)                                                                  \
  DS_DEFINE_ROW_LOOP(name)                                                                         \
  DS_DEFINE_FIXUP_LOOP(name)
DS_OPERATORS(DEFINE_HOST_CODE)
#define DEFINE_GENERIC_HOST_CODE(name, ...) DS_DEFINE_GENERIC_FUNCTIONS(name)
DS_GENERIC_OPERATORS(DEFINE_GENERIC_HOST_CODE)

#define ROW(row, op, in, acc, out, ...)                                                            \
  {{DS_PUBLIC_OP(op), DS_VARIANT(op), DISTSCAN_##in, DISTSCAN_##out},                              \
   {.name = #row,                                                                                  \
    .dtype = DISTSCAN_##in,                                                                        \
    .out_dtype = DISTSCAN_##out,                                                                   \
    .in_size = sizeof(row##_in),                                                                   \
    .out_size = sizeof(row##_out),                                                                 \
    .term_size = sizeof(row##_in),                                                                 \
    .acc_size = sizeof(row##_acc),                                                                 \
    .traits = row##_traits,                                                                        \
    .carry = &row##_carry_functions,                                                               \
    .row_loop = row##_row_loop,                                                                    \
    .fixup = row##_traits & DS_NEEDS_SEED ? NULL : row##_fixup,                                    \
    .vector_row = DS_ROW_##row}},

#define DISTSCAN_NONE DISTSCAN_DTYPE_DEFAULT
#define GENERIC_ROW(row, op, in, out, coeff)                                                       \
  {{DISTSCAN_##op, DISTSCAN_##coeff > DISTSCAN_##out ? DS_WIDER_COEFFS : 0, DISTSCAN_##in,         \
    DISTSCAN_##out},                                                                               \
   {.name = #row,                                                                                  \
    .in_size = sizeof(row##_in),                                                                   \
    .out_size = sizeof(row##_out),                                                                 \
    .term_size = sizeof(row##_term),                                                               \
    .acc_size = sizeof(row##_acc),                                                                 \
    .traits = row##_traits,                                                                        \
    .generic = &row##_functions,                                                                   \
    .row_loop = ds_generic_row_loop}},

typedef struct row_key {
  distscan_op op;
  int variant;
  distscan_dtype dtype, out_dtype;
} row_key;

static const struct {
  row_key key;
  ds_operator functions;
} rows[] = {DS_OPERATORS(ROW) DS_GENERIC_OPERATORS(GENERIC_ROW)};

const char *distscan_op_name(distscan_op op) {
  static const char *const names[] = {DS_OPERATOR_NAMES};
  return (size_t)op < DS_LENGTH(names) ? names[op] : NULL;
}

void ds_add_user_code(const ds_user_code *user, ds_operator *op) {
  const size_t size = user->join.value_size;
  if (user->join.size)
    *op = (ds_operator){.name = "join",
                        .in_size = size,
                        .out_size = size,
                        .term_size = size,
                        .acc_size = size,
                        .traits = DS_GENERIC_TRAITS,
                        .generic = &ds_user_functions,
                        .row_loop = ds_generic_row_loop};
  op->user = user;
  if (user->load.size || user->store.size)
    op->traits = (op->traits & ~(DS_TAGS | DS_SCHEDULES)) | DS_FUSED | DS_NEEDS_SEED;
  if (user->reads) op->traits |= DS_OPERANDS;
}

uint64_t ds_integer_of(const ds_operator *op, const ds_carry *carry) {
  distscan_value value;
  op->carry->to_output(carry, &value);
  return ds_bits_at(op->out_size, &value, 0);
}

ds_carry ds_carry_of_integer(const ds_operator *op, uint64_t number) {
  distscan_value value;
  ds_put_bits(op->out_size, &value, 0, number);
  return op->carry->from_output(&value);
}

// Whether every value of `from` is one of `to`, and of the same kind.
static bool widens(distscan_dtype from, distscan_dtype to) {
  return (ds_size_of(from) < ds_size_of(to) || from == DISTSCAN_BOOL) &&
         ds_is_float(from) == ds_is_float(to) && !ds_is_complex(from) && !ds_is_complex(to) &&
         (ds_is_signed_integer(to) || !ds_is_signed_integer(from));
}

static distscan_status check_meaning(distscan_op op, distscan_dtype dtype,
                                     distscan_dtype out_dtype) {
  const char *name = distscan_op_name(op), *in = distscan_dtype_name(dtype),
             *out = distscan_dtype_name(out_dtype);
  if (!name) return DS_BAD_ARGUMENT("%d is no operator", (int)op);
  if (!in) return DS_BAD_ARGUMENT("dtype must be set to a type, not %d", (int)dtype);
  if (!out) return DS_BAD_ARGUMENT("out_dtype %d is no type", (int)out_dtype);
  if (ds_is_complex(dtype) && op != DISTSCAN_SUM && op != DISTSCAN_PROD && op != DISTSCAN_LINEAR)
    return DS_BAD_ARGUMENT("'%s' does not work on %s; 'sum', 'prod' and 'linear' do", name, in);
  if (ds_locates(op))
    return out_dtype == DISTSCAN_INT64
               ? DISTSCAN_SUCCESS
               : DS_BAD_ARGUMENT("'%s' gives int64 indexes, not %s", name, out);
  if (dtype != out_dtype && (ds_is_complex(dtype) || ds_is_complex(out_dtype)))
    return DS_BAD_ARGUMENT("cannot scan %s into %s: a complex scan keeps its type", in, out);
  if (ds_is_bitwise(op) && ds_is_float(dtype))
    return DS_BAD_ARGUMENT("'%s' works on the bits of integers, not on %s", name, in);
  if (op == DISTSCAN_FILL && !ds_is_float(dtype))
    return DS_BAD_ARGUMENT("'fill' replaces NaN, which %s does not have", in);
  if (dtype != out_dtype && !widens(dtype, out_dtype))
    return DS_BAD_ARGUMENT(
        "cannot scan %s into %s: the output type must be the same, or a wider one of the "
        "same kind that holds every input value",
        in, out);
  if (op == DISTSCAN_SUM && out_dtype == DISTSCAN_BOOL)
    return DS_BAD_ARGUMENT("a sum of bool counts, so it needs an integer output type; or use 'or'");
  if (op == DISTSCAN_LINEAR && out_dtype == DISTSCAN_BOOL)
    return DS_BAD_ARGUMENT("'linear' of bool needs an integer output type");
  return DISTSCAN_SUCCESS;
}

static distscan_dtype without_sign(distscan_dtype dtype) {
  switch (dtype) {
  case DISTSCAN_INT8: return DISTSCAN_UINT8;
  case DISTSCAN_INT16: return DISTSCAN_UINT16;
  case DISTSCAN_INT32: return DISTSCAN_UINT32;
  case DISTSCAN_INT64: return DISTSCAN_UINT64;
  default: return dtype;
  }
}

// Of the row that reads and writes the output's type.
static row_key key_of(distscan_op op, int variants, distscan_dtype type) {
  const bool is_extreme = op == DISTSCAN_MIN || op == DISTSCAN_MAX;
  if (type == DISTSCAN_BOOL && (op == DISTSCAN_MIN || op == DISTSCAN_PROD)) op = DISTSCAN_AND;
  if (type == DISTSCAN_BOOL && op != DISTSCAN_AND) type = DISTSCAN_UINT8;
  if (!is_extreme || !ds_is_float(type)) variants &= ~DS_SKIPS_NAN;
  return (row_key){op, variants, type, type};
}

// The rows that locate tell types apart only by their size.
static row_key key_to_locate(distscan_op op, int variants, distscan_dtype dtype) {
  static const distscan_dtype by_size[] = {
      [1] = DISTSCAN_UINT8, [2] = DISTSCAN_UINT16, [4] = DISTSCAN_UINT32, [8] = DISTSCAN_UINT64};
  return (row_key){op, variants & ~DS_SKIPS_NAN, by_size[ds_size_of(dtype)], DISTSCAN_INT64};
}

static bool serves(distscan_dtype of_row, distscan_dtype wanted) {
  return of_row == wanted || of_row == without_sign(wanted);
}

// An operator to which the sign matters lists its signed rows first.
static const ds_operator *find_row(row_key wanted) {
  for (size_t i = 0; i < DS_LENGTH(rows); i++) {
    const row_key *key = &rows[i].key;
    if (key->op == wanted.op && key->variant == wanted.variant &&
        serves(key->dtype, wanted.dtype) && serves(key->out_dtype, wanted.out_dtype))
      return &rows[i].functions;
  }
  return NULL;
}

// For one of 8 or 16 bits: the row whose own type is that of its accumulator's numbers.
static const ds_operator *wider_row(row_key key) {
  const bool in_doubles =
      ds_accumulates(key.op) && key.op != DISTSCAN_LOGSUMEXP && !(key.variant & DS_FLOAT32_CARRY);
  if (ds_is_float(key.dtype))
    key.dtype = in_doubles ? DISTSCAN_FLOAT64 : DISTSCAN_FLOAT32;
  else
    key.dtype = ds_is_signed_integer(key.dtype) ? DISTSCAN_INT32 : DISTSCAN_UINT32;
  key.out_dtype = key.dtype;
  return find_row(key);
}

static distscan_status refuse_type(distscan_op op, distscan_dtype dtype) {
  const char *name = distscan_op_name(op), *type = distscan_dtype_name(dtype);
  if (!ds_is_float(dtype) && !find_row(key_of(op, 0, DISTSCAN_INT64)))
    return DS_BAD_ARGUMENT("'%s' works on floats, not on %s", name, type);
  return DS_BAD_ARGUMENT("'%s' does not work on %s", name, type);
}

static void convert_input(ds_operator *op, distscan_dtype from, bool skips_nan) {
  op->in_size = ds_size_of(from);
  op->traits &= ~DS_TAGS;
  op->conversion = (ds_conversion){.from = from,
                                   .size = (uint32_t)op->in_size,
                                   .sign_bit = (uint32_t)ds_sign_bit_of(from),
                                   .most = from == DISTSCAN_BOOL ? 1 : UINT32_MAX,
                                   .skips_nan = skips_nan};
}

distscan_status ds_find_converting_operator(distscan_op op, int variants, distscan_dtype dtype,
                                            distscan_dtype out_dtype, ds_operator *found) {
  const distscan_status status = check_meaning(op, dtype, out_dtype);
  if (status) return status;
  const row_key key =
      ds_locates(op) ? key_to_locate(op, variants, dtype) : key_of(op, variants, out_dtype);
  const ds_operator *row = find_row(key);
  if (!row && variants & DS_FLOAT32_CARRY)
    return DS_BAD_ARGUMENT("float32_carry is for 'linear' into float16, bfloat16 or float32, not "
                           "for '%s' into %s",
                           distscan_op_name(op), distscan_dtype_name(out_dtype));
  if (!row) return refuse_type(op, dtype);
  *found = *row;
  if (row->generic) { // which converts as it reads
    found->conversion = (ds_conversion){.from = dtype,
                                        .sign_bit = ds_is_signed_integer(dtype),
                                        .skips_nan = variants & DS_SKIPS_NAN};
    return DISTSCAN_SUCCESS;
  }
  if (found->out_size < 4) found->vector_row = wider_row(key)->vector_row;
  const bool replaces_nan = variants & DS_SKIPS_NAN && DS_HAS(found->traits, DS_ROUNDS);
  if (dtype != out_dtype || dtype == DISTSCAN_BOOL || replaces_nan)
    convert_input(found, dtype, replaces_nan);
  return DISTSCAN_SUCCESS;
}

distscan_status ds_find_operator(distscan_op op, int variants, distscan_dtype dtype,
                                 distscan_dtype out_dtype, ds_operator *found) {
  const distscan_status status = ds_find_converting_operator(op, variants, dtype, out_dtype, found);
  if (status || dtype == out_dtype || found->conversion.skips_nan || found->generic) return status;
  row_key key = key_of(op, variants, out_dtype);
  key.dtype = dtype;
  const ds_operator *widening = find_row(key);
  if (widening) *found = *widening;
  return DISTSCAN_SUCCESS;
}
