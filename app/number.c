#include "app/number.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/private.h"

static bool is_digits(const char *text) { return *text && !text[strspn(text, "0123456789")]; }

// strtod also takes leading spaces, hexadecimal and "nan(...)", none of which a table means.
static bool might_be_decimal(const char *text) { return *text && !strpbrk(text, "xX( \t\n\v\f\r"); }

static parsed parse_float(const char *text, distscan_dtype dtype, distscan_value *value) {
  char *end = NULL;
  errno = 0;
  if (dtype == DISTSCAN_FLOAT32)
    value->f32 = strtof(text, &end);
  else
    value->f64 = strtod(text, &end);
  if (*end || !might_be_decimal(text)) return NOT_A_NUMBER;
  const bool infinite = dtype == DISTSCAN_FLOAT32 ? isinf(value->f32) : isinf(value->f64);
  return errno == ERANGE && infinite ? OUT_OF_RANGE : PARSED;
}

static parsed parse_integer(const char *text, distscan_dtype dtype, distscan_value *value) {
  const bool negative = *text == '-';
  const char *digits = text + (negative || *text == '+');
  if (!is_digits(digits))
    return parse_float(text, DISTSCAN_FLOAT64, value) == NOT_A_NUMBER ? NOT_A_NUMBER
                                                                      : NOT_AN_INTEGER;
  errno = 0;
  const uint64_t magnitude = strtoull(digits, NULL, 10);
  const bool narrow = distscan_dtype_size(dtype) == sizeof(uint32_t);
  uint64_t most = narrow ? UINT32_MAX : UINT64_MAX;
  if (ds_is_signed_integer(dtype))
    most = most / 2 + negative;
  else if (negative)
    most = 0;
  if (errno == ERANGE || magnitude > most) return OUT_OF_RANGE;
  const uint64_t bits = negative ? 0 - magnitude : magnitude;
  if (narrow)
    value->u32 = (uint32_t)bits;
  else
    value->u64 = bits;
  return PARSED;
}

parsed parse_number(const char *text, distscan_dtype dtype, void *value) {
  distscan_value number = {0};
  const parsed result = (ds_is_float(dtype) ? parse_float : parse_integer)(text, dtype, &number);
  if (result == PARSED) memcpy(value, &number, distscan_dtype_size(dtype));
  return result;
}

const char *parse_complaint(parsed result) {
  if (result == OUT_OF_RANGE) return "is out of the range of";
  return result == NOT_AN_INTEGER ? "is not written as an integer, so it is no"
                                  : "is not a number, so it is no";
}

bool parse_count(const char *text, uint64_t *count) {
  uint64_t exponent = 0;
  if (strncmp(text, "2^", 2) == 0) {
    if (parse_number(text + 2, DISTSCAN_UINT64, &exponent) != PARSED || exponent > 63) return false;
    *count = UINT64_C(1) << exponent;
    return true;
  }
  if (parse_number(text, DISTSCAN_UINT64, count) == PARSED) return true;
  double value = 0;
  if (parse_number(text, DISTSCAN_FLOAT64, &value) != PARSED) return false;
  if (!(value >= 0 && value <= 0x1p53) || value != floor(value)) return false;
  *count = (uint64_t)value;
  return true;
}

static number_text format_float(double value, bool single) {
  number_text out = {"nan"};
  if (isnan(value)) return out;
  // %g drops trailing zeros, so a normal number that needs fewer digits than its type always keeps
  // comes out short at the first try.
  const bool subnormal = fabs(value) < (single ? FLT_MIN : DBL_MIN);
  const int sure_digits = single ? FLT_DIG : DBL_DIG;
  for (int digits = subnormal ? 1 : sure_digits; digits <= DBL_DECIMAL_DIG; digits++) {
    snprintf(out.text, sizeof out.text, "%.*g", digits, value);
    if ((single ? strtof(out.text, NULL) : strtod(out.text, NULL)) == value) break;
  }
  if (!strpbrk(out.text, ".ei")) memcpy(out.text + strlen(out.text), ".0", sizeof ".0");
  return out;
}

number_text format_number(distscan_dtype dtype, const void *value) {
  distscan_value number = {0};
  memcpy(&number, value, distscan_dtype_size(dtype));
  number_text out = {""};
  switch (dtype) {
  case DISTSCAN_INT32: snprintf(out.text, sizeof out.text, "%" PRId32, number.i32); break;
  case DISTSCAN_INT64: snprintf(out.text, sizeof out.text, "%" PRId64, number.i64); break;
  case DISTSCAN_UINT32: snprintf(out.text, sizeof out.text, "%" PRIu32, number.u32); break;
  case DISTSCAN_UINT64: snprintf(out.text, sizeof out.text, "%" PRIu64, number.u64); break;
  case DISTSCAN_FLOAT32: return format_float(number.f32, true);
  case DISTSCAN_FLOAT64: return format_float(number.f64, false);
  case DISTSCAN_DTYPE_DEFAULT: break;
  }
  return out;
}
