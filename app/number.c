#include "app/number.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/element.h"
#include "engine/private.h"

static bool is_digits(const char *text) { return *text && !text[strspn(text, "0123456789")]; }

// strtod also takes leading spaces, hexadecimal and "nan(...)", none of which a table means.
static bool might_be_decimal(const char *text) { return *text && !strpbrk(text, "xX( \t\n\v\f\r"); }

// Rounded to the type. A float32 does not pass through a double, which could round it twice.
static double read_real(const char *text, distscan_dtype dtype, char **end) {
  if (dtype == DISTSCAN_FLOAT32) return strtof(text, end);
  distscan_value rounded;
  const double value = strtod(text, end);
  ds_put_real(dtype, &rounded, 0, value);
  const double result = ds_real_at(dtype, &rounded, 0);
  if (isinf(result) && !isinf(value)) errno = ERANGE;
  return result;
}

static parsed parse_float(const char *text, distscan_dtype dtype, distscan_value *value) {
  char *end = NULL;
  errno = 0;
  const double real = read_real(text, dtype, &end);
  if (*end || !might_be_decimal(text)) return NOT_A_NUMBER;
  ds_put_real(dtype, value, 0, real);
  return errno == ERANGE && isinf(real) ? OUT_OF_RANGE : PARSED;
}

static parsed parse_integer(const char *text, distscan_dtype dtype, distscan_value *value) {
  if (dtype == DISTSCAN_BOOL && strcasecmp(text, "true") == 0) text = "1";
  if (dtype == DISTSCAN_BOOL && strcasecmp(text, "false") == 0) text = "0";
  const bool negative = *text == '-';
  const char *digits = text + (negative || *text == '+');
  if (!is_digits(digits))
    return parse_float(text, DISTSCAN_FLOAT64, value) == NOT_A_NUMBER ? NOT_A_NUMBER
                                                                      : NOT_AN_INTEGER;
  errno = 0;
  const uint64_t magnitude = strtoull(digits, NULL, 10);
  if (errno == ERANGE || magnitude > (negative ? ds_sign_bit_of(dtype) : ds_highest_of(dtype)))
    return OUT_OF_RANGE;
  ds_put_bits(ds_size_of(dtype), value, 0, negative ? 0 - magnitude : magnitude);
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

// %g drops trailing zeros, so a normal number that needs fewer digits than its type always keeps
// comes out short at the first try.
static int first_digits_to_try(distscan_dtype dtype, double value) {
  if (dtype == DISTSCAN_FLOAT64) return fabs(value) < DBL_MIN ? 1 : DBL_DIG;
  if (dtype == DISTSCAN_FLOAT32) return fabs(value) < FLT_MIN ? 1 : FLT_DIG;
  return 1;
}

static number_text format_float(distscan_dtype dtype, double value) {
  number_text out = {"nan"};
  if (isnan(value)) return out;
  for (int digits = first_digits_to_try(dtype, value); digits <= DBL_DECIMAL_DIG; digits++) {
    snprintf(out.text, sizeof out.text, "%.*g", digits, value);
    if (read_real(out.text, dtype, NULL) == value) break;
  }
  if (ds_size_of(dtype) == 2) // the same digits, but 300 in place of 3e+02
    snprintf(out.text, sizeof out.text, "%g", strtod(out.text, NULL));
  if (!strpbrk(out.text, ".ei")) memcpy(out.text + strlen(out.text), ".0", sizeof ".0");
  return out;
}

number_text format_number(distscan_dtype dtype, const void *value) {
  distscan_value number = {0};
  memcpy(&number, value, ds_size_of(dtype));
  if (ds_is_float(dtype)) return format_float(dtype, ds_real_at(dtype, &number, 0));
  const uint64_t bits = ds_integer_at(dtype, &number, 0);
  number_text out = {""};
  if (ds_is_signed_integer(dtype))
    snprintf(out.text, sizeof out.text, "%" PRId64, (int64_t)bits);
  else
    snprintf(out.text, sizeof out.text, "%" PRIu64, bits);
  return out;
}
